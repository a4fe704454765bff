"""The tables that hold no pattern."""

from datetime import UTC, datetime

import numpy as np
import pytest

from classifier import readers
from classifier.readers import (
    TEMPLATES,
    AmbiguousError,
    Asset,
    Conditions,
    File,
    Kind,
    ReadError,
    ReadOptions,
    Record,
    SensorHint,
    read_assets,
    read_conditions,
    read_labels,
    read_past_measurements,
)
from classifier.sources import Source

READERS = {
    Kind.MEASUREMENT: lambda file: readers.read([file]),
    Kind.PAST_MEASUREMENTS: read_past_measurements,
    Kind.ASSETS: read_assets,
    Kind.CONDITIONS: read_conditions,
    Kind.MANIFEST: readers.read_manifest,
}


def table(text):
    return File("table.csv", text.encode())


def dated(*texts, **options):
    rows = "".join(f'"{text}",1\n' for text in texts)
    return [
        row.measured_at for row in read_past_measurements(table(f"date,+Qm\n{rows}"), ReadOptions(**options))
    ]


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_each_template_is_recognised_and_read(template):
    file = File(template.name, template.data)
    assert Record(file.name, (file,)).kind is template.kind
    assert READERS[template.kind](file)


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_a_damaged_template_fails_for_a_named_reason(template):
    rng = np.random.default_rng(0)
    errors = []
    for _ in range(25):
        data = bytearray(template.data)
        data[rng.integers(len(data))] = rng.choice(list(b",;\n x-9."))
        try:
            READERS[template.kind](File(template.name, bytes(data)))
        except ReadError as error:
            errors.append(error)
    assert errors
    assert [error.__cause__ for error in errors if error.__cause__] == []


@pytest.mark.parametrize(
    "header",
    [
        "Date;Sensor;+Qm (mV);-Qm (mV);+NQN;-NQN",
        "DATE;SENSOR;Qm+ [mV];Qm− [mV];NQN+;NQN-",
        "measured_at;sensor;qm_pos_mv;qm_neg_mv;NQN positive;NQN negative",
        "Date;Coupler;Qm Positive M V;Qm-negative (mV peak);'+NQN;'-NQN",
    ],
)
def test_past_measurements_in_any_spelling(header):
    [row] = read_past_measurements(table(f"History\n{header}\n25.03.2024;Süd 1;1.200,5;-95;n/a;210\n"))
    assert (row.row, row.measured_at, row.sensor_hint.sensor) == (3, datetime(2024, 3, 25), "Süd 1")
    assert (row.unit, row.qm_positive, row.qm_negative) == ("mV", 1200.5, 95)
    assert (row.nqn_positive, row.nqn_negative) == (None, 210)


def test_past_measurements_of_three_phases_side_by_side():
    text = "Date,Unit,Qm+ A,Qm- A,Qm+ Phase B,Qm- Phase B,Qm+ C,Qm- C\n2024-03-25,G1,1,2,3,4,5,6\n"
    rows = read_past_measurements(table(text), ReadOptions(unit="mV"))
    assert [(row.sensor_hint, row.qm_positive, row.qm_negative) for row in rows] == [
        (SensorHint(None, "G1", "A"), 1, 2),
        (SensorHint(None, "G1", "B"), 3, 4),
        (SensorHint(None, "G1", "C"), 5, 6),
    ]


def test_a_level_in_decibels_keeps_its_sign():
    [row] = read_past_measurements(table("date,unit,+Qm\n2024-03-25,dBm,-42\n"))
    assert (row.unit, row.qm_positive, row.sensor_hint) == ("dBm", -42, SensorHint())


def test_a_workbook_has_true_dates_and_a_sheet_for_each_sensor(save):
    moment = datetime(2026, 4, 3, 9, 30)
    file = save.xlsx({name: [["Date", "+Qm (mV)"], [moment, 1.234]] for name in ("G1 A", "G1 B")})
    assert Record(file.name, (file,)).kind is Kind.PAST_MEASUREMENTS
    assert [
        (row.measured_at, row.sensor_hint.sensor, row.qm_positive) for row in read_past_measurements(file)
    ] == [
        (moment, "G1 A", 1.234),
        (moment, "G1 B", 1.234),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25 14:30",
        "2024/3/25 14:30:00",
        "25.03.2024 14:30",
        "3/25/24 2:30 PM",
        "25-Mar-24 14:30",
        "March 25, 2024 2:30pm",
        "20240325T1430",
        "45376.604166667",
    ],
)
def test_common_date_spellings(text):
    assert dated(text) == [datetime(2024, 3, 25, 14, 30)]


