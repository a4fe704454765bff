"""The curves F_L and F_R that flank a cluster, and the parabolas fitted to them (Figures 10 and 11).

x is a column of D. y is a row, counted up from the foot of the cluster.
"""

import numpy as np

from classifier.arrays import Floats, Ints

FEWEST_POINTS = 3


def flank_curves(density: Floats) -> tuple[Floats, Floats]:
    """F_L and F_R: the leftmost and rightmost filled cell of each row. Empty rows are interpolated."""
    filled = density > 0
    rows, known = np.arange(len(filled)), np.flatnonzero(filled.any(axis=1))
    left, right = filled.argmax(axis=1), filled.shape[1] - 1 - filled[:, ::-1].argmax(axis=1)
    return np.interp(rows, known, left[known]), np.interp(rows, known, right[known])


def fit_parabola(y: Ints | Floats, x: Floats, rows: int) -> Floats:
    """The least-squares x = a + by + cy², at each of `rows` rows. It needs three distinct y."""
    powers = np.vander(y / rows, 3)
    return np.vander(np.arange(rows) / rows, 3) @ np.linalg.solve(powers.T @ powers, powers.T @ x)
