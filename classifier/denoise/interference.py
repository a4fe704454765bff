"""What repeats every 60° or is the same at every phase cannot be PD. Neither step is in the paper."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from classifier.arrays import Floats, Mask
from classifier.denoise.filters import noise_gap
from classifier.denoise.images import cell_sums, window_sums

SECTOR_COLUMNS, QUIET_SECTOR = 16, 4  # The level of a row starts from its 5th quietest sector of 16.
SIGMAS = 3.5
UNEVENNESS = 0.12  # The share by which real noise varies with phase, beyond chance.
WINDOW = (5, 7)
SWAMPED = 0.3  # Pulses of noise a pixel.
ADJACENT_ROWS = 5


@dataclass(frozen=True, eq=False)
class Signal:
    counts: Floats  # The pulses that stand out from the noise level; 0 elsewhere.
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


def repair_rows(counts: Floats) -> Floats:
    """Undo what the instrument did to whole rows.

    Pulses past full scale pile up in the top row, and a coarse converter leaves rows nearly empty.
    """
    totals = counts.sum(axis=1)
    around = cv2.morphologyEx(totals[None], cv2.MORPH_CLOSE, np.ones((1, 7), np.uint8))[0]
    full = np.flatnonzero(totals >= 0.4 * around - 2 * np.sqrt(around))
    nearest = np.interp(np.arange(len(counts)), full, np.arange(len(full))).round().astype(int)
    repaired = counts[full[nearest]]
    if totals[-1] > 2 * totals[-6:-1].mean():
        repaired[-1] = repaired[-4]
    return repaired


def noise_level(counts: Floats) -> Floats:
    """Each row's mean count in its quiet sectors: the noise floor, specks, and bands over the whole cycle."""
    sectors = np.sort(cell_sums(counts, 1, SECTOR_COLUMNS), axis=1)
    quiet = sectors[:, QUIET_SECTOR, None]
    alike = sectors <= 1.25 * quiet + 3 * np.sqrt(quiet) + 2.5
    return (sectors * alike).sum(axis=1) / (alike.sum(axis=1, dtype=np.float32) * SECTOR_COLUMNS)


def remove_uniform_noise(counts: Floats) -> Signal:
    """Keep the pixels whose surroundings hold more than the noise level explains, less that level."""
    level = noise_level(counts)
    # Noisy rows get little say, so that a cloud is still seen on both sides of a band.
    weights = 1 / (level + (UNEVENNESS * level) ** 2 * 35 + 0.1)
    excess = counts - level[:, None]
    rows, columns = WINDOW
    sums = window_sums(excess * weights[:, None], rows, columns)
    chance = np.convolve(weights**2 * level, np.ones(rows), "same") * columns
    uneven = np.convolve(weights * level, np.ones(rows), "same") * columns * UNEVENNESS
    stands_out = sums > (SIGMAS * np.sqrt(chance + uneven**2)).astype(np.float32)[:, None]
    density = sums / (np.convolve(weights, np.ones(rows), "same") * columns).astype(np.float32)[:, None]
    trust = (1 / (1 + level))[:, None]
    estimate = np.maximum(excess * trust + density * (1 - trust), 0)
    return Signal(estimate * stands_out, level, noise_gap(counts, level))
