"""Tables as utilities lay them out: languages, headers of several rows, blocks, totals and tags."""

import io
from datetime import datetime

import pytest
import xlsxwriter

from classifier.readers import File, Kind, Record, SensorHint
from classifier.readers.cells import sheet
from classifier.readers.parsing import places

MARCH, APRIL = datetime(2024, 3, 25), datetime(2024, 4, 25)
HEADERS = {
    "English": "Test date;Time;Station;Unit No.;Phase;Qm+ (mV);Qm- (mV);Load (kW);Stator temp (°C);Remarks",
    "French": "Date de mesure;Heure;Centrale;Groupe;Phase;Qm positif (mV);Qm négatif (mV);"
    "Puissance active (kW);Température stator (°C);Commentaires",
    "Spanish": "Fecha de medición;Hora;Central;Unidad;Fase;Qm positivo (mV);Qm negativo (mV);"
    "Potencia activa (kW);Temperatura del devanado (°C);Observaciones",
    "Portuguese": "Data do ensaio;Hora;Usina;Unidade geradora;Fase;Qm+ (mV);Qm- (mV);"
    "Potência ativa (kW);Temp. enrolamento (°C);Observações",
    "German": "Datum;Uhrzeit;Kraftwerk;Maschine;Strang;Qm+ [mV];Qm- [mV];"
    "Wirkleistung [kW];Wicklungstemperatur [°C];Bemerkung",
}


@pytest.fixture(params=[1, 2, 1000])
def in_parts(request, monkeypatch):
    monkeypatch.setattr(sheet, "PART_ROWS", request.param)


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_five_languages_with_decimal_commas_and_a_time_of_day(tabled, header):
    text = f"PD\n\n{header}\n25.03.2024;10h30;Süd;G1;U;1.200,5;95,25;82.000;74,5;ok\n"
    read = tabled(File("a.csv", text.encode("cp1252")))
    assert read.of("at", "plant", "generator", "phase") == [(datetime(2024, 3, 25, 10, 30), "Süd", "G1", "U")]
    assert read.of("qm_positive", "qm_negative", "load_mw") == [(1200.5, 95.25, 82)]
    assert (read.of("winding_temperature_c", "comment"), read.doubted) == ([(74.5, "ok")], [])


@pytest.mark.parametrize(
    "header",
    [
        ",Phase A,,Phase B,,\nDate,Qm+,Qm-,Qm+,Qm-,Load\n,mV,mV,mV,mV,MW",
        "Date,Phase A,,Phase B,,Load (MW)\n,Qm+ (mV),Qm- (mV),Qm+ (mV),Qm- (mV),",
        "Date,Phase A,,Phase B,,Load\ndd/mm/yyyy,Qm+,Qm-,Qm+,Qm-,\n,mV,mV,mV,mV,MW",
        "Date,Qm (mV) phase A,,Qm (mV) phase B,,Load (MW)\n,+,-,+,-,",
    ],
)
def test_a_name_spans_the_blank_cells_after_it(tabled, header):
    read = tabled(f"PD history,,,,,\n{header}\n25/03/2024,1,2,3,4,80\n")
    assert read.of("group", "at", "unit", "qm_positive", "qm_negative", "load_mw") == [
        ("phase a", MARCH, "mV", 1, 2, 80),
        ("phase b", MARCH, "mV", 3, 4, 80),
    ]
    assert (read.doubted, read.problems, read.table.sheet.layout.titles) == ([], [], [["PD history"]])


@pytest.mark.parametrize("names", ["ABC", "UVW", "RST", "123"])
def test_phases_under_each_figure(tabled, names):
    below = ",".join(names * 2)
    read = tabled(f"Date,Unit,Qm+ (mV),,,Qm- (mV),,\n,,{below}\n2024-03-25,G1,1,2,3,4,5,6\n")
    assert read.of("group", "qm_positive", "qm_negative") == [
        *zip(names.lower(), [1, 2, 3], [4, 5, 6], strict=True)
    ]


