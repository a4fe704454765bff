"""Tables of past measurements and of assets."""

import io

import pytest
import xlsxwriter

from classifier.readers import TEMPLATES, File
from dashboard.fleet.models import Plant, Sensor
from dashboard.measurements.models import Measurement, OriginalFile
from dashboard.site.models import Role
from dashboard.uploads.delivery import deliver
from dashboard.uploads.sending import Sending

MEASUREMENTS = (
    "date,generator,phase,+Qm (mV),-Qm (mV),full scale (mV)\n"
    "2024-03-25 10:30,G1,A,120,95,850\n2024-09-23 10:30,G1,A,0,850,850\n"
)


def test_past_measurements_are_a_series_of_their_own_and_are_imported_once(send, sensor):
    first, again = send(MEASUREMENTS), send(MEASUREMENTS)
    assert (first.outcome, again.outcome, again.upload_id) == ("accepted", "repeated", first.upload_id)
    columns = "qm_method", "qm_positive", "qm_positive_state", "qm_negative", "qm_negative_state"
    assert list(sensor.measurements.order_by("measured_at").values_list(*columns)) == [
        ("as reported", 120, "value", 95, "value"),
        ("as reported", None, "not_measured", 850, "clipped"),
    ]
    assert OriginalFile.objects.get() == sensor.measurements.first().originals().get()
    assert "1 past measurement added" in send(MEASUREMENTS + "2025-01-01,G1,A,130,99,850\n").message


@pytest.mark.parametrize(
    ("row", "code", "named"),
    [
        ("2025-01-01,G9,A,1,1,", "unplaced", "G9: Nothing of this name"),
        ("2025-01-01,H1,B,1,1,", "unplaced", "H1: Nothing of this name"),
        ("2025-01-01,,A,1,1,", "unplaced", "leave the name empty"),
        ("2099-01-01,G1,A,1,1,", "bad_date", "Row 4: 2099-01-01 00:00 is in the future"),
        ("2025-01-01,G1,A,1O0,1,", "bad_value", "Row 4"),
    ],
)
def test_an_unclear_row_is_named_and_held_while_the_others_are_stored(
    row, code, named, send, sensor, other_sensor
):
    line = send(MEASUREMENTS + row)
    assert (line.outcome, line.code) == ("held", code)
    assert named in line.message
    assert sorted(Measurement.objects.values_list("sensor", "qm_negative")) == [
        (sensor.pk, 95),
        (sensor.pk, 850),
    ]


def test_a_table_of_two_plants_is_not_offered_with_either_ones_measurements(
    send, sensor, other_sensor, admin_user, take_back
):
    line = send(MEASUREMENTS + "2025-01-01,H1,B,1,1,", by=admin_user)
    assert not other_sensor.measurements.get().originals().exists()
    take_back(line, admin_user)
    assert not Measurement.objects.exists()


def test_the_templates_import_together_in_any_order_and_only_once(admin_user, run_jobs):
    files = [
        File(name, TEMPLATES[name].data) for name in ("past-readings.csv", "conditions.csv", "assets.csv")
    ]
    assert {line.outcome for line in deliver(Sending(admin_user), files)} == {"accepted"}
    assert {line.outcome for line in deliver(Sending(admin_user), files)} == {"repeated"}
    assert Plant.objects.values_list("slug", "time_zone").get() == ("north-falls", "America/Toronto")
    assert (Sensor.objects.count(), Measurement.objects.count()) == (3, 2)
    # The table's own 82 MW, and the temperature logged at 10:00, which is as near as 11:00.
    assert Measurement.objects.values_list("load_mw", "winding_temperature_c").earliest("measured_at") == (
        82,
        74,
    )


def test_assets_update_the_sensor_that_is_there_and_take_an_admin(send, sensor, make_user, outsider):
    table = "plant,generator,phase,sensor,cooling,phase_offset_deg\nriverside,g1,A,A1,Air-cooled,30\n"
    for by in (make_user(Role.ANALYST, sensor.plant), outsider):
        assert "Only an admin" in send(table, by=by).message
    admin = make_user(Role.ADMIN, sensor.plant)
    assert "Only an admin" in send(table.replace("riverside", "New"), by=admin).message
    assert Sensor.objects.get(pk=sensor.pk).position == ""
    assert send(table, by=admin).message == "Updated: 1 generator, 1 sensor."
    stored = sensor.generator.sensors.values_list("position", "phase_offset_deg", "generator__cooling")
    assert stored.get() == ("A1", 30, "air")


def test_assets_are_the_same_in_any_letter_case_and_alphabet(send, admin_user):
    send("plant,generator,phase\nÅlvik,Øst,A\n", by=admin_user)
    assert send("plant,generator,phase\nålvik,øst,B\n", by=admin_user).message == "Added: 1 sensor."


def test_each_kind_of_table_in_a_workbook_is_imported(admin_user):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"strings_to_numbers": True}) as book:
        for name in ("past-readings.csv", "assets.csv"):
            sheet = book.add_worksheet(name)
            for number, row in enumerate(TEMPLATES[name].data.decode().splitlines()):
                sheet.write_row(number, 0, row.split(","))
    lines = deliver(Sending(admin_user), [File("fleet.xlsx", saved.getvalue())])
    assert [line.outcome for line in lines] == ["accepted"]
    assert (Sensor.objects.count(), Measurement.objects.count()) == (3, 2)
