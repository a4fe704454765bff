"""A sheet that is a PRPD matrix."""

import re

import numpy as np
import polars as pl

from classifier.arrays import Floats, Mask
from classifier.readers import limits
from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import ONE_CHANNEL_EACH, Sheet
from classifier.readers.errors import ReadError
from classifier.readers.options import ReadOptions
from classifier.readers.parsing.headings import heading
from classifier.readers.parsing.units import AMPLITUDE_UNITS, unit_named
from classifier.readers.patterns import matrix, pulses
from classifier.readers.patterns.draft import Draft
from classifier.readers.recording import Recording


def read(sheet: Sheet, draft: Draft) -> list[Recording]:
    grid, units = sheet.parse_grid(), set[str]()
    if grid is not None and grid.shape[1] == sheet.layout.width and not _bad_cells(grid).any():
        _check_shape(len(grid), sheet.layout.width, draft.options)
        row_numbers = np.arange(len(grid)) + sheet.layout.start + 1
    else:
        _check_shape(len(sheet.body), sheet.layout.width, draft.options)
        _check_not_stacked(sheet)
        (grid, units), row_numbers = _from_text(sheet), sheet.body["row"].to_numpy()
    label = sheet.layout.corner  # Such as: amplitude_mV \ phase_deg
    stated = [*map(unit_named, re.findall(r"[^\W\d_]+", label)), *sorted(units)]
    draft.unit = next((unit for unit in stated if unit in AMPLITUDE_UNITS), draft.unit)
    rows_named = heading(re.split(r"[\\/|]", label)[0]).role
    return [matrix.read(grid, draft, row_numbers, rows_named)]


def _from_text(sheet: Sheet) -> tuple[Floats, set[str]]:
    """The numbers however they are written, and the units after them."""
    height, width = len(sheet.body), sheet.layout.width
    cells = pl.concat(sheet.body.get_columns()[:width], rechunk=True)
    values, units = numbers.parse(cells, sheet.decimal_mark)
    grid = values.to_numpy().reshape(width, height).T
    if (bad := _bad_cells(grid)).any():
        bad[0, 0] &= bad.sum() == 1  # Another bad cell may be why the corner's label was not seen as one.
        raise sheet.not_a_number(*map(int, np.argwhere(bad)[0]))
    return grid, units


def _bad_cells(grid: Floats) -> Mask:
    bad = ~np.isfinite(grid)
    bad[0, 0] &= not matrix.has_both_axes(grid)
    return bad


def _check_shape(height: int, width: int, options: ReadOptions) -> None:
    if height > 20 * width and width < 16 and not options.orientation:  # So tall a table is a list.
        raise pulses.unnamed_columns()
    limits.check_matrix(height - 1, width - 1)


def _check_not_stacked(sheet: Sheet) -> None:
    rows = sheet.body["row"].to_numpy()
    blocks = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    if len(blocks) > 1 and len(set(map(len, blocks))) == 1 and len(blocks[0]) >= matrix.SHORTEST_SIDE:
        raise ReadError(
            f"Row {blocks[1][0]} seems to start another matrix. {ONE_CHANNEL_EACH} "
            "If it is one matrix, remove the blank rows."
        )
