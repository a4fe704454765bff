"""Operating points, gain ranges, visits and roles: stated by a file, and corrected by a person."""

from datetime import date

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from classifier.readers import File
from dashboard.jobs.models import Job
from dashboard.measurements.models import Measurement, Status
from dashboard.site.models import AuditEntry, Role
from dashboard.uploads import corrections, repeats
from dashboard.uploads.delivery import deliver
from dashboard.uploads.sending import Sending
from dashboard.uploads.summaries import Summary, store_summary
from tests.conftest import MEASURED_AT, add_summary

HEADER = "Date,Unit,Phase,Qm+ (mV),Test condition,Range (mV),Visit\n"
VISIT = (
    HEADER + "2024-04-03,G1,A,340,NLC,20-340,Spring\n"
    "2024-04-03,G1,A,340,FLH,20-340,Spring\n"
    "2024-04-03,G1,A,340,FLH,50-850,Spring\n"
)
BARE = "Date,Unit,Phase,Qm+ (mV)\n2024-04-03,G1,A,340\n"
STORED = [("NLC", 340, "clipped"), ("FLH", 340, "clipped"), ("FLH", 850, "value")]
PAIR = "Date,Unit,Phase,Qm+ (mV),Role\n2024-04-03,G1,A,10,Machine\n2024-04-03,G1,A,900,System\n"


def stored():
    rows = Measurement.objects.order_by("pk")
    return list(rows.values_list("operating_point", "full_scale", "qm_positive_state"))


def test_like_figures_at_another_operating_point_or_range_are_stored_once_each(send, sensor):
    assert [send(table).outcome for table in (VISIT, VISIT, BARE)] == ["accepted", "repeated", "repeated"]
    assert stored() == STORED


def test_a_table_sent_again_fills_the_blanks_of_its_stored_rows(send, sensor):
    send(BARE)
    Job.objects.all().delete()
    line = send(HEADER + VISIT.splitlines()[1])
    assert (line.outcome, "that they lacked: 1." in line.message) == ("accepted", True)
    assert (Job.objects.get(kind="assessment").key, Measurement.objects.get().visit_date) == (
        sensor.pk,
        date(2024, 4, 3),
    )
    send(VISIT)
    assert stored() == STORED


@pytest.mark.parametrize("first", [BARE, VISIT])
def test_a_table_sent_again_leaves_a_correction_alone(first, send, sensor):
    send(first)
    corrections.correct(Measurement.objects.earliest("pk"), sensor=sensor, operating_point="PLC")
    send(VISIT)
    assert stored() == [("PLC", 340, "clipped"), *STORED[1:]]


def test_a_label_is_shared_by_a_generators_phases(send, sensor):
    late = sensor.generator.sensors.create(phase="B")
    send(VISIT + "2024-04-05,G1,B,1,,,Spring\n2025-04-05,G1,B,1,,,Spring\n")
    assert [each.visit_date for each in late.measurements.order_by("pk")] == [
        date(2024, 4, 3),
        date(2025, 4, 5),
    ]


def test_unclear_cells_are_named_and_left_to_be_inferred(send, sensor):
    line = send(HEADER + "2024-04-03,G1,A,340,after trip,auto,\n")
    assert all(words in line.message for words in ("left to be inferred", "after trip", "auto", "row 2"))
    assert stored() == [("", None, "value")]


def test_a_role_picks_between_a_phases_sensors(send, sensor):
    assert "No system sensor is known" in send(PAIR).message
    system = sensor.generator.sensors.create(phase="A", position="System")
    send(PAIR)
    assert [each.measurements.get().qm_positive for each in (sensor, system)] == [10, 900]


def test_only_an_admins_table_sets_a_role(send, sensor, make_user):
    table = "Date,Unit,Phase,Qm+ (mV),Role\n2024-04-03,G1,A,900,system side\n"
    assert "only an admin" in send(table).message
    assert sensor.generator.sensors.get().stated_role == ""
    assert send(table, by=make_user(Role.ADMIN, sensor.plant)).outcome == "accepted"
    assert sensor.generator.sensors.get().stated_role == "system"
    assert send(table.replace("system side", "winding")).outcome == "held"


