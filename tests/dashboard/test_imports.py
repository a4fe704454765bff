"""Tables, attachments and manifests, as `deliver` takes them."""

import io
import zipfile
from datetime import UTC, date, datetime, timedelta

import pytest
import xlsxwriter
from django.db import connection
from PIL import Image

from classifier.readers import TEMPLATES, Conditions, File, native, read
from dashboard import bulk
from dashboard.corrections import correct, remove
from dashboard.imports import Order, deliver
from dashboard.imports.settling import undo
from dashboard.ingest import ingest
from dashboard.models import (
    Attachment,
    LoggedConditions,
    Measurement,
    OriginalFile,
    Plant,
    Role,
    Sensor,
    Token,
)

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)  # 13:00 in Oslo.
PULSES = b"phase_deg,amplitude_mV\n10,5\n200,7\n"
READINGS = (
    "date,generator,phase,+Qm (mV),-Qm (mV),full scale (mV)\n"
    "2024-03-25 10:30,G1,A,120,95,850\n2024-09-23 10:30,G1,A,0,850,850\n"
)
LOG = "time,generator,load_MW,humidity_percent\n2026-03-04 12:00,G1,70,40\n2026-03-04 13:10,G1,80,\n"


@pytest.fixture
def send(technician):
    def one(text, name="table.csv", by=technician, **said):
        [line] = deliver(Order(by, **said), [File(name, text.encode() if isinstance(text, str) else text)])
        return line

    return one


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        for name, data in members.items():
            opened.writestr(name, data)
    return File("batch.zip", archive.getvalue())


def screenshot():
    Image.new("RGB", (4, 4)).save(saved := io.BytesIO(), "PNG")
    return saved.getvalue()


def test_past_readings_are_a_series_of_their_own_and_are_imported_once(send, sensor):
    first, again = send(READINGS), send(READINGS)
    assert (first.outcome, again.outcome, again.upload_id) == ("accepted", "repeated", first.upload_id)
    columns = "qm_method", "qm_positive", "qm_positive_state", "qm_negative", "qm_negative_state"
    assert list(sensor.measurements.order_by("measured_at").values_list(*columns)) == [
        ("as reported", 120, "value", 95, "value"),
        ("as reported", None, "not_measured", 850, "clipped"),
    ]
    assert OriginalFile.objects.get() == sensor.measurements.first().originals().get()
    assert "1 past reading added" in send(READINGS + "2025-01-01,G1,A,130,99,850\n").message


@pytest.mark.parametrize("row", ["2025-01-01,G9,A,1,1,", "2999-01-01,G1,A,1,1,", "2025-01-01,H1,B,1,1,"])
def test_a_bad_row_is_named_and_stops_its_table(row, send, sensor, other_sensor):
    line = send(READINGS + row)
    assert (line.outcome, line.message[:5]) == ("rejected", "Row 4")
    assert not Measurement.objects.exists()


def test_a_table_of_two_plants_is_not_offered_with_either_ones_readings(
    send, sensor, other_sensor, admin_user
):
    line = send(READINGS + "2025-01-01,H1,B,1,1,", by=admin_user)
    assert not other_sensor.measurements.get().originals().exists()
    undo(line, admin_user)
    assert not Measurement.objects.exists()


def test_the_templates_import_together_in_any_order_and_only_once(admin_user, run_jobs):
    files = [
        File(name, TEMPLATES[name].data) for name in ("past-readings.csv", "conditions.csv", "assets.csv")
    ]
    assert {line.outcome for line in deliver(Order(admin_user), files)} == {"accepted"}
    assert {line.outcome for line in deliver(Order(admin_user), files)} == {"repeated"}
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
    assert "Only an admin" in send(table + "New,G1,A,,,\n", by=admin).message
    assert Sensor.objects.get(pk=sensor.pk).position == ""
    assert send(table, by=admin).message == "Updated: 1 generator, 1 sensor."
    stored = sensor.generator.sensors.values_list("position", "phase_offset_deg", "generator__cooling")
    assert stored.get() == ("A1", 30, "air")


@pytest.mark.parametrize("log_first", [True, False])
def test_the_log_fills_what_nobody_entered_whichever_comes_first(log_first, send, sensor, run_jobs):
    if log_first:
        send(LOG)
    ingest(sensor, [File("a.csv", PULSES)], NOON)
    ingest(sensor, [File("b.csv", PULSES + b"20,5\n")], NOON, conditions=Conditions(load_mw=55))
    run_jobs()
    assert send(LOG).outcome == ("repeated" if log_first else "accepted")
    # The humidity was logged an hour off, which is too far.
    assert list(sensor.measurements.order_by("pk").values_list("load_mw", "humidity_percent")) == [
        (80, None),
        (55, None),
    ]
    assert LoggedConditions.objects.count() == 2


