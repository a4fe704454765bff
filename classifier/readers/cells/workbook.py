"""Workbooks: .xlsx, .xlsm, .xlsb, .xls and .ods."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any
from zipfile import ZipFile

import polars as pl
from defusedxml.ElementTree import iterparse
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from classifier.readers import archives, limits
from classifier.readers.cells import extent
from classifier.readers.cells.layout import Layout
from classifier.readers.cells.numbers import decimal_mark
from classifier.readers.cells.sheet import PART_ROWS, LayoutFinder, Sheet
from classifier.readers.options import ReadOptions

Merge = tuple[tuple[int, int], tuple[int, int]]  # The row and column of its first cell, and of its last.
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_HEAD_BYTES = 250_000
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def load(data: bytes, options: ReadOptions, find: LayoutFinder, head_rows: int) -> list[Sheet]:
    extent.check(data)
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        listed = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        limits.check_channels(len(listed))
        try:
            sheets = [book.get_sheet_by_name(each.name, load_merged_cells=True) for each in listed]
            merges = {sheet.name: sheet.merged_cell_ranges for sheet in sheets}
        except MergedCellsNotSupported:
            sheets = [book.get_sheet_by_name(each.name, load_merged_cells=False) for each in listed]
            merges = _ods_merges(data)
    return [
        _sheet(
            _Rows(sheet, merges[sheet.name]),
            each.visible != SheetVisibleEnum.Visible,
            options,
            find,
            head_rows,
        )
        for each, sheet in zip(listed, sheets, strict=True)
        if sheet.start
    ]


def shortened(data: bytes) -> bytes:
    """Cut the long sheets of an .xlsx, since calamine reads a sheet whole. Their merged cells are lost."""
    archive = archives.open_zip(data, limits.WORKBOOK_UNPACKED_BYTES)
    entries = archive.infolist()
    long = [each for each in entries if _SHEET.fullmatch(each.filename) and each.file_size > _HEAD_BYTES]
    if not long:
        return data
    with ZipFile(stored := io.BytesIO(), "w") as short:
        for entry in {each.filename: each for each in entries}.values():
            xml = archives.extract(archive, entry, _HEAD_BYTES if entry in long else None)
            if entry in long:
                rows, found, _ = xml.partition(b"</sheetData>")[0].rpartition(b"</row>")
                xml = rows + b"</row></sheetData></worksheet>" if found else archives.extract(archive, entry)
            short.writestr(entry.filename, xml)
    return stored.getvalue()


def _ods_merges(data: bytes) -> dict[str, list[Merge]]:
    """Find each sheet's merged cells, which calamine does not report for this format."""
    archive = archives.open_zip(data, limits.WORKBOOK_UNPACKED_BYTES)
    xml = archives.extract(archive, archive.getinfo("content.xml"))
    merges: dict[str, list[Merge]] = defaultdict(list)
    found: list[Merge] = []
    row = column = 0
    for _, element in iterparse(io.BytesIO(xml)) if b"-spanned" in xml else ():
        tag = element.tag.removeprefix(_ODS)
        if tag in ("table-cell", "covered-table-cell"):
            height, width = _number(element, "rows-spanned"), _number(element, "columns-spanned")
            if height * width > 1:
                found.append(((row, column), (row + height - 1, column + width - 1)))
            column += _number(element, "columns-repeated")
        elif tag == "table-row":
            row, column = row + _number(element, "rows-repeated"), 0
        elif tag == "table":
            merges[element.get(f"{_ODS}name")], found, row = found, [], 0
        element.clear()
    return merges


def _number(element: Any, name: str) -> int:
    return int(element.get(f"{_ODS}number-{name}", 1))


@dataclass(frozen=True)
class _Rows:
    """A sheet's rows from its first filled column on, with a merged cell's value in each of its cells."""

    sheet: CalamineSheet
    merges: list[Merge]

    def __iter__(self) -> Iterator[list[Any]]:
        starting, spans = self._spans_by_first_row(), list[tuple[int, int, list[Any]]]()
        rows: Iterator[list[Any]] = self.sheet.iter_rows(preserve_errors=True)
        for number, row in enumerate(rows):
            spans = [span for span in spans if span[0] >= number]
            spans += [(last, left, [row[left]] * width) for last, left, width in starting.get(number, ())]
            for _, left, values in spans:
                row[left : left + len(values)] = values
            yield row

    def _spans_by_first_row(self) -> dict[int, list[tuple[int, int, int]]]:
        """Return each merge's last row, first column and width, within the filled columns."""
        (_, first), (bottom, last) = self.sheet.start or (0, 0), self.sheet.end or (0, 0)
        spans, cells = defaultdict(list), 0
        for (top, left), (last_row, right) in self.merges:
            if first <= left <= (right := min(right, last)):
                spans[top].append((last_row, left - first, right - left + 1))
                cells += max(min(last_row, bottom) - top + 1, 0) * (right - left + 1)
        limits.check(cells, limits.WORKBOOK_CELLS, "merged cells", "Unmerge them, or save it as CSV.")
        return spans


def _sheet(rows: _Rows, hidden: bool, options: ReadOptions, find: LayoutFinder, head_rows: int) -> Sheet:
    first_rows = list(islice(rows, head_rows))
    typed = [cell.strip() for cell in chain.from_iterable(first_rows) if isinstance(cell, str)]
    mark = decimal_mark(typed, "", options)
    head = [[_text(cell, mark) for cell in row] for row in first_rows]
    layout = find(head)

    def pieces(length: int) -> Iterator[pl.DataFrame]:
        remaining = islice(rows, layout.start, None)
        while len(frame := _frame(islice(remaining, length), layout, mark)):
            yield frame

    def whole() -> pl.DataFrame:
        return pl.concat([_frame([], layout, mark), *pieces(PART_ROWS)], rechunk=True)

    return Sheet(
        rows.sheet.name, layout, "\t", mark or ".", whole, pieces, head[layout.start :], hidden=hidden
    )


def _frame(rows: Iterable[list[Any]], layout: Layout, mark: str | None) -> pl.DataFrame:
    """Return the table's columns as text, and a spare one with the first value that lies beyond them."""
    width, texts = layout.width, []
    for row in rows:
        surplus = next((cell for cell in row[width:] if cell != "" and str(cell).strip()), "")
        texts.append([_text(cell, mark) for cell in (*row[:width], surplus)])
    return pl.DataFrame(texts, {f"column {i}": pl.String for i in range(width + 1)}, orient="row")


def _text(cell: Any, mark: str | None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark or ".")
    if isinstance(cell, str):
        # Where the mark is unclear, true numbers are still clear, and a cell such as 1,234 stays an error.
        return cell if mark else re.sub(r"^(\d+,\d{3})$", r"\1 (text)", cell)
    return str(getattr(cell, "value", cell))  # An error cell has a value, such as #DIV/0!.
