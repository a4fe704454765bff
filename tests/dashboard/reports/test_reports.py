import io
import unicodedata
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone
from PIL import Image
from pypdf import PdfReader

from dashboard.fleet.models import Generator, Plant
from dashboard.health.charts.trends import Trends
from dashboard.health.findings import Finding, Kind
from dashboard.health.models import Assessment, Grade
from dashboard.measurements.charts.one_scale import Grid
from dashboard.measurements.models import Measurement
from dashboard.reports import plots
from dashboard.site.periods import Period
from tests.conftest import add_measurement

START = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture
def report(client, viewer):
    """`report(route, *ids)` is the text of that PDF, as a viewer at Riverside gets it."""

    def text(route, *ids):
        client.force_login(viewer)
        response = client.get(reverse(route, args=ids))
        assert response["Content-Type"] == "application/pdf"
        pages = PdfReader(io.BytesIO(response.content)).pages
        return " ".join(
            unicodedata.normalize("NFKC", " ".join(page.extract_text() for page in pages)).split()
        )

    return text


def assess(sensor, grade, reason, **advice):
    now = timezone.now()
    columns = {"reason": reason, "findings": [asdict(Finding(grade, Kind.FAST_RISE, reason, **advice))]}
    Assessment.objects.update_or_create(
        sensor=sensor, defaults={"assessed_at": now, "grade": grade, **columns}
    )


def add_measurements(sensor, values, unit="mV"):
    columns = {"has_result": True, "status": "done", "unit": unit, "qm_method": "as reported", "load_mw": 90}
    for month, value in enumerate(values):
        add_measurement(
            sensor, measured_at=START + month * timedelta(days=365.25 / 12), qm_positive=value, **columns
        )


def test_a_generators_report_has_the_verdict_the_work_the_evidence_and_the_limits(
    report, slot_measurement, sensor
):
    generator = sensor.generator
    Generator.objects.update(next_outage=date(2099, 8, 3))
    generator.events.create(date=date(2026, 1, 2), kind="cleaning", note="Brake dust")
    add_measurements(generator.sensors.create(phase="B"), [100 * 2 ** (month / 6) for month in range(8)])
    assess(
        sensor,
        Grade.ACT,
        reason="A stated reason.",
        advice="Retest now.",
        outage_work="Check the wedges.",
    )
    text = report("generator_report", generator.pk)
    for words in (
        *("Act now A stated reason.", "Retest now.", "At the next outage, 3 Aug 2099", "Check the wedges."),
        *("Slot discharge (suspected", "Amplitude (mV)", "Doubling every 6 months", "Brake dust"),
        *("Qm as reported", "level not assessed", "does not predict remaining life"),
    ):
        assert words in text
    assert "Simulated" not in text


def test_the_fleets_report_ranks_by_grade_and_plans_by_date(report, sensor, plant, other_sensor):
    Generator.objects.update(next_outage=date(2099, 1, 1))
    worse = plant.generators.create(name="G2", next_outage=date(2099, 6, 1)).sensors.create(phase="A")
    assess(sensor, Grade.WATCH, reason="Mild.", outage_work="Sooner work.")
    assess(worse, Grade.ACT, reason="Severe.", outage_work="Later work.")
    for text in (report("fleet_report"), report("plant_report", plant.pk)):
        assert text.index("Severe.") < text.index("Mild.")
        assert text.index("Sooner work.") < text.index("Later work.")
        assert "2 generators" in text
        assert "Hilltop" not in text


@pytest.mark.parametrize(
    "name", ["Саяно-Шушенская", "三峡 7", "청평", "Łaziska Çatalağzı Hòa", '#panic("x") *b* $x$ \\ ]']
)
def test_a_name_comes_out_as_it_was_typed(name, report, generator):
    Generator.objects.update(name=name)
    assert name in report("generator_report", generator.pk)
    assert name in report("fleet_report")


def test_simulated_data_and_no_data_say_so(report, sensor):
    Plant.objects.update(simulated=True)
    text = report("generator_report", sensor.generator_id)
    assert "Plan no work from it" in text
    assert "nothing is known of this phase" in text


@pytest.mark.parametrize(("values", "unit"), [([5], "mV"), ([-60, None, -60], "dBm"), ([1e-9, 1e9], "pC")])
def test_odd_histories_stay_inside_their_plot(values, unit, report, sensor):
    add_measurements(sensor, values, unit)
    [chart] = Trends(sensor, Period(None, None, UTC)).overview()["qm"]
    plot = plots.trend(chart)
    assert sum(map(len, plot["lines"][-1]["runs"])) == Measurement.objects.exclude(qm_positive=None).count()
    points = np.concatenate([*(run for line in plot["lines"] for run in line["runs"]), *plot["bands"]])
    assert ((points >= 0) & (points <= 1)).all()
    assert f"Qm ({unit})" in report("generator_report", sensor.generator_id)


def test_a_printed_pattern_is_upright_with_its_empty_cells_white():
    plot = plots.pattern(Grid("mV", (0, 100), True, (1, 10)), np.array([[1.0, 0], [0, 10]]))
    pixels = np.array(Image.open(io.BytesIO(bytes(plot["png"])))).tolist()
    white, viridis_first, viridis_last = [255, 255, 255], [68, 1, 84], [253, 231, 37]
    assert pixels == [[white, viridis_last], [viridis_first, white]]
    assert plot["up"][1] == (0.2, "20")
