"""A sheet that is a PRPD matrix or a cycle table."""

import re

import numpy as np
import polars as pl

from classifier.arrays import Floats, Mask
from classifier.readers import limits
from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import MISSING, ONE_CHANNEL_EACH, Sheet
from classifier.readers.errors import ReadError
from classifier.readers.options import ReadOptions
from classifier.readers.parsing.headings import heading
from classifier.readers.parsing.units import AMPLITUDE_UNITS, unit_named
from classifier.readers.patterns import cycles, matrix, pulses
from classifier.readers.patterns.draft import Draft
from classifier.readers.recording import Recording

LEAST_GAP_SHARE = 0.02
_NO_VALUE = [word for word in MISSING if word]


def read(sheet: Sheet, draft: Draft) -> list[Recording]:
    grid, units = sheet.parse_grid(), set[str]()
    is_plain = grid is not None and grid.shape[1] == sheet.layout.width and not _bad_cells(grid).any()
    if grid is None or not is_plain:
        grid, units = _from_text(sheet)
    _check_not_list(len(grid), sheet.layout.width, draft.options)
    label = sheet.layout.corner  # Such as: amplitude_mV \ phase_deg
    draft.unit = _amplitude_unit([*re.findall(r"[^\W\d_]+", label), *sorted(units)]) or draft.unit
    if recording := _read_cycles(sheet, grid, draft, is_plain):
        return [recording]
    limits.check_matrix(len(grid) - 1, sheet.layout.width - 1)
    if is_plain:
        row_numbers = np.arange(len(grid)) + sheet.layout.start + 1
    else:
        _check_not_stacked(sheet)
        _check_numbers(sheet, grid)
        row_numbers = sheet.body["row"].to_numpy()
    return [matrix.read(grid, draft, row_numbers, _rows_named(label))]


def _amplitude_unit(words: list[str]) -> str | None:
    return next((unit for unit in map(unit_named, words) if unit in AMPLITUDE_UNITS), None)


def _rows_named(label: str) -> str | None:
    return heading(re.split(r"[\\/|]", label)[0]).role


def _read_cycles(sheet: Sheet, grid: Floats, draft: Draft, is_plain: bool) -> Recording | None:
    """Read the grid as a cycle table, unless it is a count matrix."""
    names = next((row for row in sheet.layout.titles[-1:] if len(row) == sheet.layout.width), [])
    label = names[0] if names else sheet.layout.corner
    clocks = 0 if is_plain else sum(":" in str(sheet.body[-1, column]) for column in (0, 1))
    is_named = _rows_named(label) in ("cycle", "cycles") and not (grid[1:, 0] % 1).any()
    if not (table := cycles.find(grid[:, clocks:], draft, is_named)):
        return None
    blank_rows = 0
    if not is_plain:
        gaps = _checked_gaps(sheet, grid, table)
        blank_rows = len(sheet.parse()) - len(grid) if gaps.mean() > LEAST_GAP_SHARE else 0
        is_labelled = names or table.phases is not None or gaps.shape[1] in cycles.USUAL_WINDOWS
        if sheet.name and gaps.mean() > LEAST_GAP_SHARE and not is_labelled:
            raise ReadError(
                "A workbook does not keep empty columns at its edges, so the phases are unknown. "
                "Add a header row that numbers the phase windows."
            )
    draft.unit = _amplitude_unit(re.findall(r"[^\W\d_]{2,}|(?<=[(\[])V", " ".join(names[:3]))) or draft.unit
    return cycles.read(table, draft, blank_rows)


def _checked_gaps(sheet: Sheet, grid: Floats, table: cycles.Table) -> Mask:
    """Mark the table's cells that hold no number. Where zeros are written, an empty one is damage."""
    is_turned = table.amplitudes.shape[0] > len(grid) or table.amplitudes.shape[1] > grid.shape[1]
    top, left = (1, 1) if is_turned else np.subtract(grid.shape, table.amplitudes.shape)
    gaps = np.isnan(grid[top:, left:])
    is_sparse = gaps.mean() > LEAST_GAP_SHARE
    for column in np.flatnonzero(gaps.any(axis=0)).tolist():
        cells = sheet.cells(column + int(left)).str.strip_chars().str.to_lowercase().fill_null("")
        if (
            bad := gaps[:, column] & ~cells.is_in(MISSING if is_sparse else _NO_VALUE).to_numpy()[top:]
        ).any():
            raise sheet.not_a_number(int(bad.argmax() + top), column + int(left))
    return gaps


def _from_text(sheet: Sheet) -> tuple[Floats, set[str]]:
    """Return the numbers however they are written, or NaN, and the units after them."""
    height, width = len(sheet.body), sheet.layout.width
    cells = pl.concat(sheet.body.get_columns()[:width], rechunk=True)
    values, units = numbers.parse(cells, sheet.decimal_mark)
    return values.to_numpy().reshape(width, height).T, units


def _check_numbers(sheet: Sheet, grid: Floats) -> None:
    if (bad := _bad_cells(grid)).any():
        bad[0, 0] &= bad.sum() == 1  # Another bad cell may be why the corner's label was not seen as one.
        raise sheet.not_a_number(*map(int, np.argwhere(bad)[0]))


def _bad_cells(grid: Floats) -> Mask:
    bad = ~np.isfinite(grid)
    bad[0, 0] &= not matrix.has_both_axes(grid)
    return bad


def _check_not_list(height: int, width: int, options: ReadOptions) -> None:
    if height > 20 * width and width < 16 and not (options.orientation or options.layout):
        raise pulses.unnamed_columns()


def _check_not_stacked(sheet: Sheet) -> None:
    rows = sheet.body["row"].to_numpy()
    blocks = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    if len(blocks) > 1 and len(set(map(len, blocks))) == 1 and len(blocks[0]) >= matrix.SHORTEST_SIDE:
        raise ReadError(
            f"Row {blocks[1][0]} seems to start another matrix. {ONE_CHANNEL_EACH} "
            "If it is one matrix, remove the blank rows."
        )
