"""Each way of writing what the rules read has its sensor assessed again. A missed one is a stale grade."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse
from polars.testing import assert_frame_equal

from classifier.readers import File
from dashboard.health.models import Assessment, MonthCount
from dashboard.measurements import stored_values
from dashboard.measurements.models import Measurement, ValuePage
from dashboard.uploads.delivery import ingest
from dashboard.uploads.models import Batch
from tests.conftest import MEASURED_AT

LIMIT = {"unit": "mV", "warning": 50, "basis": "Ours"}
PAST = "date,Qm+ (mV),Qm- (mV)\n2024-01-05,100,90\n2024-06-05,110,95\n"


@pytest.fixture
def post(admin_client, run_jobs):
    """`post(route, *ids, **form)` sends a form, and returns the sensors that were assessed because of it."""

    def send(route, *ids, **form):
        run_jobs()
        before = set(Assessment.objects.values_list("sensor", "assessed_at"))
        assert admin_client.post(reverse(route, args=ids), form).status_code == 302
        run_jobs()
        return {pk for pk, _ in set(Assessment.objects.values_list("sensor", "assessed_at")) - before}

    return send


def table(text):
    return SimpleUploadedFile("table.csv", text.encode())


def assert_values_are_current(sensor):
    kept = stored_values.renewed(sensor, None).frame
    ValuePage.objects.all().delete()
    assert_frame_equal(kept, stored_values.renewed(sensor, None).frame)


def test_edits_of_assets_and_maintenance(post, sensor, generator, other_sensor):
    own = {sensor.pk}
    assert post("plant_edit", generator.plant_id, name="Riverside", time_zone="UTC") == own
    assert post("generator_edit", generator.pk, name="G1", rating_mva=200) == own
    assert post("sensor_edit", sensor.pk, phase="A", phase_offset_deg=0, interval_days=7) == own
    assert post("generator_add_event", generator.pk, date="2026-01-01", kind="repair") == own
    event = generator.events.get().pk
    assert post("generator_event_edit", event, date="2026-01-01", kind="rewind") == own
    assert post("generator_event_edit", event, remove="") == own
    added = post("generator_add_sensor", generator.pk, phase="B", phase_offset_deg=0)
    assert added == {generator.sensors.get(phase="B").pk}


def test_a_limit_that_is_added_moved_and_removed(post, sensor, other_sensor):
    assert post("alert_limit_add", generator=sensor.generator_id, **LIMIT) == {sensor.pk}
    limit = sensor.plant.limits.get().pk
    assert post("alert_limit_edit", limit, plant=other_sensor.plant.pk, **LIMIT) == {
        sensor.pk,
        other_sensor.pk,
    }
    assert post("alert_limit_edit", limit, remove="") == {other_sensor.pk}
    assert post("alert_limit_add", **LIMIT) == {sensor.pk, other_sensor.pk}


def test_corrections_and_labels(post, slot_measurement, measure, sensor, other_sensor):
    measure(measured_at=MEASURED_AT + timedelta(days=60))
    pk, own, both = slot_measurement.pk, {sensor.pk}, {sensor.pk, other_sensor.pk}
    for route, form, expected in [
        ("measurement_label", {"findings": "Slot"}, own),
        ("measurement_withdraw_label", {}, own),
        ("measurement_edit", {"sensor": sensor.pk, "measured_at": "2026-03-04T13:00", "load_mw": 5}, own),
        ("measurement_edit", {"sensor": sensor.pk, "measured_at": "2025-03-04T13:00"}, own),
        ("measurement_edit", {"sensor": sensor.pk, "measured_at": "2026-08-04T13:00"}, own),
        ("measurement_edit", {"sensor": other_sensor.pk, "measured_at": "2026-08-04T13:00"}, both),
        ("measurement_read_again", {"sensor": sensor.pk}, both),
        ("measurement_edit", {"remove": ""}, own),
    ]:
        assert post(route, pk, **form) == expected, (route, form)
        assert_values_are_current(sensor)


def test_tables_and_taking_one_back(post, sensor):
    def imported(text, **form):
        assert post("upload", files=table(text), **form) == set()
        return post("upload_answer", Batch.objects.latest("pk").pk, confirm="")

    own = {sensor.pk}
    assert imported("plant,generator,rating_MVA\nRiverside,G1,300\n") == own
    assert imported("plant,generator,phase,interval\nRiverside,G1,A,7\n") == own
    assert imported(PAST, sensor=sensor.pk) == own
    with_role = "date,Qm+ (mV),Qm- (mV),role\n2024-01-05,100,90,winding\n"
    assert imported(with_role, sensor=sensor.pk) == own
    for batch in Batch.objects.order_by("-pk")[:2]:  # Both gave the first row.
        assert post("upload_take_back", batch.pk) == own
    assert not Measurement.objects.exists()
    assert_values_are_current(sensor)


def test_moving_a_table(post, sensor, other_sensor):
    [line] = ingest(sensor, [File("past.csv", PAST.encode())])
    moved = post("upload_move", line.batch_id, state=0, **{f"sensor-{sensor.pk}": other_sensor.pk})
    assert moved == {sensor.pk, other_sensor.pk}
    assert_values_are_current(other_sensor)


def test_a_file_that_cannot_be_read_is_counted_and_one_that_cannot_be_opened_is_not(sensor, run_jobs):
    [line] = ingest(sensor, [File("empty.zip", b"PK\x05\x06" + bytes(18))])
    assert (line.outcome, Measurement.objects.count()) == ("rejected", 0)
    ingest(sensor, [File("damaged.csv", b"damaged")])
    run_jobs()
    assert MonthCount.objects.get().rejected == 1


@pytest.mark.django_db(transaction=True)
def test_a_sensor_from_the_command_line_is_assessed(run_jobs):
    call_command("add_sensor", "river-falls", "G1", "A")
    run_jobs()
    assert Assessment.objects.get().assessed_at
