"""The tables that hold no pattern."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from classifier import readers
from classifier.readers import (
    TEMPLATES,
    AmbiguousError,
    File,
    Kind,
    ReadError,
    ReadOptions,
    Record,
    cells,
    read_labels,
)
from classifier.readers.parsing.columns import meaning
from classifier.readers.parsing.vocabulary import ROLES
from classifier.readers.tables.frames import read_rows
from classifier.readers.tables.table import Table
from classifier.sources import Source


def table(text):
    return File("table.csv", text.encode())


def record(file):
    return Record(file.name, (file,))


def rows_and_faults(file, kind):
    """Return how many rows or recordings a file gives, and how many of its rows have a problem."""
    if kind in (Kind.MEASUREMENT, Kind.MANIFEST):
        return len(readers.read_manifest(file) if kind is Kind.MANIFEST else readers.read([file])), 0
    read = [read_rows(each, ReadOptions()) for _, each in record(file).tables() if each]
    return sum(len(each.frame) for each in read), sum(len(each.problems) for each in read)


@pytest.fixture
def dated(tabled):
    return lambda *texts, **options: tabled(
        "date,+Qm\n" + "".join(f'"{text}",1\n' for text in texts), **options
    )


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_each_template_is_recognised_and_read(template):
    file = File(template.name, template.data)
    assert Record(file.name, (file,)).kind is template.kind
    rows = 1 if template.kind is Kind.MEASUREMENT else template.data.count(b"\n") - 1
    assert rows_and_faults(file, template.kind) == (rows, 0)


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_a_damaged_template_fails_for_a_named_reason(template):
    rng = np.random.default_rng(0)
    errors, faults = [], 0
    for _ in range(25):
        data = bytearray(template.data)
        data[rng.integers(len(data))] = rng.choice(list(b",;\n x-9."))
        try:
            faults += rows_and_faults(File(template.name, bytes(data)), template.kind)[1]
        except ReadError as error:
            errors.append(error)
    assert errors or faults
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
def test_past_measurements_in_any_spelling(tabled, header):
    read = tabled(f"History\n{header}\n25.03.2024;Süd 1;1.200,5;-95;n/a;210\n")
    assert read.of("row", "at", "sensor") == [(3, datetime(2024, 3, 25), "Süd 1")]
    assert read.of("unit", "qm_positive", "qm_negative") == [("mV", 1200.5, 95)]
    assert (read.of("nqn_positive", "nqn_negative"), read.doubted) == ([(None, 210)], [])


def test_past_measurements_of_three_phases_side_by_side(tabled):
    text = "Date,Unit,Qm+ A,Qm- A,Qm+ Phase B,Qm- Phase B,Qm+ C,Qm- C\n2024-03-25,G1,1,2,3,4,5,6\n"
    assert tabled(text, unit="mV").of("generator", "group", "unit", "qm_positive", "qm_negative") == [
        ("G1", "a", "mV", 1, 2),
        ("G1", "phase b", "mV", 3, 4),
        ("G1", "c", "mV", 5, 6),
    ]


def test_a_level_in_decibels_keeps_its_sign(tabled):
    read = tabled("date,unit,+Qm\n2024-03-25,dBm,-42\n")
    assert (read.of("unit", "qm_positive"), read.read.sources) == ([("dBm", -42)], [{}])


def test_a_cell_is_converted_to_the_unit_of_its_row(tabled):
    read = tabled("Date,Qm+,Qm-,Unit\n2024-03-25,100,0.2 V,mV\n2024-03-26,0.1,200 mV,V\n")
    assert read.of("unit", "qm_positive", "qm_negative") == [("mV", 100, 200), ("V", 0.1, 0.2)]


def test_a_workbook_has_true_dates_and_a_sheet_for_each_sensor(save):
    moment = datetime(2026, 4, 3, 9, 30)
    file = save.xlsx({name: [["Date", "+Qm (mV)"], [moment, 1.234]] for name in ("G1 A", "G1 B")})
    assert record(file).kind is Kind.PAST_MEASUREMENTS
    assert [
        (sheet.name, read_rows(each, ReadOptions()).frame["at", "qm_positive"].rows())
        for sheet, each in record(file).tables()
    ] == [("G1 A", [(moment, 1.234)]), ("G1 B", [(moment, 1.234)])]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25 14:30",
        "2024/3/25 14:30:00",
        "25.03.2024 14:30",
        "25.03.2024 14.30",
        "3/25/24 2:30 PM",
        "25-Mar-24 14:30",
        "March 25, 2024 2:30pm",
        "20240325T1430",
        "45376.604166667",
    ],
)
def test_common_date_spellings(dated, text):
    assert dated(text).of("at", "is_utc") == [(datetime(2024, 3, 25, 14, 30), False)]


@pytest.mark.parametrize("text", ["2024-03-25T12:30Z", "25 Mar 2024 14:30 GMT+2", "1711369800"])
def test_a_stated_zone_is_kept(dated, text):
    assert dated(text).of("at", "is_utc") == [(datetime(2024, 3, 25, 12, 30), True)]


@pytest.mark.parametrize(
    "text",
    ["March 2024", "14:30", "31/02/2024", "2024-25-03", "2024-03-25 14:30 CST", "12", "2024-03-25 14.5"],
)
def test_part_of_a_date_is_not_filled_in(dated, text):
    for read in dated(text), dated(text, "2024-03-25"):
        assert read.problems == [(2, "bad_date")]
        assert "Write a date" in read.read.problems["problem"][0]


@pytest.mark.parametrize("form", ["%m/%d/%y %I:%M %p", "%d-%b-%y %H:%M:%S", "%d.%m.%Y %H:%M"])
def test_noon_midnight_and_the_century(dated, form):
    moments = [datetime(1999, 3, 25, 0, 30), datetime(2024, 3, 25, 12, 30), datetime(2069, 4, 3, 23)]
    assert dated(*(f"{each:{form}}" for each in moments)).of("at") == moments


def test_the_date_order_comes_from_the_column_or_the_user_and_never_from_a_guess(dated):
    assert dated("03/04/2026", "05/06/2026").read.doubts == {"date_order"}
    told = dated("03/04/2026", date_order="day-first")
    assert (told.of("at"), told.read.doubts) == ([datetime(2026, 4, 3)], set())
    settled = dated("03/04/2026", "03/25/2026")
    assert (settled.of("at")[0], settled.read.doubts) == (datetime(2026, 3, 4), set())
    assert dated("25/03/2026", "03/25/2026", "03/04/2026").problems == [(4, "bad_date")]


def test_a_zone_that_a_heading_only_abbreviates_is_asked_about(tabled):
    assert tabled("Time (EST),Load (MW)\n2024-03-25 10:00,5\n").doubted == ["Time (EST)"]


@pytest.mark.parametrize(("row", "mark"), [('2024-03-25,"1,200"', "point"), ("2024-03-25;1.200", "comma")])
def test_an_unclear_decimal_mark_is_a_doubt(tabled, row, mark):
    text = f"Date{row[10]}Qm+\n{row}\n"
    assert (tabled(text).rows, tabled(text).read.doubts) == ([], {"decimal_mark"})
    assert tabled(text, decimal_mark=mark).of("qm_positive") == [1200]


@pytest.mark.parametrize("cell", ["<5", "high", "-9999", "#DIV/0!", "5 pC"])
def test_a_bad_figure_sets_only_its_row_apart(tabled, cell):
    read = tabled(f"Date,Qm+ (mV)\n2024-03-25,{cell}\n2024-03-26,7\n")
    assert (read.problems, read.of("qm_positive")) == ([(2, "bad_value")], [7])


@pytest.mark.parametrize("gap", ["Bad", "Comm Fail", "I/O Timeout", "n/d"])
def test_a_historian_s_word_for_a_gap_is_an_unknown_value(tabled, gap):
    read = tabled(f"Date,Qm+,Qm-,MW\n2024-03-25,{gap},3,{gap}\n2024-03-26,{gap},{gap},80\n")
    assert read.of("qm_positive", "qm_negative", "load_mw") == [(None, 3, None)]
    assert (read.problems, read.read.empty) == ([], 1)


@pytest.mark.parametrize("heading", ["Qm+ alarm limit (mV)", "Qm+ (%)", "Previous Qm+"])
def test_what_is_only_about_qm_is_no_measurement(tabled, heading):
    assert tabled(f"Date,Qm+ (mV),{heading}\n2024-03-25,1,200\n").of("qm_positive") == [1]


def test_a_dash_between_words_is_no_polarity(tabled):
    read = tabled("Date,Qm - Phase A (mV),Phase B - Qm,Phase C - Qm - (mV)\n2024-03-25,1,2,3\n")
    assert (read.doubted, read.roles[3]) == (["Qm - Phase A (mV)", "Phase B - Qm"], "qm_negative")


def test_each_plain_name_of_a_column_is_read_without_a_doubt():
    roles = {name: role for role, each in ROLES.items() for name in each.names.split() if "*" not in name}
    assert {name: (meaning(name).role, meaning(name).is_guess) for name in roles} == {
        name: (role, False) for name, role in roles.items()
    }


@pytest.mark.parametrize(
    ("heading", "role"),
    [
        ("PlantName", "plant"),
        ("TESTCONDITION", "operating_point"),
        ("GainRange (mV)", "range"),
        ("Line frequency (Hz)", "line_hz"),
        ("Qm method", "qm_method"),
        ("U (kV)", "voltage_kv"),
    ],
)
def test_a_heading_is_sure_and_names_no_sensor(heading, role):
    said = meaning(heading)
    assert (said.role, said.is_guess, said.group) == (role, False, "")


def test_a_last_name_is_no_load(tabled):
    assert tabled("Date,Qm+,Last name\n2024-03-25,1,Roy\n").of("comment") == ["Last name: Roy"]


def test_assets(tabled):
    text = "Station,Unit,Phase,Time zone,Frequency (Hz),Rated voltage (V)\nNord,#1,L2,europe/oslo,50,13800\n"
    read = tabled(text)
    assert read.table.kind is Kind.ASSETS
    assert read.of("row", "plant", "generator", "phase") == [(2, "Nord", "#1", "L2")]
    assert read.of("time_zone", "line_hz", "voltage_kv") == [("europe/oslo", 50, 13.8)]


def test_a_turbine_s_type_and_a_plant_s_location_are_not_a_sensor_s(tabled):
    of_units = tabled("Plant,Location,Unit,Type,Commissioned\nNord,Québec,G1,Francis,1988-03-01\n")
    assert (of_units.table.kind, of_units.roles) == (Kind.ASSETS, ["plant", None, "generator", None, None])
    of_sensors = tabled("Plant,Unit,Phase,Location,Type\nNord,G1,A,Line end,80 pF EMC\n")
    assert of_sensors.of("position", "sensor_kind") == [("Line end", "80 pF EMC")]


def test_an_outage_s_date_is_written_one_way(tabled):
    text = "Plant,Unit,Next outage\nNord,G1,03/04/2027\nNord,G2,Spring 2028\n"
    assert tabled(text).read.doubts == {"date_order"}
    assert tabled(text, date_order="month-first").of("next_outage") == ["2027-03-04", "Spring 2028"]


def test_off_line_results_keep_the_resistance_of_one_minute(tabled):
    header = "Date,Unit,Phase,IR 1 min (GΩ),IR 10 min (GΩ),PI,PDIV (kV),PDEV (V),Tip-up (%)"
    read = tabled(f"{header}\n2024-03-25,G1,A,2.4,7.2,3,4.6,3800,0.9\n")
    assert read.table.kind is Kind.OFFLINE_RESULTS
    assert read.of("resistance_mohm", "polarisation_index", "tip_up_percent") == [(2400, 3, 0.9)]
    assert read.of("inception_kv", "extinction_kv") == [(4.6, 3.8)]


def test_a_historian_s_units_are_converted_and_its_gaps_stay_unknown(tabled):
    header = "Date,Time (UTC),Breaker,Active power (kW),Stator temp (°F),H2 pressure (bar),Mvar"
    read = tabled(f"{header}\n2024-03-25,2:30 PM,Closed,82000,212,3,Bad\n")
    assert read.of("at", "is_utc", "online") == [(datetime(2024, 3, 25, 14, 30), True, True)]
    assert read.of("load_mw", "winding_temperature_c", "gas_pressure_kpa", "reactive_mvar") == [
        (82, 100, 300, None)
    ]


@pytest.mark.parametrize("column", ["Load (%)", "Load (GW)", "Gas pressure"])
def test_a_condition_in_an_unknown_unit_gives_no_value_and_is_left_to_a_person(tabled, column):
    read = tabled(f"time,{column}\n2024-03-25 10:00,80\n")
    assert not any(any(values) for values in read.of("load_mw", "gas_pressure_kpa"))
    assert read.table.kind is Kind.TABLE or read.doubted == [column]


def test_a_historian_s_generators_side_by_side(tabled):
    read = tabled("Timestamp,G1.MW,G2.MW,Humidity (%)\n2024-03-25 10:00,80,60,41\n")
    assert read.of("group", "load_mw", "humidity_percent") == [("g1", 80, 41), ("g2", 60, 41)]


def test_a_column_for_another_phase_or_generator_serves_no_row(tabled):
    read = tabled("Date,G1 Qm+ A,G1 Qm+ B,Range phase B,Range C,G2 MW\n2024-03-25,80,60,340,850,13\n")
    assert read.of("group", "full_scale", "load_mw") == [("g1 a", None, None), ("g1 b", 340, None)]


@pytest.mark.parametrize("pair", ["G1 MW,G2 MW", "G1 temp,G2 temp", "Stator temp,Temperature"])
def test_two_columns_that_would_give_a_row_one_value_are_asked_about(tabled, pair):
    assert tabled(f"Date,Unit,Qm+,{pair}\n2024-03-25,G2,5,80,60\n").doubted == pair.split(",")[1:]


def test_a_name_that_only_late_rows_have_is_read(tabled):
    rows = "2024-03-25,,1\n" * 300
    assert tabled(f"Date,Generator,Qm+\n{rows}").read.sources == [{}]
    late = tabled(f"Date,Generator,Qm+\n{rows}2024-03-26,G2,2\n")
    assert late.read.sources == [{"generator": "(empty)"}, {"generator": "G2"}]


@pytest.mark.parametrize(
    "text",
    [
        "When,Alpha,Beta\n2024-03-25,12,13\n2024-04-25,14,15\n",
        "Site:,North,Made by:,Ann\nWhen,Alpha,Beta\n2024-03-25,12,13\n2024-04-25,14,15\n",
        "Liste\nWann;K1;K2;K3;K4;K5\n25.03.2024;12;2;3;4;5\n25.04.2024;14;2;3;4;5\n",
    ],
)
def test_unknown_names_above_dates_are_left_to_a_person_to_map(tabled, text):
    proposed = tabled(text).table
    assert (record(table(text)).kind, proposed.kind) == (Kind.TABLE, Kind.TABLE)
    date, second, *others = proposed.columns
    mapped = Table(proposed.sheet, (date, replace(second, role="qm_positive", unit="mV"), *others))
    assert read_rows(mapped, ReadOptions()).frame["at", "unit", "qm_positive"].rows() == [
        (datetime(2024, 3, 25), "mV", 12),
        (datetime(2024, 4, 25), "mV", 14),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Stamp,x,y\n2024-03-25 10:00:00.001,10,3\n2024-03-25 10:00:00.021,12,3\n",
        "Date,x,y\n" + "2024-03-25,10,3\n" * 60,
        "Date,Generator,Load (MW),Phase (deg),Amplitude (mV)\n2024-03-25,G1,80,10,3\n",
        "Time," + ",".join(f"W{n}" for n in range(64)) + "\n2024-03-25 10:00" + ",0" * 64,
    ],
    ids=["fast clock", "one date", "named", "cycle table"],
)
def test_a_pattern_with_dates_is_no_table(text):
    assert (record(table(text)).kind, record(table(text)).tables()[0][1]) == (Kind.MEASUREMENT, None)


@pytest.mark.parametrize("form", ["utf-8", "utf-16", "xlsx"])
def test_a_long_table_s_kind_comes_from_its_start(save, form):
    rows = [["Date", "Qm+ (mV)", "Comment"], *[["2024-03-25", 1, "Tucuruí " * 20]] * 5000]
    file = save.xlsx({"PD": rows}) if form == "xlsx" else save.text(rows, encoding=form)
    [sheet] = cells.load(cells.first_rows(file), ReadOptions())
    assert 200 < len(sheet.body) < 3000
    assert record(file).kind is Kind.PAST_MEASUREMENTS


def test_a_manifest_ignores_a_column_that_is_only_like_a_known_one():
    [entry] = readers.read_manifest(table("file,phase,Load angle\na.csv,L2,12\n"))
    assert (entry.sensor_hint.phase, entry.conditions.load_mw) == ("B", None)


def test_a_manifest_s_unclear_date_refuses_it():
    with pytest.raises(AmbiguousError) as caught:
        readers.read_manifest(table("file,measured_at\na.csv,03/04/2026\n"))
    assert caught.value.option == "date_order"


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
    with pytest.raises(ReadError, match="file, sensor and measured_at"):
        readers.read_manifest(File("a.csv", TEMPLATES["pulse-list.csv"].data))
