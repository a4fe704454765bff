"""The amplitude histogram, which shows which polarity has the larger pulses."""

import numpy as np

from classifier.arrays import Floats

BINS = 16
STRAY_SHARE = 0.01  # Of a cloud's pulses, which may lie above the histogram's range.
STANDARD_PULSES = 1000


def amplitude_histogram(positive: Floats, negative: Floats) -> Floats:
    """16 bins of each cloud's counts over one shared range, on a log scale whose largest value is 1."""
    below = np.zeros((2, len(positive) + 1))
    below[:, 1:] = positive.sum(axis=1).cumsum(), negative.sum(axis=1).cumsum()
    if not below.any():
        return np.zeros(2 * BINS, np.float32)
    bottom = np.count_nonzero(below.sum(axis=0) == 0) - 1
    top = max(cloud.searchsorted(cloud[-1] * (1 - STRAY_SHARE)) for cloud in below)
    edges = bottom + np.arange(BINS + 1) * ((top - bottom) / BINS)
    at_edges = np.array([np.interp(edges, np.arange(len(cloud)), cloud) for cloud in below])
    counts = (at_edges[:, 1:] - at_edges[:, :-1]).ravel()
    logs = np.log10(1 + counts * (STANDARD_PULSES / counts.sum()))
    return (logs / logs.max()).astype(np.float32)
