import csv
import io
from datetime import UTC, datetime, timedelta

from django.urls import reverse
from django.utils import timezone

from classifier.readers import File
from dashboard.fleet.models import Sensor
from dashboard.health import rates
from dashboard.health.models import Assessment, MonthCount
from dashboard.jobs.models import Job
from dashboard.uploads import corrections
from dashboard.uploads.delivery import ingest
from tests.conftest import add_measurement

QUIET = {"has_result": True, "status": "done", "verdict": "und", "unit": "mV", "noise_rejection": 1}


def by_month():
    return rates.summed_by("month", MonthCount.objects.all())


def test_the_und_rate_follows_labels_and_leaves_out_what_was_not_analysed(
    admin_client, slot_measurement, sensor, run_jobs
):
    for columns in (
        QUIET,
        QUIET | {"verdict": "sources"},
        QUIET | {"verdict": "", "noise_rejection": None},
        {"status": "rejected"},
        {},
    ):
        add_measurement(sensor, measured_at=slot_measurement.measured_at, **columns)
    run_jobs()
    assert by_month()["2026-03"].und_rate == 1 / 3
    admin_client.post(reverse("measurement_label", args=[slot_measurement.pk]), {"findings": ["und"]})
    run_jobs()
    march = by_month()["2026-03"]
    assert (march.readings, march.analysed, march.und_rate, march.rejected) == (4, 3, 2 / 3, 1)
    assert march.noise_rejection == 1  # By that label, every pulse was noise.


def test_a_rejected_file_counts_when_it_arrived_until_it_is_removed(sensor, run_jobs):
    run_jobs()
    [receipt] = ingest(sensor, [File("broken.npz", b"nothing")], None)
    run_jobs()
    assert by_month() == {rates.month_of(timezone.now().date()): rates.Rates(rejected=1)}
    corrections.remove(receipt.measurement)
    run_jobs()
    assert by_month() == {}


def test_a_long_history_is_recounted_after_its_rest(sensor, run_jobs, monkeypatch):
    monkeypatch.setattr(rates, "MEASUREMENTS_A_SECOND_OF_REST", 0.01)
    for _ in range(2):
        add_measurement(sensor, measured_at=datetime(2026, 3, 4, tzinfo=UTC), **QUIET)
        run_jobs()
    row = Assessment.objects.get()
    assert (by_month()["2026-03"].readings, Job.objects.get().due_at) == (1, row.counts_rest_until)
    Job.objects.update(due_at=timezone.now())
    Assessment.objects.update(counts_rest_until=timezone.now())
    run_jobs()
    assert by_month()["2026-03"].readings == 2


def test_a_silent_and_a_noisy_sensor_come_first_and_a_silence_is_drawn(
    sensor, generator, run_jobs, admin_client, figures
):
    silent, noisy = (generator.sensors.create(phase=phase) for phase in "BC")
    Sensor.objects.update(interval_days=7)
    for weeks in range(30):
        at = timezone.now() - timedelta(weeks=weeks)
        for each in (sensor, noisy, silent)[: 3 if weeks > 15 else 2]:
            add_measurement(
                each, measured_at=at, larger_raw_qm=60 if each == noisy and weeks < 8 else 6, **QUIET
            )
    run_jobs()
    rows = admin_client.get(reverse("quality")).context["page"]
    assert [(row.phase, row.trouble) for row in rows] == [("B", "silent"), ("C", "noisy"), ("A", "")]
    assert figures("sensor_quality", silent.pk)[3]["data"][0]["y"][-2:] == [0, 0]


def test_each_level_sums_only_its_own_sensors(
    client, admin_client, viewer, sensor, other_sensor, plant, run_jobs
):
    sibling = sensor.generator.sensors.create(phase="B")
    cousin = plant.generators.create(name="G2").sensors.create(phase="A")
    for each in (sensor, sibling, cousin, other_sensor):
        add_measurement(each, measured_at=datetime(2026, 3, 4, tzinfo=UTC), **QUIET)
    run_jobs()

    def measurements(client, route, *ids):
        query = {"format": "csv", "table": "months", "last": "2026-03-31"}
        [march] = csv.DictReader(io.StringIO(client.get(reverse(route, args=ids), query).text))
        return int(march["Readings"])

    scopes = (
        ("sensor_quality", sensor.pk),
        ("generator_quality", sensor.generator_id),
        ("quality_of_plant", plant.pk),
    )
    assert [measurements(admin_client, *scope) for scope in (*scopes, ["quality"])] == [1, 2, 3, 4]
    client.force_login(viewer)
    assert measurements(client, "quality") == 3
    assert "Hilltop" not in client.get(reverse("quality")).text
