"""Cycle tables (PRPS): rows are cycles, columns are phase windows, and cells are amplitudes."""

import re
from dataclasses import dataclass

import numpy as np

from classifier.arrays import Floats
from classifier.readers import limits
from classifier.readers.errors import AmbiguousError, ReadError
from classifier.readers.patterns import matrix, pulses
from classifier.readers.patterns.draft import Draft
from classifier.readers.patterns.grid_layout import layout_of
from classifier.readers.recording import Recording

SHORTEST_SIDE = 16  # A smaller grid is a count matrix, unless it or the user says otherwise.
USUAL_WINDOWS = (*pulses.USUAL_PHASE_BINS, 36, 60, 72, 120, 180, 360, 720)
_CYCLE_STEPS = {1 / 50: 50, 1 / 60: 60, 1000 / 50: 50, 1000 / 60: 60}  # In s or ms, and the frequency.


@dataclass(frozen=True)
class Table:
    amplitudes: Floats  # By cycle and window. 0 where there was no pulse.
    phases: Floats | None
    labels: tuple[Floats, ...]  # The leading columns that number or time the cycles.


def find(grid: Floats, draft: Draft, named: bool = False) -> Table | None:
    """Return the cycle table in a grid, or None for a count matrix. NaN is an empty cell.

    `named` says that the file calls its rows cycles.
    """
    layout = draft.options.layout or ("cycles" if named else None)
    if layout == "counts" or min(grid.shape) < (2 if layout else SHORTEST_SIDE):
        return None
    table = _without_axes(grid.T if draft.options.orientation == "phase-by-row" else grid)
    if not layout and _has_amplitude_axis(table):
        return None
    layout = layout or layout_of(table.amplitudes) or _layout_by_circumstance(table, draft)
    return table if layout == "cycles" else None


def read(table: Table, draft: Draft, blank_rows: int = 0) -> Recording:
    """`blank_rows` are cycles without a pulse that the table leaves out."""
    limits.check_grid(table.amplitudes.size)
    amplitudes = table.amplitudes
    if table.phases is not None:
        amplitudes = matrix.over_one_cycle(amplitudes, table.phases, draft)
    elif amplitudes.shape[1] - 1 in USUAL_WINDOWS and not amplitudes[:, -1].any():
        amplitudes = amplitudes[:, :-1]  # Each row ends in a separator.
    rows, windows = amplitudes.shape
    if not windows:
        raise ReadError("The cycle table has no phase windows. Export it again.")
    if rows in USUAL_WINDOWS and rows < windows and windows not in USUAL_WINDOWS:
        _check_orientation(table, draft)
    cycles = next(filter(None, map(_cycles_spanned, table.labels)), rows + blank_rows)
    draft.cycles = draft.cycles or cycles
    draft.line_hz = draft.line_hz or draft.options.line_hz or next(filter(None, map(_hz, table.labels)), None)
    draft.note(f"It was read as a cycle table: {cycles:,} cycles of {windows} phase windows.")
    filled = np.flatnonzero(amplitudes)
    if not len(filled):
        return draft.pulses(np.zeros(1), np.zeros(1), np.zeros(1, np.int64))
    phase_deg = (filled % windows + 0.5) * (360 / windows)
    return pulses.read(pulses.Pulses(phase_deg, amplitudes.ravel()[filled], "degrees"), draft)


def _without_axes(grid: Floats) -> Table:
    has_header = matrix.is_axis(grid[0, 2:]) and not matrix.is_axis(grid[1, 2:])
    body = grid[int(has_header) :]
    left = 0
    while left < 2 and left < body.shape[1] - 1 and _is_label(body[:, left]):
        left += 1
    if has_header and np.isnan(grid[0, :2]).any():
        left = int(np.flatnonzero(np.isnan(grid[0, :2]))[-1]) + 1
    cells = body[:, left:]
    cells = np.where(np.isnan(cells), 0, cells)
    lowest = cells == cells.min()
    if 0.5 < lowest.mean() < 1:  # Such as -80 dBm or -9999, written for "no pulse".
        cells[lowest] = 0
    return Table(cells, grid[0, left:] if has_header else None, tuple(body[:, :left].T))


def _is_label(column: Floats) -> bool:
    return len(column) > 4 and matrix.is_monotonic(column)


def _has_amplitude_axis(table: Table) -> bool:
    """Tell whether an axis is one that no cycle table has."""
    if table.phases is not None and not (matrix.is_index(table.phases) or matrix.cycle_unit(table.phases)):
        return True
    labels = [label for label in table.labels if np.isfinite(label).all()]
    return bool(labels) and not any(_cycles_spanned(label) or _hz(label) for label in labels)


def _cycles_spanned(label: Floats) -> int | None:
    """Count the cycles by their numbers, since those without a pulse may have no row."""
    return int(np.ptp(label)) + 1 if np.diff(label).min(initial=2) == 1 and not (label % 1).any() else None


def _hz(label: Floats) -> int | None:
    step = (label[-1] - label[0]) / max(len(label) - 1, 1)
    return next((hz for usual, hz in _CYCLE_STEPS.items() if abs(step / usual - 1) < 0.01), None)


def _layout_by_circumstance(table: Table, draft: Draft) -> str:
    options = draft.options
    if len(table.amplitudes) > limits.MATRIX_SIDE:
        return "cycles"
    if draft.amplitude_range or options.amplitude_high or options.polarity or options.amplitude_direction:
        return "counts"
    raise AmbiguousError(
        "The cells could be counts of pulses, or the amplitudes in one cycle after another. Set the layout.",
        "layout",
    )


def _check_orientation(table: Table, draft: Draft) -> None:
    if not draft.options.orientation and (table.phases is None or matrix.is_index(table.phases)):
        message = "Either the rows or the columns could be the cycles. Set the orientation."
        raise AmbiguousError(message, "orientation")


def numbers_windows(names: list[str]) -> bool:
    """Tell a header such as Time, Cycle, W1, W2, … whose names differ only in their numbers."""
    return len(names) >= SHORTEST_SIDE and len({re.sub(r"[-\d.,]", "", name) for name in names[2:]}) == 1
