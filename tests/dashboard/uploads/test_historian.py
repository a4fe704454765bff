"""A historian's log, and how its conditions reach the measurements."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from classifier.readers import Conditions, File
from dashboard.measurements.models import Measurement
from dashboard.uploads import bulk
from dashboard.uploads.corrections import correct
from dashboard.uploads.delivery import ingest
from dashboard.uploads.models import LoggedConditions

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)  # 13:00 in Oslo.
PULSES = b"phase_deg,amplitude_mV\n10,5\n200,7\n"
LOG = "time,generator,load_MW,humidity_percent\n2026-03-04 12:00,G1,70,40\n2026-03-04 13:10,G1,80,\n"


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
    send, measurement, take_back
):
    first = send(LOG)
    correct(measurement, measured_at=datetime(2026, 3, 4, 12, 5))
    assert (measurement.load_mw, measurement.humidity_percent) == (70, 40)
    correct(measurement, conditions=Conditions(load_mw=70, humidity_percent=None))
    line = send(LOG.replace("70,40", "71,41"))
    assert Measurement.objects.values_list("load_mw", "humidity_percent").get() == (71, None)
    take_back(line)
    assert Measurement.objects.get().load_mw == 70
    take_back(first)
    assert Measurement.objects.get().load_mw is None


@pytest.mark.parametrize("log_first", [True, False])
def test_long_tables_are_stored_and_joined_whole_across_their_turns(log_first, send, sensor, monkeypatch):
    monkeypatch.setattr(bulk, "ROWS_A_CHUNK", 4)
    hours = [0, 1, 2, 2, 30, 31, 100, 200, 201, 2]
    measurements = "".join(f"{NOON - timedelta(hours=back, minutes=10)},{back + 1}\n" for back in hours)
    log = "".join(f"{NOON - timedelta(hours=back)},{back}\n" for back in range(150))
    tables = f"time,load_MW\n{log}", f"date,+Qm (mV)\n{measurements}"
    for table in tables if log_first else reversed(tables):
        send(table, sensor=sensor)
    assert sorted(Measurement.objects.values_list("qm_positive", "load_mw")) == [
        (back + 1, back if back < 150 else None) for back in sorted(set(hours))
    ]


def test_a_long_import_on_sqlite_pauses_for_longer_than_other_writers_take_to_look_again(monkeypatch):
    pauses_s = []
    monkeypatch.setattr(bulk, "WORK_S", -1)
    monkeypatch.setattr(bulk.time, "sleep", pauses_s.append)
    assert [len(part) for part in bulk.Pace().over(range(4100))] == [2000, 2000, 100]
    assert [pause_s > 0.1 for pause_s in pauses_s] == ([True] * 3 if connection.vendor == "sqlite" else [])


def test_the_log_is_joined_by_true_time_across_a_change_of_clocks(send, sensor):
    send("time,load_MW\n2026-03-29 01:50,80\n", sensor=sensor)  # 15 minutes before 03:05, in Oslo.
    send("date,+Qm (mV)\n2026-03-29 03:05,120\n", sensor=sensor)
    assert Measurement.objects.get().load_mw == 80


def test_a_date_without_a_time_takes_no_conditions_from_midnight(send, sensor):
    send("time,online,load_MW\n2024-03-25 00:00,no,0\n", sensor=sensor)
    send("date,+Qm (mV)\n2024-03-25,120\n", sensor=sensor)
    assert Measurement.objects.get().online is None


def test_a_log_names_the_rows_that_it_leaves_out(send, sensor):
    line = send(LOG + "2025-10-26 02:30,G1,80,40\n2026-03-05 10:00,G1,80,140\n")
    assert line.outcome == "accepted"
    assert "2 rows with a problem left out, such as row 4: 2025-10-26 02:30 is unclear" in line.message
