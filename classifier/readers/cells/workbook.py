"""Excel workbooks (.xlsx and .xlsm)."""

import io
import re
from functools import partial
from itertools import chain
from typing import Any

import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum

from classifier.readers import archives, limits
from classifier.readers.cells.layout import HEAD_ROWS, find_layout
from classifier.readers.cells.numbers import decimal_mark
from classifier.readers.cells.sheet import Sheet
from classifier.readers.options import ReadOptions

_FILLED_CELL = r"""\sr\s*=\s*["'][A-Za-z]+[0-9]+["'][^>/]*>"""
_ANY_FILLED_CELL = r"[<:]c(\s[^>/]*)?>"


def load(data: bytes, options: ReadOptions) -> list[Sheet]:
    _check_extent(data)
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        limits.check_channels(len(names))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
        rows = {
            name: sheet.to_python(skip_empty_area=False, preserve_errors=True)
            for name, sheet in sheets.items()
        }
    return [
        _sheet(name, rows[name], (sheets[name].start or (0, 0))[1], options) for name in names if rows[name]
    ]


def _check_extent(data: bytes) -> None:
    """Calamine allocates the rectangle around a sheet's cells, so one far cell could exhaust the memory."""
    archive = archives.open_zip(data, limits.WORKBOOK_UNPACKED_BYTES)
    cells = 0
    for entry in archive.infolist():
        xml = archives.extract(archive, entry)
        if b"sheetData" in xml:
            cells += _extent(pl.Series([xml.decode("latin-1")]))
    cure = "Delete stray cells far from the table, or save it as CSV."
    limits.check(cells, limits.WORKBOOK_CELLS, "cells in the workbook", cure)


def _extent(xml: pl.Series) -> int:
    """A cell need not give its address. It then follows the one before it."""
    tags = xml.str.extract_all(_FILLED_CELL).explode().drop_nulls()
    height = tags.str.extract("([0-9]+)").cast(pl.Float64).to_numpy().max(initial=0)
    width = max(map(_column_number, tags.str.extract("([A-Za-z]+)[0-9]").unique()), default=0)
    if xml.str.count_matches(_ANY_FILLED_CELL)[0] > len(tags):
        rows = xml.str.split("row>").explode()
        numbered = (
            rows.str.extract(r"""row\s(?:[^>]*\s)?r\s*=\s*["']([0-9]+)""").cast(pl.Float64).fill_null(0)
        )
        height = max(height, numbered.to_numpy().max()) + len(rows)
        width += rows.str.count_matches(r"[<:]c[\s/>]").to_numpy().max()
    return int(height) * int(width)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters[:8].upper()[::-1]))


def _sheet(name: str, rows: list[list[Any]], first_column: int, options: ReadOptions) -> Sheet:
    typed = [cell.strip() for cell in chain.from_iterable(rows[:HEAD_ROWS]) if isinstance(cell, str)]
    mark = decimal_mark(typed, "", options)
    if mark is None:  # True numbers are still clear, and a cell such as 1,234 stays an error.
        rows = [
            [re.sub(r"^(\d+,\d{3})$", r"\1 (text)", c) if isinstance(c, str) else c for c in row]
            for row in rows
        ]
    head = [[_text(cell, mark) for cell in row[first_column:]] for row in rows[:HEAD_ROWS]]
    layout = find_layout(head)
    return Sheet(
        name,
        layout,
        "\t",
        mark or ".",
        partial(_frame, rows[layout.start :], first_column, len(head[0]), mark),
    )


def _frame(rows: list[list[Any]], first_column: int, width: int, mark: str | None) -> pl.DataFrame:
    columns = [[_text(row[first_column + i], mark) for row in rows] for i in range(width)]
    columns += [[""] * len(rows)] * 2
    return pl.DataFrame({f"column {i}": pl.Series(cells, dtype=pl.String) for i, cells in enumerate(columns)})


def _text(cell: Any, mark: str | None) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark or ".")
    return str(getattr(cell, "value", cell))  # An error cell has a value, such as #DIV/0!.
