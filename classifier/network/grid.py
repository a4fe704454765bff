"""The network's 64×128 view of the canonical image.

Its rows are one canonical row high at the bottom and three at the top, so a low cloud keeps its outline
beside tall tracking or exciter pulses.
"""

import numpy as np

from classifier.arrays import Floats
from classifier.canonical import COLUMNS, ROWS, overlaps

GRID_ROWS, GRID_COLUMNS = ROWS // 2, COLUMNS // 2
_steps = np.arange(GRID_ROWS + 1)
ROW_EDGES = _steps + _steps**2 / GRID_ROWS  # In canonical rows.

_edges_in_grid = np.interp(np.arange(ROWS + 1), ROW_EDGES, _steps)
_centres_in_grid = (_edges_in_grid[1:] + _edges_in_grid[:-1]) / 2
_WARP = overlaps(_centres_in_grid, np.diff(_edges_in_grid), GRID_ROWS)
# For each canonical pixel, the flat index of the grid cell that holds it.
CELL_OF_PIXEL = (_centres_in_grid.astype(int)[:, None] * GRID_COLUMNS + np.arange(COLUMNS) // 2).ravel()


def to_grid(counts: Floats) -> Floats:
    return _WARP @ (counts[:, 0::2] + counts[:, 1::2])
