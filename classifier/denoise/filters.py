"""The noise gap and the first filter of each path (Figure 6)."""

from classifier.arrays import Floats, Mask
from classifier.images import capped, cell_sums, enlarged, row_counts, window_sums

GAP_PIXELS = 6  # Three for each polarity.
HIGHEST_GAP, FLOOR_ROWS, FLOOR_LEVEL = 44, 12, 0.3
SUBMATRIX, SUBMATRIX_PULSES = 9, 5
GRID, GRID_PULSES = 4, 2


def noise_gap(counts: Floats, noise_level: Floats) -> int:
    """The first row above the noise gap."""
    busy = row_counts(counts > 0) >= GAP_PIXELS
    first = int(busy.argmax()) if busy.any() else 0
    # A high first row is the trigger level only if noise starts there. Otherwise it is a floating cloud.
    return first if noise_level[first : first + FLOOR_ROWS].sum() >= FLOOR_LEVEL else min(first, HIGHEST_GAP)


def pixel_submatrix_filter(counts: Floats) -> Mask:
    """Keep a pixel if the window around it holds enough pulses. This path suits sparse N-ANGPD clouds."""
    return (counts > 0) & (window_sums(capped(counts, 2), SUBMATRIX, SUBMATRIX) >= SUBMATRIX_PULSES)


def grid_filter(counts: Floats) -> Mask:
    """Keep the cells of a grid that hold enough pulses. This path suits dense ANGPD clouds."""
    return enlarged(cell_sums(counts, GRID, GRID) >= GRID_PULSES - 0.25, GRID)
