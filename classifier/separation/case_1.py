"""Case 1: a wide horizontal cloud above the ANGPD cloud, linked to it by noise (Figure 10)."""

import numpy as np

from classifier.arrays import Floats, Mask
from classifier.denoise.clusters import Box
from classifier.separation.flanks import FEWEST_POINTS, fit_parabola, flank_curves


def noisy_region(average: Floats, valley: int, band: Box) -> tuple[int, int]:
    """y_ND and y_NU. Below the valley, y_ND is the first row at least as full as y_NU."""
    fuller = np.flatnonzero(average[:valley] >= average[band.bottom])
    return int(fuller[-1]) if len(fuller) else int(average[:valley].argmax()), band.bottom


def under_parabolas(density: Floats, y_nd: int, y_nu: int) -> Mask:
    """The cells of the ANGPD cloud: those between two parabolas, up to where they meet."""
    rows, columns = np.arange(len(density))[:, None], np.arange(density.shape[1])
    y_m = (y_nd + y_nu) // 2
    base = np.flatnonzero(density[: y_nd + 1].any(axis=0))
    if len(base) and (fit := _convergent_parabolas(density, (y_nd, y_m, y_nu), (base[0], base[-1]))):
        left, right, peak = fit
        return (rows < peak) & (columns >= left[:, None] - 0.5) & (columns <= right[:, None] + 0.5)
    return np.broadcast_to(rows <= y_m, density.shape)


def _convergent_parabolas(
    density: Floats, levels: tuple[int, int, int], bounds: tuple[int, int]
) -> tuple[Floats, Floats, int] | None:
    """Fit ever fewer rows from y_M down. As a last resort, pull the fit toward the point (x_M, y_M)."""
    y_nd, y_m, y_nu = levels
    flanks = np.column_stack(flank_curves(density))
    attempts = [(np.arange(y_t + 1.0), flanks[: y_t + 1]) for y_t in range(y_m, FEWEST_POINTS - 2, -1)]
    if y_m > y_nd >= FEWEST_POINTS - 2:
        x_m = sum(bounds) / 2
        attempts.append((np.append(np.arange(y_nd + 1.0), y_m), np.vstack([flanks[: y_nd + 1], [x_m, x_m]])))
    for y, x in attempts:
        left, right = fit_parabola(y, x, len(density)).T
        peak = int((left > right)[: y_nu + 1].argmax())
        if peak and bounds[0] <= (left[peak] + right[peak]) / 2 <= bounds[1]:
            return left, right, peak
    return None
