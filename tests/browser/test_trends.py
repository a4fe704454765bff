from datetime import UTC, datetime, timedelta

import pytest
from pypdf import PdfReader

from dashboard.health.charts.series import MOST_POINTS
from dashboard.measurements.models import Measurement

expect = pytest.importorskip("playwright.sync_api").expect

COLOURS = (
    "chart => ({ top: chart.data[0].zmax, empty: chart.data[0].z.flat().filter(z => z === null).length })"
)


def middle(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_manager_goes_from_the_fleet_to_a_pattern_its_past_and_the_report(
    page, sign_in, charts_drawn, viewer, measure, slot_measurement
):
    earlier = measure(measured_at=slot_measurement.measured_at - timedelta(days=365))
    sign_in(viewer)
    page.get_by_role("link", name="G1").first.click()
    page.wait_for_url("**/generators/*/")
    charts_drawn()
    with page.expect_download() as report:
        page.get_by_role("link", name="Report (PDF)").click()
    assert "Slot discharge" in PdfReader(report.value.path()).pages[0].extract_text()

    page.mouse.click(
        *middle(page.get_by_role("figure", name="The diagnosis of each").locator(".point").first)
    )
    page.wait_for_url(f"**/measurements/{earlier.pk}/")
    page.get_by_role("link", name="Compare with another").click()
    page.wait_for_url("**/compare/")
    assert charts_drawn() == 2
    left, right = page.locator(".chart").all()
    logarithmic = left.evaluate(COLOURS)
    assert logarithmic["top"] == right.evaluate(COLOURS)["top"]
    page.get_by_text("Linear counts").click()
    expect(left.locator(".cbaxis")).not_to_contain_text("0.1")
    assert left.evaluate(COLOURS) == {
        "top": pytest.approx(10 ** logarithmic["top"]),
        "empty": logarithmic["empty"],
    }


def test_the_slider_plays_a_sensors_patterns(page, sign_in, charts_drawn, viewer, measure, sensor):
    for year in (2023, 2024, 2025):
        measure(seed=year, measured_at=datetime(year, 6, 1, tzinfo=UTC))
    sign_in(viewer)
    page.goto(f"/sensors/{sensor.pk}/patterns/")
    charts_drawn()
    heading, last = page.locator("#player h2"), page.locator(".chart").evaluate(COLOURS)
    page.get_by_role("slider").fill("0")
    expect(heading).to_contain_text("2023")
    first = page.locator(".chart").evaluate(COLOURS)
    assert (first["top"] == last["top"], first["empty"] == last["empty"]) == (True, False)
    page.get_by_role("button", name="Play").click()
    expect(heading).to_contain_text("2025")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


def test_zooming_into_a_long_history_fetches_that_period(page, sign_in, charts_drawn, viewer, sensor):
    start, columns = datetime(2025, 1, 1, tzinfo=UTC), {"has_result": True, "unit": "mV", "qm_positive": 5}
    hours = range(2 * MOST_POINTS)
    Measurement.objects.bulk_create(
        Measurement(sensor=sensor, measured_at=start + timedelta(hours=at), **columns) for at in hours
    )
    sign_in(viewer)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"/sensors/{sensor.pk}/")
    charts_drawn()
    assert sum("/charts/overview/" in url for url in asked) == 1  # The preloaded answer is used.
    expect(page.get_by_text("Zoom in for more")).to_be_visible()
    x, y = middle(page.locator(".chart").first)
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=4)
    page.mouse.up()
    page.wait_for_url("**/?first=2025-*")
    assert charts_drawn()
    expect(page.get_by_text("Zoom in for more")).to_be_hidden()
