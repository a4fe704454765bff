"""No value is stored at a wrong time or place: zones, date orders, half days, and tables side by side."""

from datetime import datetime

import pytest

from classifier import readers
from classifier.readers import File, Kind, ReadOptions, names
from classifier.readers.cells import sheet
from classifier.readers.parsing import places

TABLE = "Date,Qm+ (mV),Qm- (mV)\n2020-06-13 10:00,70,71\n"
PULSES = "phase_deg,amplitude_mV\n45,80\n225,90\n"


def times(read):
    return [f"{each:%Y-%m-%d %H:%M}" for each in read.of("at")]


def column_of(*days):
    return "Date,Qm+ (mV)\n" + "".join(f"{day},70\n" for day in days)


@pytest.mark.parametrize(
    ("title", "clock"),
    [
        ("Time zone: UTC", "10:00"),
        ("Plant:,North,Time zone:,GMT", "10:00"),
        ("Time zone,UTC", "10:00"),
        ("PD log. All times UTC", "10:00"),
        ("Fuseau horaire : UTC+1", "09:00"),
        ("Toutes les heures sont en temps universel", "10:00"),
        ("Todas las horas en UTC-6", "16:00"),
        ("Fuso horário: GMT-03:00", "13:00"),
        ("Alle Zeiten in UTC", "10:00"),
        ("Zeitzone: +09:30", "00:30"),
    ],
)
def test_a_title_gives_the_zone_of_a_table_and_of_a_pulse_list(tabled, title, clock):
    read = tabled(f"{title}\n{TABLE}")
    assert (times(read), read.of("is_utc"), read.doubted) == ([f"2020-06-13 {clock}"], [True], [])
    [recording] = readers.read([File("a.csv", f"{title}\nDate: 2020-06-13 10:00\n{PULSES}".encode())])
    assert recording.measured_at == datetime.fromisoformat(f"2020-06-13 {clock}Z")


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        ("Date (UTC): 2020-06-13 10:00", "2020-06-13 10:00Z"),
        ("Date: 2020-06-13\nTime (UTC+1): 10:00", "2020-06-13 09:00Z"),
        ("Time zone: Europe/Paris\nDate: 2020-06-13 10:00", "2020-06-13 08:00Z"),
        ("Time zone: CST\nDate: 2020-06-13 10:00", None),
        ("Date: 21-04-05 10:00", None),
    ],
)
def test_a_pulse_list_has_its_true_time_or_none(titles, expected):
    [recording] = readers.read([File("a.csv", f"{titles}\n{PULSES}".encode())])
    assert recording.measured_at == (expected and datetime.fromisoformat(expected))


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("Date", "Date/Time (AEST)"),
        TABLE.replace("Date", "Timestamp ACDT"),
        TABLE.replace("Date", "Date (Europe/Paris)"),
        "Date,Time (NPT),Qm+ (mV)\n2020-06-13,10:00,70\n",
        f"All times AEST\n{TABLE}",
        f"Time zone: (UTC+01:00) Berlin\n{TABLE}",
        f"Times are not UTC\n{TABLE}",
        f"Exported 2021-01-01 08:00 UTC\n{TABLE}",
        f"{TABLE}\nAll times UTC\n",
    ],
)
def test_an_unsure_zone_is_a_doubt_on_the_date(tabled, text):
    date, *others = tabled(text).table.columns
    assert (date.role, date.unit, any(each.doubt for each in others)) == ("date", None, False)
    assert "Choose its offset" in date.doubt


@pytest.mark.parametrize("title", ["CENTRALE EST", "Time zone: local", "DATE ET HEURE DES ESSAIS"])
def test_other_titles_leave_the_time_local(tabled, title):
    read = tabled(f"{title}\n{TABLE}")
    assert (read.of("is_utc"), read.doubted) == ([False], [])


@pytest.mark.parametrize("heading", ["AM/PM", ""])
def test_a_column_of_am_and_pm_is_applied(tabled, heading):
    clocks = ["02:00,PM", "12:10,a.m.", "12:20,pm", "9:00,AM", "14:30,PM", "14:00,AM", "03:00,"]
    read = tabled(f"Date,Time,{heading},Qm+ (mV)\n" + "".join(f"2020-06-18,{each},7\n" for each in clocks))
    assert [each[11:] for each in times(read)] == ["14:00", "00:10", "12:20", "09:00", "14:30"]
    assert (read.problems, read.doubted) == ([(7, "bad_date"), (8, "bad_date")], [])


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("2019-03-23_1000_UTC.csv", "2019-03-23 10:00Z"),
        ("UTC-2019-03-23_1000.csv", "2019-03-23 10:00Z"),
        ("2019-03-23 10h30 GMT+2.csv", "2019-03-23 08:30Z"),
        ("2019-03-23/1000_UTC.csv", "2019-03-23 10:00Z"),
        ("20190323T1000+0000.csv", "2019-03-23 10:00Z"),
        ("20190323T100000-0500.csv", "2019-03-23 15:00Z"),
        ("2019-03-23_0900-1000.csv", "2019-03-23 09:00"),
        ("2019-03-23/2019-03-23_1000_AEST.csv", None),
        ("2019-03-23_0850mV.csv", "2019-03-23"),
        ("2019-03-23_1200 rpm.csv", "2019-03-23"),
        ("2019-03-23/13.20kV.csv", "2019-03-23"),
        ("2019-03-23_1015_V.csv", "2019-03-23 10:15"),
        ("2019-03-23 10h.csv", "2019-03-23 10:00"),
        ("2019-03-23/9h.csv", "2019-03-23 09:00"),
    ],
)
def test_a_name_gives_its_zone_and_takes_no_quantity_for_a_time(path, expected):
    assert names.measured_in(path, ReadOptions()) == (expected and datetime.fromisoformat(expected))


