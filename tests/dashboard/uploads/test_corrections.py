from datetime import UTC, datetime, timedelta

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from classifier.readers import Conditions, File, ReadOptions
from dashboard.fleet.models import Sensor
from dashboard.measurements.models import Analysis, Measurement, OriginalFile, Status, StoredPattern, Upload
from dashboard.measurements.phase_reference import set_phase_offset
from dashboard.uploads.corrections import correct, read_again, remove
from dashboard.uploads.delivery import ingest


def test_a_new_time_and_conditions_need_no_new_analysis(measurement):
    correct(measurement, measured_at=datetime(2026, 1, 1, 1), conditions=Conditions(online=True, load_mw=5))
    assert measurement.measured_at == datetime(2026, 1, 1, tzinfo=UTC)
    assert (measurement.status, measurement.online, measurement.load_mw) == (Status.DONE, True, 5)


def test_a_moved_measurement_is_analysed_with_its_new_sensors_offset(measurement, other_sensor, run_jobs):
    set_phase_offset(other_sensor, 30)
    correct(measurement, sensor=other_sensor)
    run_jobs()
    assert other_sensor.measurements.get().analysis.phase_offset_deg == 30


def test_a_correction_cannot_make_a_duplicate(measure, measurement):
    later = measure(measured_at=measurement.measured_at + timedelta(days=1))
    with pytest.raises(ValidationError, match="already has this file"):
        correct(later, measured_at=measurement.measured_at)


def test_entering_the_missing_time_revives_a_rejected_file(measure, run_jobs):
    measurement = measure(measured_at=None)
    assert (measurement.status, measurement.measured_at) == (Status.REJECTED, None)
    assert "when it was measured" in measurement.error
    correct(measurement, measured_at=datetime(2026, 1, 1))
    run_jobs()
    assert Measurement.objects.values_list("status", "error").get() == (Status.DONE, "")


def test_reading_again_replaces_the_result_and_keeps_the_label(measurement, technician, run_jobs):
    label = measurement.labels.create(kind="und", user=technician)
    Measurement.objects.update(label=label)
    pulses = measurement.analysis.result["pulses"]
    read_again(measurement, ReadOptions(duration_s=100))
    assert (measurement.has_result, measurement.analysis, measurement.qm_positive) == (False, None, None)
    run_jobs()
    measurement.refresh_from_db()
    assert measurement.analysis.result["pulses_per_s_raw"] == pytest.approx(pulses / 100)
    assert (measurement.label, Analysis.objects.count(), StoredPattern.objects.count()) == (label, 1, 1)


def test_a_summary_only_measurement_is_never_queued(sensor, other_sensor):
    measurement = sensor.measurements.create(status=Status.DONE, has_result=True, qm_positive=120)
    assert set_phase_offset(sensor, 10) == 0
    correct(measurement, sensor=other_sensor)
    assert (measurement.status, measurement.qm_positive) == (Status.DONE, 120)
    with pytest.raises(ValidationError, match="no measurement file"):
        read_again(measurement)


def test_removal_leaves_no_blob_behind(measurement):
    remove(measurement)
    assert not any(model.objects.exists() for model in (Analysis, OriginalFile, StoredPattern, Upload))


def test_removal_keeps_the_rest_of_the_upload(sensor):
    first, second = ingest(sensor, [File("a.npz", b"a"), File("b.npz", b"b")])
    remove(first.measurement)
    assert OriginalFile.objects.get().load() == File("b.npz", b"b")
    assert Upload.objects.get() == second.measurement.upload


def test_a_half_turn_of_offset_swaps_the_polarities_in_the_history(measurement, sensor, run_jobs):
    before = measurement.analysis.result["qm_raw"]
    assert before["positive"] != before["negative"]
    assert set_phase_offset(sensor, 180) == 1
    assert Measurement.objects.with_results().get().status == Status.QUEUED
    run_jobs()
    after = Analysis.objects.get().result["qm_raw"]
    assert (after["positive"], after["negative"]) == (before["negative"], before["positive"])
    assert set_phase_offset(Sensor.objects.get(), 180) == 0


def test_the_nqn_span_goes_with_the_last_measurement_that_used_it(measure, sensor, other_sensor):
    first, second = measure(1), measure(2)
    remove(first)
    assert Sensor.objects.get(pk=sensor.pk).nqn_spans
    correct(second, sensor=other_sensor)
    assert Sensor.objects.get(pk=sensor.pk).nqn_spans == {}


@pytest.fixture
def edit(admin_client, sensor):
    """`edit(**form)` sends Edit details for one of 01:30:07 UTC on the night that Oslo's clocks went back."""
    at = datetime(2025, 10, 26, 1, 30, 7, tzinfo=UTC)
    row = sensor.measurements.create(status=Status.DONE, has_result=True, measured_at=at)
    url = reverse("measurement_edit", args=[row.pk])
    assert '"second" selected' in admin_client.get(url).text

    def send(**form):
        page = admin_client.post(url, {"sensor": sensor.pk, "measured_at": "2025-10-26T02:30"} | form).text
        return f"{Measurement.objects.get().measured_at:%H:%M:%S}", page

    return send


@pytest.mark.parametrize(
    ("form", "utc", "said"),
    [
        ({}, "01:30:07", ""),
        ({"occurrence": "second"}, "01:30:07", ""),
        ({"occurrence": "first"}, "00:30:07", ""),
        ({"measured_at": "2025-10-26T02:45", "occurrence": "first"}, "00:45:00", ""),
        ({"measured_at": "2025-10-26T02:45", "occurrence": "second"}, "01:45:00", ""),
        ({"measured_at": "2025-10-26T03:45", "occurrence": "first"}, "02:45:00", ""),
        ({"measured_at": "2025-10-26T02:45"}, "01:30:07", "showed that time twice"),
        ({"measured_at": "2025-03-30T02:30", "occurrence": "first"}, "01:30:07", "skipped that time"),
    ],
)
def test_a_time_on_the_night_of_a_clock_change(form, utc, said, edit):
    stored, page = edit(**form)
    assert (stored, said in page, bool(page)) == (utc, True, bool(said))


def test_a_move_to_another_time_zone_keeps_the_time_in_the_form(edit, other_sensor):
    assert edit(sensor=other_sensor.pk, occurrence="second") == ("02:30:07", "")  # That plant is on UTC.
