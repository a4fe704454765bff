"""A manager's five minutes: which unit, why, what to do, and a word on the alert."""

from datetime import timedelta

from django.utils import timezone

from dashboard.site.models import Role
from dashboard.uploads.summaries import Summary, store_summary


def test_from_the_fleet_to_an_acknowledged_alert(page, sign_in, sensor, plant, make_user, run_jobs):
    from axe_playwright_python.sync_playwright import Axe
    from playwright.sync_api import expect

    def is_accessible():
        violations = Axe().run(page).response["violations"]
        assert not [each["id"] for each in violations if each["impact"] in ("serious", "critical")]

    plant.generators.create(name="A0")
    for back, level in enumerate([260, 240, 220, 150] + [100] * 14):
        store_summary(sensor, Summary("mV", level), timezone.now() - timedelta(days=1 + 30 * back))
    run_jobs()
    sign_in(make_user(Role.ANALYST, plant))
    worst = page.locator(".unit:not(.unit-head)").first
    expect(worst).to_contain_text("Act now")
    expect(worst).to_contain_text("PD on phase A has risen 2.6-fold since")
    expect(worst).to_contain_text("Inspect the winding of phase A")
    is_accessible()

    page.get_by_label("Search").fill("has risen")
    page.get_by_role("button", name="Apply").click()
    page.wait_for_url("**search=has+risen**")
    expect(page.get_by_role("link", name="A0")).to_have_count(0)

    page.get_by_role("link", name="Alerts").click()
    page.get_by_role("link", name="G1: PD on phase A").click()
    page.get_by_label("Comment").fill("<b>Specialist</b> booked")
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Acknowledged")
    expect(page.get_by_text("<b>Specialist</b> booked")).to_be_visible()
    is_accessible()