@pytest.mark.parametrize("text", ["2024-03-25T12:30Z", "25 Mar 2024 14:30 GMT+2", "1711369800"])
def test_a_stated_zone_is_kept(text):
    assert dated(text) == [datetime(2024, 3, 25, 12, 30, tzinfo=UTC)]


@pytest.mark.parametrize(
    "text", ["March 2024", "14:30", "31/02/2024", "2024-25-03", "2024-03-25 14:30 CST", "12"]
)
def test_part_of_a_date_is_not_filled_in(text):
    with pytest.raises(ReadError, match=r"Row 2.*Write a date"):
        dated(text)


def test_the_date_order_comes_from_the_column_or_the_user_and_never_from_a_guess():
    with pytest.raises(AmbiguousError, match="03/04/2026") as caught:
        dated("03/04/2026", "05/06/2026")
    assert caught.value.option == "date_order"
    assert dated("03/04/2026", date_order="day-first") == [datetime(2026, 4, 3)]
    assert dated("03/04/2026", "03/25/2026")[0] == datetime(2026, 3, 4)
    with pytest.raises(ReadError, match="Row 3"):
        dated("25/03/2026", "03/25/2026")


def test_assets():
    text = "Station,Unit,Phase,Time zone,Frequency (Hz),Rated voltage (V)\nNord,#1,L2,europe/oslo,50,13800\n"
    assert read_assets(table(text)) == [Asset(2, "Nord", "#1", "B", None, "Europe/Oslo", 50, voltage_kv=13.8)]
    with pytest.raises(ReadError, match='Row 2, column "Time zone" holds "Oslo"'):
        read_assets(table(text.replace("europe/oslo", "Oslo")))


def test_a_historian_s_units_are_converted_and_its_gaps_stay_unknown():
    header = "Date,Time (UTC),Breaker,Active power (kW),Stator temp (°F),H2 pressure (bar),Mvar"
    [row] = read_conditions(table(f"{header}\n2024-03-25,2:30 PM,Closed,82000,212,3,Bad\n"))
    assert row.at == datetime(2024, 3, 25, 14, 30, tzinfo=UTC)
    assert row.conditions == Conditions(True, load_mw=82, winding_temperature_c=100, gas_pressure_kpa=300)


@pytest.mark.parametrize("column", ["Load (%)", "Load (GW)", "Gas pressure"])
def test_a_condition_in_an_unknown_unit_is_refused(column):
    with pytest.raises(ReadError, match="needs one of these units"):
        read_conditions(table(f"time,{column}\n2024-03-25 10:00,80\n"))


def test_a_historian_s_generators_side_by_side():
    rows = read_conditions(table("Timestamp,G1.MW,G2.MW,Humidity (%)\n2024-03-25 10:00,80,60,41\n"))
    assert [(row.generator, row.conditions) for row in rows] == [
        ("G1", Conditions(load_mw=80, humidity_percent=41)),
        ("G2", Conditions(load_mw=60, humidity_percent=41)),
    ]


def test_labels():
    text = "file,sources,generator,stage\na.npz,inv + Gap,G1,2\nb.npz,Und,G2,\n"
    assert [(row.file, row.sources, row.generator, row.stage) for row in read_labels(table(text))] == [
        ("a.npz", (Source.INV, Source.GAP), "G1", "2"),
        ("b.npz", (), "G2", None),
    ]
    with pytest.raises(ReadError, match=r'Row 3.*"Und\+Gap"'):
        read_labels(table(text.replace("Und", "Und+Gap")))


def test_a_table_given_to_the_wrong_reader_is_named():
    with pytest.raises(ReadError, match="holds past readings"):
        readers.read([File("a.csv", TEMPLATES["past-readings.csv"].data)])
    with pytest.raises(ReadError, match="plant and generator"):
        read_assets(File("a.csv", TEMPLATES["pulse-list.csv"].data))