def test_joined_conditions_follow_the_time_and_the_log_until_a_person_changes_them(
    send, measurement, technician
):
    send(LOG)
    correct(measurement, measured_at=datetime(2026, 3, 4, 12, 5))
    assert (measurement.load_mw, measurement.humidity_percent) == (70, 40)
    correct(measurement, conditions=Conditions(load_mw=70, humidity_percent=None))
    line = send(LOG.replace("70,40", "71,41"))
    assert Measurement.objects.values_list("load_mw", "humidity_percent").get() == (71, None)
    undo(line, technician)
    assert Measurement.objects.get().load_mw is None


@pytest.mark.parametrize("log_first", [True, False])
def test_long_tables_are_stored_and_joined_whole_across_their_turns(log_first, send, sensor, monkeypatch):
    monkeypatch.setattr(bulk, "ROWS_A_TURN", 4)
    hours = [0, 1, 2, 2, 30, 31, 100, 200, 201, 2]
    readings = "".join(f"{NOON - timedelta(hours=back, minutes=10)},{back + 1}\n" for back in hours)
    log = "".join(f"{NOON - timedelta(hours=back)},{back}\n" for back in range(150))
    tables = f"time,load_MW\n{log}", f"date,+Qm (mV)\n{readings}"
    for table in tables if log_first else reversed(tables):
        send(table, sensor=sensor)
    assert sorted(Measurement.objects.values_list("qm_positive", "load_mw")) == [
        (back + 1, back if back < 150 else None) for back in sorted(set(hours))
    ]


def test_a_long_import_on_sqlite_pauses_for_longer_than_other_writers_take_to_look_again(monkeypatch):
    pauses_s = []
    monkeypatch.setattr(bulk, "WORK_S", -1)
    monkeypatch.setattr(bulk.time, "sleep", pauses_s.append)
    assert [len(part) for part in bulk.Turns().over(range(1100))] == [500, 500, 100]
    assert [pause_s > 0.1 for pause_s in pauses_s] == ([True] * 3 if connection.vendor == "sqlite" else [])


def test_the_log_is_joined_by_true_time_across_a_change_of_clocks(send, sensor):
    send("time,load_MW\n2026-03-29 03:05,80\n", sensor=sensor)  # 15 minutes after 01:50, in Oslo.
    send("date,+Qm (mV)\n2026-03-29 01:50,120\n", sensor=sensor)
    assert Measurement.objects.get().load_mw == 80


def test_assets_are_the_same_in_any_letter_case_and_alphabet(send, admin_user):
    send("plant,generator,phase\nÅlvik,Øst,A\n", by=admin_user)
    assert send("plant,generator,phase\nålvik,øst,B\n", by=admin_user).message == "Added: 1 sensor."


def test_a_date_without_a_time_takes_no_conditions_from_midnight(send, sensor):
    send("time,online,load_MW\n2024-03-25 00:00,no,0\n", sensor=sensor)
    send("date,+Qm (mV)\n2024-03-25,120\n", sensor=sensor)
    assert Measurement.objects.get().online is None


def test_a_log_names_the_rows_that_it_leaves_out(send, sensor):
    line = send(LOG + "2025-10-26 02:30,G1,80,40\n2026-03-05 10:00,G1,80,140\n")
    assert line.outcome == "accepted"
    assert all(part in line.message for part in ("2 rows left out", "Row 4: The clocks", "Row 5: The rel"))


def test_a_screenshot_is_refused_unless_it_is_to_be_kept_and_has_a_date(send, sensor):
    assert "export the pulse list" in send(screenshot(), "a.png", sensor=sensor).message
    assert "needs a date" in send(screenshot(), "a.png", sensor=sensor, keep_attachments=True).message
    for outcome in ("accepted", "repeated"):
        assert send(screenshot(), "G1 2025-02-03.png", keep_attachments=True).outcome == outcome
    assert Attachment.objects.values_list("generator", "date").get() == (
        sensor.generator_id,
        date(2025, 2, 3),
    )


def test_removing_an_uploads_last_measurement_keeps_its_attachment(sensor, technician):
    files = [File("a.csv", PULSES), File("a.png", screenshot())]
    deliver(Order(technician, sensor, NOON, keep_attachments=True), files)
    remove(Measurement.objects.get())
    assert Attachment.objects.get().original.load() == files[1]


def test_without_a_chosen_sensor_each_file_goes_where_its_path_or_content_says(
    sensor, technician, other_sensor
):
    second = sensor.plant.generators.create(name="Unit 2").sensors.create(phase="B")
    names = "G2_phB.csv", "Unit 2/B/x.csv", "titled.csv", "silent.csv", "Hilltop/H1/B/G7.csv"
    titles = [b"Generator: G1\n" * (name == "titled.csv") for name in names]
    files = [File(name, title + PULSES) for name, title in zip(names, titles, strict=True)]
    lines = deliver(Order(technician, measured_at=NOON), files)
    filed = [line.measurement and line.measurement.sensor for line in lines]
    assert filed == [second, second, sensor, None, None]


