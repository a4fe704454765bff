"""What repeats every 60° or is the same at every phase cannot be PD. Neither step is in the paper."""

from dataclasses import dataclass

import cv2
import numpy as np

from classifier.arrays import Floats, Mask
from classifier.canonical import COLUMNS
from classifier.denoise.images import cell_sums, moving_mean, window_sums

SECTOR_COLUMNS, QUIET_SECTOR = 16, 4  # The level of a row starts from its 5th quietest sector of 16.
SIGMAS = 3.5
UNEVENNESS = 0.12  # The share by which real noise varies with phase, beyond chance.
FINE_WINDOW, COARSE_WINDOW = (5, 7), (15, 15)

STRIPE_SIGMAS, STRIPE_WIDTH = 2.6, 19
_SIXTHS = np.rint(np.arange(43) + np.arange(6)[:, None] * COLUMNS / 6).astype(int) % COLUMNS


@dataclass(frozen=True, eq=False)
class Signal:
    counts: Floats  # The pulses that stand out from the noise level; 0 elsewhere.
    level: Floats  # The noise of each row, in pulses a pixel.


def stripe_columns(counts: Floats) -> Mask:
    """The columns of exciter stripes: narrow peaks that come back in at least five sixths of the cycle."""
    capped = np.minimum(counts, 3 * counts.mean(axis=1, keepdims=True) + 2)
    weights = 1 / (capped.mean(axis=1) + 0.15)
    profile, variance = weights @ capped, weights**2 @ capped
    wrapped = np.concatenate([profile[-STRIPE_WIDTH:], profile, profile[:STRIPE_WIDTH]])
    smooth = cv2.blur(wrapped[None], (2, 1))
    base = cv2.morphologyEx(smooth, cv2.MORPH_OPEN, np.ones((1, STRIPE_WIDTH), np.uint8))[0]
    peaks = (profile - base[STRIPE_WIDTH:-STRIPE_WIDTH]) / np.sqrt(moving_mean(variance, 9) + 8)
    ranked = np.sort(peaks[_SIXTHS], axis=0)
    recurring = ranked[1:4].mean(axis=0)
    stripes = np.zeros(COLUMNS, bool)
    if recurring.max() > STRIPE_SIGMAS:
        core = recurring > max(0.7 * STRIPE_SIGMAS, 0.25 * recurring.max())
        stripes[_SIXTHS[:, core | np.roll(core, 1) | np.roll(core, -1)]] = True
    return stripes


def remove_stripes(counts: Floats, stripes: Mask) -> Floats:
    """Fill each stripe with the mirror image of the columns beside it."""
    clean = np.flatnonzero(~stripes)
    if len(clean) in (0, COLUMNS):
        return counts
    striped = np.flatnonzero(stripes)
    after = np.searchsorted(clean, striped)
    to_right = (clean[after % len(clean)] - striped) % COLUMNS
    to_left = (striped - clean[after - 1]) % COLUMNS
    donors = np.where(to_left <= to_right, after - to_left, after + to_right - 1)
    filled = counts.copy()
    filled[:, striped] = counts[:, clean[donors % len(clean)]]
    return filled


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
    rows, columns = FINE_WINDOW
    sums = window_sums(excess * weights[:, None], rows, columns)
    chance = np.convolve(weights**2 * level, np.ones(rows), "same") * columns
    uneven = np.convolve(weights * level, np.ones(rows), "same") * columns * UNEVENNESS
    stands_out = sums > (SIGMAS * np.sqrt(chance + uneven**2)).astype(np.float32)[:, None]
    density = sums / (np.convolve(weights, np.ones(rows), "same") * columns).astype(np.float32)[:, None]
    trust = (1 / (1 + level))[:, None]
    estimate = np.maximum(excess * trust + density * (1 - trust), 0)
    return Signal(estimate * stands_out, level)
