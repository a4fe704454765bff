"""Exciter and converter pulses: narrow stripes that come back every 60°. This step is not in the paper."""

import cv2
import numpy as np

from classifier.arrays import Floats, Mask
from classifier.canonical import COLUMNS
from classifier.denoise.clusters import Cloud
from classifier.images import cell_sums, rectangle, rolled, window_sums

BLOCK_ROWS = 8
NARROW, WIDE = 15, 25  # Columns: a stripe is a peak against the first, and ends within the second.
SIGMAS, STANDING_SIGMAS, SKIRT_SIGMAS = 1.15, 2.0, 1.6  # To find stripes, their rows and their edges.
BULGE = 0.1  # The top of a broad cloud stands this share above its surroundings, and is no stripe.
ECHO = 0.55  # The share of a cloud's pulses that must come back for it to be a stripe.
HEADROOM = 1.5  # Stripes differ in height, so they are removed to this multiple of the usual one.

_SIXTHS = np.rint(np.arange(43) + np.arange(6)[:, None] * COLUMNS / 6).astype(int) % COLUMNS


def find_stripes(counts: Floats) -> tuple[Mask, int]:
    """The columns of the stripes, and the rows that they reach. Finer combs also repeat every 60°."""
    blocks = window_sums(cell_sums(counts, BLOCK_ROWS, 1), 1, 3)
    recurring = _usual(_narrow_peaks(blocks))
    columns = np.zeros(COLUMNS, bool)
    if recurring.max() < SIGMAS:
        return columns, 0
    base = _without_peaks(blocks)
    sigmas = ((blocks - base) / np.sqrt(base + 1))[:, _SIXTHS]  # [block, sixth, phase]
    standing = np.flatnonzero(np.sort(sigmas[:, :, recurring.argmax()], axis=1)[:, 3] > STANDING_SIGMAS)
    skirt = np.sort(sigmas[standing].sum(axis=0), axis=0)[2] > SKIRT_SIGMAS * len(standing)
    columns[_SIXTHS[:, _widened(recurring > max(0.6 * SIGMAS, 0.3 * recurring.max()), skirt)]] = True
    reach = standing[-1] + 1 if len(standing) else len(blocks)
    return columns, int(HEADROOM * reach * BLOCK_ROWS)


def remove_stripes(counts: Floats) -> Floats:
    """Fill each stripe with the mirror image of the columns beside it."""
    columns, rows = find_stripes(counts)
    clean, striped = np.flatnonzero(~columns), np.flatnonzero(columns)
    if not len(clean) or not len(striped):
        return counts
    after = np.searchsorted(clean, striped)
    to_right = (clean[after % len(clean)] - striped) % COLUMNS
    to_left = (striped - clean[after - 1]) % COLUMNS
    donors = np.where(to_left <= to_right, after - to_left, after + to_right - 1)
    filled = counts.copy()
    filled[:rows, striped] = counts[:rows, clean[donors % len(clean)]]
    return filled


def is_stripe(cloud: Cloud, counts: Floats) -> bool:
    """Whether a narrow cloud is what is left of a stripe: the measured `counts` repeat it every 60°."""
    if cloud.box.width > 2 * WIDE:
        return False
    box, pulses, _ = cloud.core()
    profile = counts[max(box.bottom - 16, box.bottom * 2 // 3) : box.top].sum(axis=0)[None]
    peaks = (profile - _without_peaks(profile))[0]
    # Tracking itself may come back at 180°.
    columns = (np.arange(box.left - 1, box.right + 1) + _SIXTHS[[1, 2, 4, 5], :1]) % COLUMNS
    return bool(np.sort(peaks[columns].sum(axis=1))[1] > ECHO * pulses)


def _narrow_peaks(blocks: Floats) -> Floats:
    """How far each column stands above those around it, in standard deviations. Busy blocks weigh less."""
    around = window_sums(blocks, 1, NARROW) / NARROW
    excess = blocks - around
    excess -= excess.clip(0, BULGE * around)
    variance = around + 1
    return (excess / variance).sum(axis=0) / np.sqrt((around / variance**2).sum(axis=0) + 0.5)


def _widened(core: Mask, skirt: Mask) -> Mask:
    """Take in the stripes' skirts, unless the comb is so fine that no clean column would be left."""
    for _ in range(6 if core.sum() < 12 else 0):
        core = core | (skirt & _beside(core))
    return core | _beside(core) if core.sum() < 18 else core


def _beside(flags: Mask) -> Mask:
    return rolled(flags, 1) | rolled(flags, -1)


def _usual(curve: Floats) -> Floats:
    """For each phase of a sixth of the cycle, a value that five of the six sixths come near."""
    ranked = np.sort(curve[_SIXTHS], axis=0)
    return np.minimum(ranked[1:4].mean(axis=0), 2 * ranked[1] + 0.3)


def _without_peaks(rows: Floats) -> Floats:
    wrapped = cv2.copyMakeBorder(rows, 0, 0, WIDE, WIDE, cv2.BORDER_WRAP)
    opened = cv2.morphologyEx(cv2.blur(wrapped, (3, 1)), cv2.MORPH_OPEN, rectangle(1, WIDE))
    return np.asarray(opened[:, WIDE:-WIDE])