def test_a_native_file_is_filed_by_its_name_and_folders(sensor, technician):
    second = sensor.plant.generators.create(name="Unit 2").sensors.create(phase="B")
    data = native.to_npz(read([File("a.csv", PULSES)])[0].pattern)
    files = [File(name, data) for name in ("G2_phB.npz", "G1/A/x.npz", "G1/G2_B.npz")]
    lines = deliver(Order(technician, measured_at=NOON), files)
    assert [line.measurement.sensor for line in lines] == [second, sensor, second]


@pytest.mark.parametrize(
    "text", [b"Generator: G9\n" + PULSES, READINGS + "2999-01-01,G1,A,1,1,"], ids=["unplaced", "bad row"]
)
def test_a_rejected_file_is_kept_for_a_person_to_try_again_but_not_for_a_script(text, send, sensor):
    assert send(text, by=Token.find(Token.issue("script", None))).outcome == "rejected"
    assert not OriginalFile.objects.exists()
    assert send(text).originals().count() == 1


def test_files_under_a_broken_manifest_are_not_filed_without_it(sensor, technician):
    archive = zipped(
        {"a/manifest.csv": "file,date\nx.csv,03/04/2025\n", "a/x.csv": PULSES, "b/y.csv": PULSES}
    )
    lines = deliver(Order(technician, sensor, NOON), [archive])
    assert [line.outcome for line in lines] == ["rejected", "rejected", "accepted"]


def test_a_manifest_sent_with_each_part_of_a_folder_reports_only_what_is_missing(sensor, technician):
    manifest = File("manifest.csv", b"file,load_MW\nx.csv,1\ny.csv,2\ngone.csv,3\n")
    order = Order(technician, sensor, NOON)
    batch = deliver(order, [manifest, File("x.csv", PULSES)], elsewhere=["y.csv"])[0].batch
    deliver(order, [manifest, File("y.csv", PULSES)], batch, elsewhere=["x.csv"])
    assert "gone.csv" in batch.lines.get(outcome="rejected").message
    assert batch.lines.filter(outcome="accepted").count() == 2


def test_a_sensor_remembers_its_options_but_never_a_duration_or_a_channel(send, sensor, run_jobs):
    options = {"unit": "pC", "duration_s": 99, "channel": "1"}
    send(
        b"phase_deg,amplitude\n10,5\n200,7\n", sensor=sensor, measured_at=NOON, options=options, remember=True
    )
    assert Sensor.objects.get().read_options == {"unit": "pC"}
    Sensor.objects.update(read_options=options)
    ingest(Sensor.objects.get(), [File("b.csv", b"Duration: 10 s\nphase_deg,amplitude\n10,5\n200,8\n")], NOON)
    run_jobs()
    assert list(Measurement.objects.order_by("pk").values_list("unit", "duration_s")) == [
        ("pC", 99),
        ("pC", 10),
    ]


def test_a_batchs_time_makes_no_second_copy_of_files_that_state_their_own(sensor, technician, run_jobs):
    files = [File("2025-01-31.csv", PULSES), File("undated.csv", PULSES + b"20,5\n")]
    deliver(Order(technician, sensor, NOON), files)
    run_jobs()
    again = deliver(Order(technician, sensor, NOON.replace(day=5)), files)
    assert [line.outcome for line in again] == ["repeated", "accepted"]


def test_entering_the_time_leaves_a_files_phases_with_their_own_sensors(send, sensor, run_jobs):
    phase_b = sensor.generator.sensors.create(phase="B")
    rows = "".join(f"{phase},{angle},5\n" for phase in "AB" for angle in (10, 200))
    line = send(f"channel,phase_deg,amplitude_mV\n{rows}", sensor=phase_b)
    run_jobs()
    correct(line.measurement, sensor=phase_b, measured_at=NOON)
    run_jobs()
    filed = Measurement.objects.with_results().values_list("channel", "sensor__phase")
    assert sorted(filed) == [("A", "A"), ("B", "B")]


def test_each_kind_of_table_in_a_workbook_is_imported(admin_user):
    with xlsxwriter.Workbook(saved := io.BytesIO(), {"strings_to_numbers": True}) as book:
        for name in ("past-readings.csv", "assets.csv"):
            sheet = book.add_worksheet(name)
            for number, row in enumerate(TEMPLATES[name].data.decode().splitlines()):
                sheet.write_row(number, 0, row.split(","))
    lines = deliver(Order(admin_user), [File("fleet.xlsx", saved.getvalue())])
    assert [(line.kind, line.outcome) for line in lines] == [
        ("assets", "accepted"),
        ("past readings", "accepted"),
    ]