def test_a_year_of_two_figures_is_asked_about(tabled):
    text = column_of("21-04-05", "19-06-07 10:00")
    assert (tabled(text).read.doubts, tabled(text).read.unclear_date) == ({"date_order"}, "21-04-05")
    assert times(tabled(text, date_order="year-first")) == ["2021-04-05 00:00", "2019-06-07 10:00"]
    assert times(tabled(text, date_order="day-first")) == ["2005-04-21 00:00", "2007-06-19 10:00"]
    assert tabled(text, date_order="month-first").problems == [(2, "bad_date"), (3, "bad_date")]


@pytest.mark.parametrize(("other", "expected"), [("98-12-30", "2021-04-05"), ("30-12-98", "2005-04-21")])
def test_a_year_that_is_no_day_settles_its_column(tabled, other, expected):
    read = tabled(column_of("21-04-05", other))
    assert (times(read), read.read.doubts) == ([f"{expected} 00:00", "1998-12-30 00:00"], set())


@pytest.mark.parametrize("order", [None, "day-first", "year-first"])
def test_a_column_with_both_orders_sets_its_unclear_dates_apart(tabled, order):
    read = tabled(column_of("13/01/2021", "01/14/2021", "02/03/2021"), date_order=order)
    assert (times(read), read.problems) == (["2021-01-13 00:00", "2021-01-14 00:00"], [(4, "bad_date")])


@pytest.mark.parametrize(
    "text", [column_of("31.12.2020 24:00"), "Date,Time,Qm+ (mV)\n2020-12-31,24:00:00,70\n"]
)
def test_the_end_of_a_day_is_the_next_midnight(tabled, text):
    assert times(tabled(text)) == ["2021-01-01 00:00"]


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ("Data,Fase,G1 Qm+,,Data,Fase,G2 Qm+\n2018-05-02,A,1,,2018-05-09,B,2", "B"),
        ("Fase,Data,G1 Qm+,Fase,Data,G2 Qm+\nA,2018-05-02,1,B,2018-05-09,2", "B"),
        ("Data,G1 Qm+,Fase,G2 Qm+,Fase\n2018-05-02,1,A,2,B", "B"),
        ("Data,Fase,G1 Qm+,,Data,G2 Qm+\n2018-05-02,A,1,,2018-05-09,2", None),
    ],
)
def test_tables_side_by_side_use_their_own_names(tabled, text, second):
    read = tabled(text)
    assert (read.of("group", "phase", "qm_positive"), read.doubted) == (
        [("g1", "A", 1), ("g2", second, 2)],
        [],
    )


def test_a_second_phase_of_the_same_values_is_asked_about(tabled):
    assert tabled("Date,Phase,Qm+,Fase,Qm-\n2018-05-02,A,1,B,2\n").doubted == ["Fase"]


@pytest.mark.parametrize("letters", ["UVW", "ABC", "RST"])
@pytest.mark.parametrize(("after", "unit"), [("", "raw"), (" [mV]", "mV")])
def test_a_phase_in_brackets_is_no_unit(tabled, letters, after, unit):
    read = tabled("Date," + ",".join(f"Qm+ ({each}){after}" for each in letters) + "\n2018-09-05,1,2,3\n")
    assert read.of("group", "unit") == [(each.lower(), unit) for each in letters]


@pytest.mark.parametrize("gap", [",", ",,"])
def test_names_in_pairs_above_the_header_are_a_title(tabled, gap):
    read = tabled(gap.join(["Plant,El Cajón", "Generator,U2", "Phase,B"]) + f"\n{TABLE}")
    stated = places.stated_in(read.table.sheet.layout.titles)
    assert (read.table.kind, read.of("qm_positive", "group")) == (Kind.PAST_MEASUREMENTS, [(70, None)])
    assert (stated.plant, stated.generator, stated.phase) == ("El Cajón", "U2", "B")


@pytest.mark.parametrize("word", ["n.d.", "s.o.", "k.A.", "s/d", "N.A.", "sin datos"])
def test_words_for_no_value(tabled, word):
    read = tabled(TABLE.replace("71", word))
    assert (read.of("qm_positive", "qm_negative"), read.problems) == ([(70, None)], [])


@pytest.mark.parametrize("part_rows", [1, 1000])
def test_only_the_lines_below_the_last_row_are_notes(tabled, monkeypatch, part_rows):
    monkeypatch.setattr(sheet, "PART_ROWS", part_rows)
    read = tabled(f"{TABLE}Rewound\n2020-07-01,5,6\n\nPlant: North\nGenerator:,GT2\n")
    assert read.read.notes == ["Plant: North", "Generator: GT2"]
