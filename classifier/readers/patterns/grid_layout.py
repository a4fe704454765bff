"""Tell a cycle table from a count matrix by its cells.

Counts change gradually from cell to cell, and scatter by their square root. A cycle table's rows are all
alike but for chance, and a pulse of any height stands beside empty cells.
"""

import numpy as np

from classifier.arrays import Floats

SAMPLE_CELLS = 500_000
BANDS = 6
# Counts scatter by 1, or by more on the slopes of a cloud. A lone pulse scatters by its height.
COUNT_SCATTER, MOST_CLOUD_SCATTER, LEAST_PULSE_SCATTER, SCATTER_CAP = (0.75, 1.35), 5, 3, 10
FULL_SHARE = 0.8
LEAST_CLOUD_CORRELATION = 0.3
LEAST_EVEN_SHARE = 0.3
LEAST_SHARE_OF_ONES = 0.3


def layout_of(cells: Floats) -> str | None:
    """Return "counts" or "cycles", or None where the cells could be either. 0 is an empty cell."""
    cells = cells[:: cells.size // SAMPLE_CELLS + 1] if len(cells) > 4 * cells.shape[1] else cells
    sizes = np.abs(cells, dtype=np.float32)
    if not (filled := sizes[sizes > 0]).size or not np.isfinite(filled).all():
        return "counts"
    roots = np.sqrt(sizes)
    steady, clouded = _is_even(roots.mean(axis=1)), _correlation(roots) > LEAST_CLOUD_CORRELATION
    # Rates and scaled counts are multiples of their smallest value, which is also their commonest.
    is_tally = (filled == filled.min()).mean() > LEAST_SHARE_OF_ONES
    if not steady and (clouded or is_tally):
        return "counts"
    looks_like_cycles = steady and not clouded and not is_tally
    if cells.min() < 0 or (filled % 1).any():
        return "cycles" if looks_like_cycles else None
    # Counts may have been scaled, as to pulses a minute.
    scatter = _scatter(sizes / np.gcd.reduce(filled.astype(np.int64)) if is_tally else sizes)
    # A peak detector's noise floor fills every cell, and may scatter as counts do.
    may_be_floor = steady and filled.size > FULL_SHARE * sizes.size
    is_poisson = COUNT_SCATTER[0] < scatter < COUNT_SCATTER[1]
    if not may_be_floor and (is_poisson or (clouded and scatter < MOST_CLOUD_SCATTER)):
        return "counts"
    return "cycles" if looks_like_cycles and scatter >= LEAST_PULSE_SCATTER else None


def _is_even(profile: Floats) -> bool:
    means = [band.mean() for band in np.array_split(profile, min(BANDS, len(profile)))]
    return bool(min(means) > LEAST_EVEN_SHARE * max(means))


def _correlation(cells: Floats) -> float:
    """Return how alike neighbours are, down or across, beyond what their columns share."""
    rest = cells - cells.mean(axis=0)
    products = np.vdot(rest[1:], rest[:-1]), np.einsum("ij,ij->", rest[:, 1:], rest[:, :-1])
    return float(max(products) / (np.vdot(rest, rest) or 1))


def _scatter(cells: Floats) -> float:
    """Return the mean squared difference of neighbours in a column, over their sum."""
    used = (cells[1:] > 0) | (cells[:-1] > 0)
    one, other = cells[1:][used], cells[:-1][used]
    return float(np.minimum((one - other) ** 2 / (one + other), SCATTER_CAP).mean()) if len(one) else 0.0
