"""Bound a workbook's size before it is read.

Calamine allocates the rectangle around a sheet's cells, so one far cell could exhaust the memory.
"""

import subprocess
import sys

import polars as pl

from classifier.readers import archives, limits
from classifier.readers.errors import ReadError

_FILLED_CELL = r"""\sr\s*=\s*["'][A-Za-z]+[0-9]+["'][^>/]*>"""
_ANY_FILLED_CELL = r"[<:]c(\s[^>/]*)?>"
_CURE = "Delete stray cells far from the table, or save it as CSV."
_TRIAL_BYTES, _TRIAL_S = 1500 * limits.MB, 120
_TRIAL = f"""
import contextlib, io, sys
from python_calamine import CalamineWorkbook, SheetTypeEnum
with contextlib.suppress(ImportError, ValueError):
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, ({_TRIAL_BYTES}, {_TRIAL_BYTES}))
book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
ends = [book.get_sheet_by_name(name, load_merged_cells=False).end for name in names]
print(sum((row + 1) * (column + 1) for row, column in filter(None, ends)))
"""


def check(data: bytes) -> None:
    limits.check(_cells(data), limits.WORKBOOK_CELLS, "cells in the workbook", _CURE)


def _cells(data: bytes) -> int:
    if not data.startswith(b"PK"):
        return _cells_by_trial(data)
    archive = archives.open_zip(data, limits.WORKBOOK_UNPACKED_BYTES)
    if "xl/workbook.xml" not in archive.namelist() or {"xl/workbook.bin", "mimetype"} & {*archive.namelist()}:
        return _cells_by_trial(data)
    parts = (archives.extract(archive, entry) for entry in archive.infolist())
    return sum(_extent(pl.Series([xml.decode("latin-1")])) for xml in parts if b"sheetData" in xml)


def _cells_by_trial(data: bytes) -> int:
    """Open the workbook in a process with capped memory, since a failed allocation ends the process."""
    command = [sys.executable, "-P", "-c", _TRIAL]
    trial = subprocess.run(command, input=data, capture_output=True, timeout=_TRIAL_S, check=False)
    if b"PasswordError" in trial.stderr:
        raise ReadError("The workbook has a password. Save it without one.")
    if trial.returncode:
        raise ReadError(f"The workbook is damaged, or too large to open. {_CURE}")
    return int(trial.stdout)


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