def test_names_that_are_not_at_the_left_of_their_columns_are_not_spread(tabled):
    read = tabled(",,Phase A,,,Phase B,\nDate,Qm+,Qm-,NQN+,Qm+,Qm-,NQN+\n2024-03-25,1,2,3,4,5,6\n")
    assert read.doubted == ["Qm+", "Qm-", "NQN+"]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_report_with_three_rows_of_merged_headings(tabled, convert, suffix):
    with xlsxwriter.Workbook(stored := io.BytesIO(), {"default_date_format": "dd/mm/yyyy"}) as book:
        page = book.add_worksheet()
        merged = {
            "B1:J1": "Centrale : Rivière Noire",
            "B3:B5": "Date",
            "C3:F3": "Groupe 1",
            "G3:J3": "Groupe 2",
        }
        merged |= {"C4:D4": "Phase A", "E4:F4": "Phase B", "G4:H4": "Phase A", "I4:J4": "Phase B"}
        for cells, text in (merged | {"B9:J9": "Mesures faites à chaud"}).items():
            page.merge_range(cells, text)
        page.write_row("C5", ["Qm+ (mV)", "Qm- (mV)"] * 4)
        page.write_row("B6", [MARCH, 1.5, 2, 3, 4, 5, 6, 7, 8])
        page.write_row("B7", ["Moyenne", 1.5, 2, 3, 4, 5, 6, 7, 8])
    read = tabled(convert(File("a.xlsx", stored.getvalue()), suffix))
    assert read.of("group", "at", "qm_positive", "qm_negative") == [
        ("groupe 1 phase a", MARCH, 1.5, 2),
        ("groupe 1 phase b", MARCH, 3, 4),
        ("groupe 2 phase a", MARCH, 5, 6),
        ("groupe 2 phase b", MARCH, 7, 8),
    ]
    assert (read.doubted, read.problems) == ([], [(7, "summary")])
    assert places.stated_in(read.table.sheet.layout.titles) == SensorHint("Rivière Noire")


def test_tables_side_by_side_keep_their_own_dates(tabled):
    read = tabled("Phase A,,,Phase B,\nDate,Qm+,,Date,Qm+\n2024-03-25,1,,2024-04-25,3\n,,,2024-04-26,4\n")
    assert read.of("group", "at", "qm_positive") == [
        ("phase a", MARCH, 1),
        ("phase b", APRIL, 3),
        ("phase b", datetime(2024, 4, 26), 4),
    ]


def test_one_generator_s_values_at_two_times_are_not_joined(tabled):
    rows = "2024-03-25 10:00,80,2024-03-25 10:00,70\n2024-03-25 11:00,81,2024-03-25 15:00,71\n"
    read = tabled(f"Timestamp,G1 MW,Timestamp,G1 temp\n{rows}")
    assert (read.of("load_mw", "winding_temperature_c"), read.problems) == ([(80, 70)], [(3, "bad_date")])


def test_dates_and_names_written_once_fill_their_block_but_no_total(tabled, in_parts):
    rows = "2024-03-25,G1,A,1\n,,B,2\n,,C,3\n2024-04-25,G2,A,4\n,,B,5\n,,,15\n,,Max,5\nTotal,,,15\nBy Ann\n"
    read = tabled(f"Date,Unit,Phase,Qm+\n{rows}")
    assert read.of("at", "generator", "phase", "qm_positive") == [
        (MARCH, "G1", "A", 1),
        (MARCH, "G1", "B", 2),
        (MARCH, "G1", "C", 3),
        (APRIL, "G2", "A", 4),
        (APRIL, "G2", "B", 5),
    ]
    assert read.problems == [(7, "bad_date"), (8, "summary"), (9, "summary")]


def test_a_block_ends_with_the_one_around_it(tabled, in_parts):
    rows = "2024-03-25,10:00,North,G1,A,1\n,,,,B,2\n2024-04-25,,South,,A,3\n,,,,B,4\nn/a,,,,C,5\n"
    read = tabled(f"Date,Time,Plant,Unit,Phase,Qm+\n{rows}")
    assert read.of("at", "plant", "generator") == [
        *[(datetime(2024, 3, 25, 10), "North", "G1")] * 2,
        *[(APRIL, "South", "(empty)")] * 2,
    ]
    assert read.problems == [(6, "bad_date")]


@pytest.mark.parametrize("caption", ["Unit 2", "Unit:,2", "Unit: 2"])
def test_a_caption_names_the_rows_below_it_and_outlasts_a_note(tabled, in_parts, caption):
    rows = f"2024-03-25,1,1\n\n{caption}\nDate,Qm+,Qm-\n2024-03-25,2,2\nRewedged\n2024-04-25,3,3\n"
    read = tabled(f"Unit 1\nDate,Qm+,Qm-\n{rows}")
    generators = [places.sensor_hint(text or "").generator for text in read.of("caption")]
    assert (generators, read.of("qm_positive"), read.problems) == ([None, "Unit 2", "Unit 2"], [1, 2, 3], [])


