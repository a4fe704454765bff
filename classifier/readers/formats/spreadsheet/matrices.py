"""A sheet that is a PRPD matrix."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from classifier.readers import limits
from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import ONE_CHANNEL_EACH, Sheet
from classifier.readers.errors import ReadError
from classifier.readers.patterns import matrix, pulses
from classifier.readers.patterns.draft import Draft
from classifier.readers.recording import Recording
from classifier.readers.words.headings import heading
from classifier.readers.words.units import AMPLITUDE_UNITS, unit_named


def read(sheet: Sheet, draft: Draft) -> list[Recording]:
    height, width = len(sheet.body), sheet.layout.width
    if height > 20 * width and width < 16 and not draft.options.orientation:
        pulses.named_columns(width, replace(draft.options, columns=None))
    limits.check_matrix(height - 1, width - 1)
    _check_not_stacked(sheet)
    cells = pl.concat(sheet.body.get_columns()[:width], rechunk=True)
    values, units = numbers.parse(cells, sheet.decimal_mark)
    grid = values.to_numpy().reshape(width, height).T
    bad = ~np.isfinite(grid)
    bad[0, 0] &= not matrix.has_both_axes(grid)
    if bad.any():
        bad[0, 0] &= bad.sum() == 1  # Another bad cell may be why the corner's label was not seen as one.
        raise sheet.not_a_number(*map(int, np.argwhere(bad)[0]))
    label = sheet.layout.headings[0].text if sheet.layout.headings else (cells[0] or "")
    stated = [*map(unit_named, re.findall(r"[^\W\d_]+", label)), *sorted(units)]
    draft.unit = next((unit for unit in stated if unit in AMPLITUDE_UNITS), draft.unit)
    rows_named = heading(re.split(r"[\\/|]", label)[0]).role
    return [matrix.read(grid, draft, sheet.body["row"].to_numpy(), rows_named)]


def _check_not_stacked(sheet: Sheet) -> None:
    rows = sheet.body["row"].to_numpy()
    blocks = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    if len(blocks) > 1 and len(set(map(len, blocks))) == 1 and len(blocks[0]) >= matrix.SHORTEST_SIDE:
        raise ReadError(
            f"Row {blocks[1][0]} seems to start another matrix. {ONE_CHANNEL_EACH} "
            "If it is one matrix, remove the blank rows."
        )
