"""The network's input: [row, phase, channel] bytes, with the largest magnitude at the top."""

import numpy as np
from numpy.typing import NDArray

from classifier.canonical import canonicalise
from classifier.pattern import Pattern

SIDE = 128
Image = NDArray[np.uint8]


def draw(pattern: Pattern, phase_offset_deg: float = 0.0) -> Image:
    """The canonical pattern, which has lost the instrument's sign, range and unit.

    The paper's colours are one scale of counts. Here each channel says something of its own: red is the log
    of the count, green the count against the busiest phase of its row, and blue what is left of the count
    above its row's median, which drops noise that is the same at every phase.
    """
    canonical = canonicalise(pattern, phase_offset_deg).counts[::-1]
    counts = canonical[:, 0::2] + canonical[:, 1::2]
    locked = np.maximum(counts - np.median(counts, axis=1, keepdims=True), 0)
    in_row = np.sqrt(counts / np.maximum(counts.max(axis=1, keepdims=True), 1))
    logs = np.log1p([counts, locked]) / np.log1p(max(counts.max(), 1))
    return np.rint(255 * np.dstack([logs[0], in_row, logs[1]])).astype(np.uint8)