def test_rows_under_a_header_in_another_order_are_set_apart(tabled, in_parts):
    read = tabled("Date,Qm+,Qm-\n2024-03-25,1,2\nDate,Qm-,Qm+\n2024-04-25,3,4\n")
    assert (read.of("qm_positive"), read.problems) == ([1], [(4, "bad_row")])


def test_a_row_for_each_time_and_tag(tabled, in_parts):
    rows = [
        "2024-03-25 00:00,LL.U1.MW,80,Good",
        "2024-04-25 00:00,LL.U1.MW,0,Bad",
        "2024-03-25 00:00,LL.U2.MW,60,Good",
        "2024-04-25 00:00,LL.U2.MW,9000,Good",
        "2024-04-25 00:00,LL.U1.STATOR.TEMP,71,Good",
        "2024-03-25 00:00,LL.U1.STATOR.TEMP,70,Good",
        "2024-03-25 00:00,LL.U1.MW,79,Good",
    ]
    file = File("a.csv", "\n".join(["Timestamp,Tag,Value,Quality", *rows]).encode())
    read = tabled(file)
    assert Record(file.name, (file,)).kind is Kind.CONDITIONS
    assert set(read.of("group", "at", "load_mw", "winding_temperature_c")) == {
        ("ll u1", MARCH, 80, 70),
        ("ll u1", MARCH, 79, None),
        ("ll u1", APRIL, None, 71),
        ("ll u2", MARCH, 60, None),
    }
    assert read.problems == [(3, "bad_value")]


def test_a_tag_s_unit_may_have_a_column(tabled):
    rows = (
        "25/03/2024;G1;Puissance;82000;kW\n25/03/2024;G1;Température;212;°F\n25/03/2024;G2;Puissance;500;kW\n"
    )
    read = tabled(f"Date;Groupe;Paramètre;Valeur;Unité\n{rows}")
    assert read.of("generator", "load_mw", "winding_temperature_c") == [("G1", 82, 100), ("G2", 0.5, None)]


def test_a_value_of_unclear_quality_is_set_apart(tabled):
    read = tabled("Timestamp,Tag,Value,Quality\n45376,G1.MW,80,192\n45377,G1.MW,81,0\n")
    assert (read.of("at", "load_mw"), read.problems) == ([(MARCH, 80)], [(3, "bad_value")])


def test_a_first_row_without_a_number_is_no_header(tabled):
    read = tabled("Timestamp,Tag,Value\n2024-03-25,LL.U1.MW,n/a\n2024-04-25,LL.U1.MW,81\n")
    assert (read.of("at", "load_mw"), read.read.empty) == ([(APRIL, 81)], 1)


def test_a_total_is_no_plant(tabled):
    read = tabled("Plant,Unit,MVA\nNorth,G1,90\nTotal,,90\n")
    assert (read.of("plant"), read.problems) == (["North"], [(3, "summary")])


def test_a_wider_table_below_does_not_hide_the_first(tabled):
    read = tabled("Date,Qm+\n2024-03-25,1\nUnit 2\nDate,Phase,Qm+\n2024-03-25,A,2\n")
    assert (read.of("qm_positive"), read.problems) == ([1], [(5, "bad_row")])


@pytest.mark.parametrize("row", ["North Station,Unit 1,Phase A,Coupler 1", "K,G1,C,V"])
def test_a_row_of_names_is_no_header(tabled, row):
    read = tabled(f"Site,Gen,Phase,Device\n{row}\n")
    assert read.of("plant", "generator", "phase") == [tuple(row.split(",")[:3])]


def test_a_temperature_under_ambient_is_not_the_winding_s(tabled):
    read = tabled(",,Ambient,Stator\nDate,Qm+,Temp (°C),RTD (°C)\n2024-03-25,1,20,70\n")
    assert (read.of("winding_temperature_c"), read.doubted) == ([70], [])


def test_a_time_of_day_may_carry_a_spreadsheet_s_day_zero(tabled):
    read = tabled("Date,Time,Qm+\n2024-03-25 00:00:00,1899-12-30 10:30:00,1\n")
    assert read.of("at") == [datetime(2024, 3, 25, 10, 30)]
