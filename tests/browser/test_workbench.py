"""An engineer's whole job, from a typed visit to the verdict on a repair. The figures are made up."""

from datetime import timedelta

from django.utils import timezone
from PIL import Image

from dashboard.site.models import Role
from dashboard.uploads.summaries import Summary, store_summary

POINTS = {"NLC": "No load, cold", "FLC": "Full load, cold", "FLH": "Full load, hot"}


def test_from_a_typed_visit_to_the_verdict_on_its_repair(
    page, sign_in, charts_drawn, sensor, plant, make_user, run_jobs, tmp_path
):
    from playwright.sync_api import expect

    def day(days_ago):
        return (timezone.localdate() - timedelta(days=days_ago)).isoformat()

    def press(name, role="link"):
        page.get_by_role(role, name=name, exact=True).first.click()

    def open_the_generator():
        page.goto("/guide/")  # The generator's page would load itself again, once the jobs have run.
        run_jobs()
        page.goto("/")
        press("G1")
        charts_drawn()

    def type_a_visit(days_ago, figures):
        page.get_by_text("More", exact=True).click()
        press("Type a visit")
        page.get_by_label("Date", exact=True).fill(day(days_ago))
        for point, qm in zip(POINTS.values(), figures, strict=True):
            page.get_by_label(f"+Qm, Phase A, {point}").fill(str(qm))
            page.get_by_label(f"−Qm, Phase A, {point}").fill(str(qm / 2.5))
        press("Save", "button")
        page.wait_for_url(f"**/{day(days_ago)}/**")
        open_the_generator()

    for days_ago in (900, 720, 540, 360):
        summary = Summary("mV", 600, 240, operating_point="FLH")
        store_summary(sensor, summary, timezone.now() - timedelta(days=days_ago))
    sign_in(make_user(Role.ANALYST, plant))
    open_the_generator()
    expect(page.locator("#mechanisms")).not_to_contain_text("Loose bars")

    type_a_visit(180, (190, 640, 610))
    mechanism = page.locator("#mechanisms")
    expect(mechanism).to_contain_text("Loose bars, on phase A")
    expect(mechanism).to_contain_text("3.4 times as high at full load")
    expect(mechanism).to_contain_text("Tap the wedges")

    Image.new("RGB", (400, 300), "grey").save(tmp_path / "slot 12.jpg")
    press("Record an assessment")
    page.get_by_label("Date", exact=True).fill(day(120))
    page.get_by_label("Grade").select_option(label="Investigate")
    page.get_by_label("Conclusion").fill("Re-wedge at the next outage.")
    page.get_by_label("The inspection found").select_option(label="Loose bars")
    page.get_by_label("Photographs").set_input_files(tmp_path / "slot 12.jpg")
    press("Sign", "button")
    expect(page.get_by_role("region", name="Engineer's assessment")).to_contain_text("Investigate")
    expect(page.get_by_role("region", name="Condition")).to_contain_text("Watch")
    expect(page.get_by_role("img", name="slot 12.jpg")).to_have_js_property("naturalWidth", 400)

    open_the_generator()
    page.goto("/")
    press("Outages")
    work = page.locator(".work-item", has_text="Check the wedges on phase A")
    work.get_by_role("button", name="Accept").click()
    expect(work).to_contain_text("accepted by")

    press("G1")
    press("Reports")
    press("Issue the report", "button")
    with page.expect_download() as download:
        page.get_by_role("link", name="Report 1").first.click()
    assert download.value.path().read_bytes().startswith(b"%PDF")

    open_the_generator()
    work.get_by_role("link", name="Mark done").click()
    page.get_by_label("Done on").fill(day(100))
    press("Mark done", "button")
    page.wait_for_selector("#maintenance")
    open_the_generator()
    expect(page.locator("#maintenance")).to_contain_text("Retest due")

    type_a_visit(1, (110, 130, 120))
    expect(page.locator("#maintenance .tag")).to_have_text("Effective")
    expect(page.locator("#maintenance")).to_contain_text("worked: PD on phase A fell")
    expect(page.locator("#work")).to_have_count(0)
