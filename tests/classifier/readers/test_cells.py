"""Sheets of cells from text and from each kind of workbook."""

import io
import tracemalloc
from datetime import datetime

import pytest
import xlsxwriter

from classifier.readers import File, ReadError, ReadOptions, cells, read
from classifier.readers.cells import extent, sheet

ROWS = [["date", "load_MW", "remark"], *([f"2024-03-{day:02}", day, "Tucuruí"] for day in range(1, 11))]


def load(file):
    return cells.load(file, ReadOptions())


def rows_of(loaded):
    return [row for part in loaded.parts() for row in part.body.fill_null("").rows()]


def workbook(fill):
    with xlsxwriter.Workbook(stored := io.BytesIO(), {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        fill(book)
    return File("a.xlsx", stored.getvalue())


@pytest.mark.parametrize("length", [1, 2, 3, 50])
@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "xlsx"])
def test_parts_hold_every_row_once_with_its_number(save, monkeypatch, form, length):
    monkeypatch.setattr(sheet, "PART_ROWS", length)
    rows = [["Log"], *ROWS[:4], [], [], [], *ROWS[4:], ["2024-03-11", 11, "", "stray"]]
    [loaded] = load(save.xlsx({"Log": rows}) if form == "xlsx" else save.text(rows, encoding=form))
    numbers = [3, 4, 5, *range(9, 16)]
    expected = [(row[0], str(row[1]), row[2], "", n) for row, n in zip(ROWS[1:], numbers, strict=True)]
    assert rows_of(loaded) == rows_of(loaded) == [*expected, ("2024-03-11", "11", "", "stray", 16)]
    assert all(0 < len(part.body) <= length for part in loaded.parts())
    assert loaded.head[0][:3] == ["2024-03-01", "1", "Tucuruí"]


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_line_end_within_quotes_ends_no_row(monkeypatch, length):
    monkeypatch.setattr(sheet, "PART_ROWS", length)
    text = '\ufeff"date","load\n(MW)",remark\r\n' + '2024-03-01,1,"a\n""b""\nc"\r\n' * 3
    [loaded] = load(File("a.csv", text.encode()))
    assert rows_of(loaded) == [("2024-03-01", "1", 'a\n"b"\nc', "", number) for number in (2, 3, 4)]
    assert (len(loaded.head), loaded.layout.headings[1].unit) == (3, "MW")


def test_loading_long_text_makes_no_copy_of_it():
    file = File("a.csv", b"date,load_MW,plant\n" + "2024-03-01,1,Tucuruí\n".encode() * 1_000_000)
    tracemalloc.start()
    load(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(file.data) / 10


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_fills_merged_cells_and_marks_hidden_sheets(convert, suffix):
    def fill(book):
        log = book.add_worksheet("Log & more")
        log.merge_range("B2:D2", "Report")
        log.write_row("B3", ["generator", "date", "load_MW"])
        log.merge_range("B4:B5", "G1")
        log.write_column("C4", [datetime(2024, 3, day, 10, 30) for day in (1, 2, 3)])
        log.write_column("D4", [1.5, 2, 3])
        old = book.add_worksheet("Old")
        old.write("A1", 1)
        old.hide()

    log, old = load(convert(workbook(fill), suffix))
    assert (log.hidden, old.hidden, log.layout.titles[-1]) == (False, True, ["Report"] * 3)
    assert rows_of(log) == [
        ("G1", "2024-03-01 10:30:00", "1.5", "", 4),
        ("G1", "2024-03-02 10:30:00", "2", "", 5),
        ("", "2024-03-03 10:30:00", "3", "", 6),
    ]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_pattern_is_read_under_merged_titles_and_not_from_a_hidden_sheet(convert, suffix):
    def fill(book):
        for name in ("New", "Old"):
            page = book.add_worksheet(name)
            page.merge_range("A1:D1", "Duration: 10 s")
            page.merge_range("A2:B2", "Phase A")
            page.merge_range("C2:D2", "Phase B")
            page.write_row("A3", ["phase_deg", "mV"] * 2)
            page.write_row("A4", [10, 5, 20, 7])
        page.hide()

    recordings = read([convert(workbook(fill), suffix)])
    assert [(each.channel, each.pattern.duration_s) for each in recordings] == [
        ("Phase A", 10),
        ("Phase B", 10),
    ]
    assert '"Old" is hidden' in recordings[0].notes[0]


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_one_far_cell_is_refused_in_any_workbook(save, convert, monkeypatch, suffix):
    file = convert(save.xlsx({"PD": [["phase_deg", "mV"], *[[]] * 3000, [None] * 200 + [1]]}), suffix)
    monkeypatch.setattr(extent.limits, "WORKBOOK_CELLS", 500_000)
    with pytest.raises(ReadError, match=r"603,402.*Delete stray cells"):
        read([file])
    with pytest.raises(ReadError, match="damaged"):
        read([File(file.name, file.data[:-600])])