def test_assets_and_the_sensors_form_state_a_role(send, sensor, admin_user, admin_client):
    line = send("plant,generator,phase,role\nRiverside,G1,A,System\nRiverside,G1,B,peaking\n", by=admin_user)
    assert "peaking" in line.message
    assert [each.stated_role for each in sensor.generator.sensors.all()] == ["system", ""]
    page = reverse("sensor_edit", args=[sensor.pk])
    assert "Inferred from the name" in admin_client.get(page).text
    admin_client.post(page, {"phase": "A", "phase_offset_deg": 0, "stated_role": ""})
    assert sensor.generator.sensors.get(phase="A").stated_role == ""


def test_a_summary_takes_an_operating_point_in_words_or_is_refused(sensor):
    store_summary(sensor, Summary("mV", 120, full_scale=850, operating_point="full load, hot"), MEASURED_AT)
    with pytest.raises(ValidationError, match="FLH"):
        store_summary(sensor, Summary("mV", 130, operating_point="FHL"), MEASURED_AT)
    assert stored() == [("FLH", 850, "value")]


def test_a_manifest_states_the_operating_point_and_the_visit(sensor, technician, slot_file, run_jobs):
    manifest = (
        "file,generator,phase,measured_at,test condition,visit\n"
        "a.npz,G1,A,2024-04-03 10:00,FLC,Spring\nb.npz,G1,A,2024-04-04 10:00,odd,Spring\n"
    )
    files = [
        File("a.npz", slot_file.data),
        File("b.npz", slot_file.data),
        File("manifest.csv", manifest.encode()),
    ]
    deliver(Sending(technician), files)
    run_jobs()
    first, second = Measurement.objects.order_by("name")
    assert (first.operating_point, second.operating_point, second.visit_date) == ("FLC", "", date(2024, 4, 3))
    assert "odd" in second.notes[-1]


def test_a_file_sent_with_an_earlier_releases_manifest_is_still_a_repeat():
    then, now = (
        {"file": "a.npz"},
        {"file": "a.npz", "operating_point": None, "visit_date": None, "unclear": []},
    )
    assert len({repeats.delivery_of(Measurement(manifest=[row])) for row in (then, now)}) == 1


@pytest.fixture
def edit(client, technician, sensor):
    def post(measurement, **fields):
        client.force_login(technician)
        form = {"sensor": sensor.pk, "measured_at": "2026-03-04T13:00"} | fields
        answer = client.post(reverse("measurement_edit", args=[measurement.pk]), form)
        measurement.refresh_from_db()
        return answer.status_code

    return post


def test_a_corrected_range_clips_a_summary_or_frees_it_and_is_audited(edit, sensor):
    summary = add_summary(sensor, Summary("mV", 340), MEASURED_AT)
    edit(summary, operating_point="FLC", visit_date="2026-03-02", full_scale=340)
    assert (stored(), summary.qm_negative_state) == ([("FLC", 340, "clipped")], "not_measured")
    assert AuditEntry.objects.filter(kind="edit").get().changes == [
        ["operating point", "", "Full load, cold"],
        ["day of the visit", "", "2026-03-02"],
        ["top of the gain range", "", "340.0"],
    ]
    for slip in ({"full_scale": -1}, {"full_scale": 0}, {"visit_date": "2025-03-02"}):
        assert edit(summary, **slip) == 200
    edit(summary, operating_point="", visit_date="", full_scale="")
    assert (stored(), summary.visit_date) == ([("", None, "value")], None)


def test_a_patterns_range_is_its_own_again_once_emptied_or_read_again(edit, slot_measurement):
    edit(slot_measurement, full_scale=500)
    assert (slot_measurement.full_scale, slot_measurement.status) == (500, Status.DONE)
    edit(slot_measurement, full_scale="")
    assert (slot_measurement.full_scale, slot_measurement.status) == (None, Status.QUEUED)
    edit(slot_measurement, full_scale=500)
    corrections.read_again(slot_measurement)
    assert slot_measurement.full_scale is None
