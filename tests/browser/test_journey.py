import pytest

expect = pytest.importorskip("playwright.sync_api").expect

PULSES_DRAWN = "chart => chart.data[0].customdata.flat().reduce((sum, count) => sum + count, 0)"


def test_a_new_user_gets_from_an_empty_install_to_a_diagnosis(
    page, sign_in, charts_drawn, admin_user, slot_file, run_jobs
):
    sign_in(admin_user)
    page.get_by_role("link", name="Add your first plant").click()
    for name in ("Riverside", "G1"):
        page.get_by_label("Name").fill(name)
        page.get_by_role("button", name="Save").click()
        page.get_by_text(f"Saved: {name}.").wait_for()
    page.get_by_role("link", name="Upload a measurement").first.click()
    page.wait_for_load_state()

    file = {"name": slot_file.name, "mimeType": "application/octet-stream", "buffer": slot_file.data}
    page.get_by_label("Drop files here").set_input_files(file)
    page.get_by_role("button", name="Now").click()
    page.get_by_role("button", name="Upload and analyse").click()
    row = page.get_by_role("row").filter(has_text=slot_file.name)
    expect(row).to_contain_text("Queued")
    page.evaluate("window.notReloaded = true")
    run_jobs()
    expect(row).to_contain_text("Done")
    assert page.evaluate("window.notReloaded")

    row.get_by_role("link").click()
    expect(page.locator("#verdict h2")).to_have_text("Slot discharge Suspected")
    assert charts_drawn() == 5

    noise_shown = "chart => chart.data.find(trace => trace.name === 'Noise').visible"
    assert not page.locator("#by-source .chart").evaluate(noise_shown)
    page.get_by_label("Noise", exact=True).check()
    assert page.locator("#by-source .chart").evaluate(noise_shown)

    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#verdict h2")).to_have_text("Slot discharge Confirmed")


def test_turning_the_phase_reference_shows_the_new_verdict_by_itself(
    page, sign_in, admin_user, slot_measurement, run_jobs
):
    sign_in(admin_user)
    page.goto(f"/measurements/{slot_measurement.pk}/")
    page.get_by_role("button", name="It is 180° out").click()
    expect(page.locator("#job")).to_contain_text("being analysed again")
    run_jobs()
    expect(page.locator("#verdict h2")).to_contain_text("Delamination at the conductor")


def test_a_phones_small_heatmaps_lose_no_pulse(page, sign_in, charts_drawn, admin_user, slot_measurement):
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(admin_user)
    page.goto(f"/measurements/{slot_measurement.pk}/")
    charts_drawn()
    assert (
        page.locator("#as-measured .chart").evaluate(PULSES_DRAWN) == slot_measurement.pattern.load().pulses
    )
