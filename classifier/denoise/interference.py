"""What an instrument does to whole rows, and noise that is the same at every phase. The paper has neither."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from classifier.arrays import Floats, Mask
from classifier.denoise.filters import noise_gap
from classifier.images import cell_sums, moving_sums, rectangle, window_sums

SECTOR_COLUMNS, QUIET_SECTOR = 16, 4  # The level of a row starts from its 5th quietest sector of 16.
SIGMAS = 3.5
UNEVENNESS = 0.12  # The share by which real noise varies with phase, beyond chance.
WINDOW = (5, 7)
PILE_ROWS = 3
SWAMPED = 0.3  # Pulses of noise a pixel.
ADJACENT_ROWS = 5


@dataclass(frozen=True, eq=False)
class Signal:
    counts: Floats  # The pulses that stand out from the noise level; 0 elsewhere.
    faint: Mask  # The filled pixels that do not.
    level: Floats  # The noise of each row, in pulses a pixel.
    gap: int  # The first row above the noise gap.

    @cached_property
    def hidden(self) -> Mask:
        """The rows in which a cloud may go unseen: the noise gap, and those swamped by noise."""
        return (np.arange(len(self.level)) < self.gap) | (self.level > SWAMPED)

    @cached_property
    def ground(self) -> int:
        """A cluster that starts no higher than this row is adjacent to the noise gap."""
        return int(np.cumsum(~self.hidden).searchsorted(ADJACENT_ROWS + 1))

    @cached_property
    def doubt(self) -> Floats:
        """How many of a cloud's pulses a pixel of each row may have lost with the noise."""
        doubt = 0.6 * np.sqrt(self.level) + 0.3 * self.level
        doubt[: self.gap + 2] = 1e6
        return doubt


def fill_empty_rows(counts: Floats) -> Floats:
    """A coarse converter leaves rows nearly empty, which would slice clouds. Each copies its neighbour."""
    totals = counts.sum(axis=1)
    around = cv2.morphologyEx(totals[None], cv2.MORPH_CLOSE, rectangle(1, 9))[0]
    full = np.flatnonzero(totals >= 0.4 * around - 2 * np.sqrt(around))
    if len(full) == len(counts):
        return counts
    nearest = np.interp(np.arange(len(counts)), full, np.arange(len(full))).round().astype(int)
    return counts[full[nearest]]


def flatten_clipping(counts: Floats) -> Floats:
    """Pulses past full scale pile up in the top rows, where they would pass for a flat cloud."""
    top, under = counts[-PILE_ROWS:], counts[-PILE_ROWS - 5 : -PILE_ROWS]
    if top.sum(axis=1).max() <= 1.5 * under.sum() / len(under):
        return counts
    below, pile = window_sums(np.array([under.sum(axis=0) / len(under), top.sum(axis=0)]), 1, 9) / 9
    # A pile with nothing under it is a cloud of its own, and so is one that thins out toward the top.
    own = (pile > 150 * below + 1) | (top[0].sum() > 1.5 * top[-1].sum())
    return np.concatenate([counts[:-PILE_ROWS], np.where(own, top, np.minimum(top, 1.5 * below + 0.2))])


def noise_level(counts: Floats) -> Floats:
    """Each row's mean count in its quiet sectors: the noise floor, specks, and bands over the whole cycle."""
    sectors = np.sort(cell_sums(counts, 1, SECTOR_COLUMNS), axis=1)
    quiet = sectors[:, QUIET_SECTOR, None]
    alike = sectors <= 1.25 * quiet + 3 * np.sqrt(quiet) + 2.5
    return (sectors * alike).sum(axis=1) / (alike.sum(axis=1, dtype=np.float32) * SECTOR_COLUMNS)


def _most_by_chance(level: Floats, weights: Floats) -> Floats:
    """For each row, the weighted excess that noise alone seldom gives a window."""
    rows, columns = WINDOW
    variance = moving_sums(weights**2 * level, rows) * columns
    uneven = moving_sums(weights * level, rows) * columns * UNEVENNESS
    return (SIGMAS * np.sqrt(variance + uneven**2)).astype(np.float32)


def remove_uniform_noise(counts: Floats) -> Signal:
    """Keep the pixels whose surroundings hold more than the noise level explains, less that level."""
    level, (rows, columns) = noise_level(counts), WINDOW
    # Noisy rows get little say, so that a cloud is still seen on both sides of a band.
    weights = 1 / (level + (UNEVENNESS * level) ** 2 * rows * columns + 0.1)
    excess = counts - level[:, None]
    sums = window_sums(excess * weights[:, None], rows, columns)
    stands_out = sums > _most_by_chance(level, weights)[:, None]
    # The noisier its row, the less a pixel's own count is trusted beside the mean of its window.
    trust = 1 / (1 + level)
    sums *= ((1 - trust) / (moving_sums(weights, rows) * columns)).astype(np.float32)[:, None]
    excess *= trust[:, None]
    excess += sums
    excess *= stands_out & (excess > 0)
    return Signal(excess, (counts > 0) & ~stands_out, level, noise_gap(counts, level))
