from datetime import UTC, datetime

import pytest

from classifier.readers import File, ReadError, SensorHint
from dashboard.measurements.models import Measurement, Status
from dashboard.uploads.corrections import correct
from dashboard.uploads.delivery import ingest
from dashboard.uploads.plan.files import sensor_of_channel

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
PULSES = b"phase_deg,amplitude_mV\n10,5\n200,7\n"


@pytest.fixture
def phase_b(generator):
    return generator.sensors.create(phase="B")


@pytest.fixture
def second_unit(plant):
    return plant.generators.create(name="G2").sensors.create(phase="C", position="line end")


def test_what_a_hint_leaves_open_is_as_for_the_chosen_sensor(sensor, phase_b, second_unit):
    assert sensor_of_channel(SensorHint(generator="g1"), sensor) == sensor
    assert sensor_of_channel(SensorHint(phase="B"), sensor) == phase_b
    assert sensor_of_channel(SensorHint(plant="Riverside", generator="G2"), sensor) == second_unit
    assert sensor_of_channel(SensorHint(sensor="Line End"), sensor) == second_unit


def test_a_hint_reaches_no_other_plant_and_a_phase_no_other_generator(sensor, second_unit, other_sensor):
    for hint in (SensorHint(sensor=str(other_sensor.pk)), SensorHint(plant="hilltop"), SensorHint(phase="C")):
        with pytest.raises(ReadError, match="does not single out a sensor"):
            sensor_of_channel(hint, sensor)


def test_a_manifest_gives_sensor_time_and_conditions(sensor, phase_b, run_jobs):
    manifest = b"file,generator,phase,measured_at,load_mw\nx.csv,G1,B,2025-01-31 08:00,80\n"
    files = [File("manifest.csv", manifest), File("x.csv", PULSES)]
    ingest(sensor, files)
    run_jobs()
    filed = Measurement.objects.values_list("status", "sensor", "measured_at", "load_mw").get()
    assert filed == (Status.DONE, phase_b.pk, datetime(2025, 1, 31, 7, tzinfo=UTC), 80)
    assert ingest(sensor, files)[0].repeated


def test_a_files_name_does_not_outrank_a_sensor_that_is_forced(sensor, phase_b, run_jobs):
    ingest(sensor, [File("G1_phase_B.csv", PULSES)], NOON)
    run_jobs()
    assert Measurement.objects.with_results().get().sensor == sensor


def test_three_phases_in_one_file_never_share_a_sensor(sensor, generator, phase_b, run_jobs):
    rows = "".join(f"{phase},{angle},5\n" for phase in "ABC" for angle in (10, 200))
    ingest(sensor, [File("all.csv", f"channel,phase_deg,amplitude_mV\n{rows}".encode())], NOON)
    run_jobs()
    correct(Measurement.objects.get(status=Status.REJECTED), sensor=generator.sensors.create(phase="C"))
    run_jobs()
    filed = Measurement.objects.with_results().values_list("channel", "sensor__phase")
    assert sorted(filed) == [("A", "A"), ("B", "B"), ("C", "C")]


def test_equal_bytes_are_two_measurements_only_if_their_names_give_two_times(sensor, run_jobs):
    for name in ("2025-01-31.csv", "2025-02-28.csv", "copy of 2025-01-31.csv"):
        ingest(sensor, [File(name, PULSES)])
        run_jobs()
    first, second, copy = Measurement.objects.order_by("pk")
    assert (first.status, second.status, copy.status) == (Status.DONE, Status.DONE, Status.REJECTED)
    assert f"repeats measurement {first.pk}" in copy.error
