"""Uploading, correcting, and editing plants, generators and sensors."""

from datetime import UTC, datetime

import pytest
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.measurements.models import Measurement
from dashboard.site.widgets import LongSelect


@pytest.fixture
def post(admin_client):
    return lambda route, *ids, **form: admin_client.post(reverse(route, args=ids), form, follow=True)


@pytest.fixture
def upload(post, sensor, slot_file):
    def send(contents=(slot_file.data,), **more):
        files = [SimpleUploadedFile(f"{'abc'[index]}.npz", data) for index, data in enumerate(contents)]
        return post(
            "upload", **{"files": files, "sensor": sensor.pk, "measured_at": "2026-03-04T13:00"} | more
        )

    return send


def test_an_upload_is_filed_in_the_plants_time_with_its_conditions(upload):
    assert "Queued" in upload(load_mw="96.5", online="true").text
    stored = Measurement.objects.get()
    assert stored.measured_at == datetime(2026, 3, 4, 12, tzinfo=UTC)  # Oslo is an hour ahead.
    assert (stored.load_mw, stored.online, stored.humidity_percent) == (96.5, True, None)


def test_a_repeat_is_named_and_not_added(upload):
    upload()
    assert "Not added again" in upload().text
    assert Measurement.objects.count() == 1


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"contents": ()}, "Choose at least one file"),
        ({"measured_at": "03/04/2026"}, "Give a date and a time"),
        ({"measured_at": "2999-01-01T00:00"}, "is in the future"),
        ({"measured_at": "0001-01-01T00:00"}, "too long ago"),
        ({"measured_at": "2025-10-26T02:30"}, "showed that time twice"),
        ({"humidity_percent": "140"}, "less than or equal to 100"),
        ({"sensor": "0"}, "Select a valid choice"),
    ],
)
def test_a_bad_upload_is_told_why_and_stores_nothing(form, message, upload):
    assert message in upload(**form).text
    assert not Measurement.objects.exists()


def test_a_bad_file_shows_its_reason_and_does_not_stop_the_others(upload, post, slot_file, run_jobs, read):
    plan = upload([b"", slot_file.data])
    post("upload_answer", plan.context["batch"].pk, confirm="")
    run_jobs()
    rejected = Measurement.objects.get(status="rejected")
    assert "Done Slot discharge" in read("upload")
    assert f"Rejected {rejected.error}" in read("upload")
    assert rejected.error in read("measurement", rejected.pk)


def test_a_file_that_states_no_time_is_analysed_once_it_is_given_one(upload, post, sensor, run_jobs, read):
    upload(measured_at="")
    run_jobs()
    pk = Measurement.objects.get(status="rejected").pk
    assert "Enter the time" in read("measurement", pk)
    post("measurement_edit", pk, sensor=sensor.pk, measured_at="2026-03-04T13:00")
    run_jobs()
    assert Measurement.objects.get().status == "done"


def test_editing_conditions_keeps_the_seconds_of_the_time(post, slot_measurement, sensor):
    moment = datetime(2026, 3, 4, 12, 0, 37, tzinfo=UTC)
    Measurement.objects.update(measured_at=moment)
    post(
        "measurement_edit", slot_measurement.pk, sensor=sensor.pk, measured_at="2026-03-04T13:00", load_mw=80
    )
    assert Measurement.objects.values_list("measured_at", "load_mw").get() == (moment, 80)


def test_the_original_comes_back_as_it_was_sent(admin_client, slot_measurement, slot_file):
    url = reverse("measurement_original", args=[slot_measurement.pk, slot_measurement.originals().get().pk])
    response = admin_client.get(url)
    assert response.content == slot_file.data
    assert response.headers["Content-Disposition"] == f'attachment; filename="{slot_file.name}"'


def test_plants_whose_names_slug_alike_get_slugs_of_their_own(post):
    for name in ("水力", "火力", "Nore I", "Nore-I"):
        post("plant_add", name=name, time_zone="UTC")
    assert set(Plant.objects.values_list("slug", flat=True)) == {"plant", "plant-2", "nore-i", "nore-i-2"}


def test_a_twin_is_refused_with_a_message(post, plant, generator, sensor):
    assert "already a plant" in post("plant_add", name="riverside", time_zone="UTC").text
    assert "already has a generator" in post("plant_add_generator", plant.pk, name="G1").text
    assert (
        "already has a sensor"
        in post("generator_add_sensor", generator.pk, phase="A", phase_offset_deg=0).text
    )


def test_editing_the_offset_analyses_the_history_again(post, slot_measurement, sensor, run_jobs):
    post("sensor_edit", sensor.pk, phase="A", phase_offset_deg=180)
    run_jobs()
    assert Measurement.objects.get().analysis.phase_offset_deg == 180


def test_nothing_that_has_measurements_can_be_removed(post, slot_measurement, sensor):
    for route, row in (("plant", sensor.plant), ("generator", sensor.generator), ("sensor", sensor)):
        assert "has measurements, so it stays" in post(f"{route}_edit", row.pk, remove="").text
    post("measurement_edit", slot_measurement.pk, remove="")
    post("generator_edit", sensor.generator_id, remove="")
    assert not Generator.objects.exists()
    assert not Sensor.objects.exists()


def test_a_long_select_keeps_names_as_text():
    choices = [('"><b>', [(1, "<i>A & B"), (2, "C")])]
    page = BeautifulSoup(LongSelect(choices=choices).render("sensor", 2), "html.parser")
    assert page.optgroup["label"] == '"><b>'
    assert [(each.text, each.has_attr("selected")) for each in page("option")] == [
        ("<i>A & B", False),
        ("C", True),
    ]


def test_a_name_that_differs_only_in_case_is_refused(post, plant, generator):
    Plant.objects.update(name="Åna")
    generator.sensors.create(phase="A", position="Line end")
    assert "already a plant" in post("plant_add", name="åNA", time_zone="UTC").text
    assert "already has a generator" in post("plant_add_generator", plant.pk, name="g1").text
    sensor = {"position": "line END", "phase_offset_deg": 0}
    assert "already has a sensor" in post("generator_add_sensor", generator.pk, phase="A", **sensor).text
    post("generator_add_sensor", generator.pk, phase="B", **sensor)
    assert [each.objects.count() for each in (Plant, Generator, Sensor)] == [1, 1, 2]


def test_stored_names_that_differ_only_in_case_stay_editable(post, plant, generator):
    twin = plant.generators.create(name="g1")
    post("generator_edit", twin.pk, name="g1", rating_mva=50)
    assert Generator.objects.get(name="g1").rating_mva == 50
