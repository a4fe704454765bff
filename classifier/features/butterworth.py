"""A Butterworth low-pass filter, written out because importing SciPy would double the start-up time."""

import numpy as np

from classifier.arrays import Floats


def butterworth(signal: Floats, order: int, cutoff: float) -> Floats:
    """Filter the first axis forward and backward. `cutoff` is a share of the Nyquist frequency.

    The signal is continued by point reflection at both ends. The two passes multiply each frequency by the
    square of the filter's gain, so they are one product in the spectrum.
    """
    length = len(signal)
    trend = np.linspace(signal[0], signal[-1], length)
    rest = signal - trend
    spectrum = np.fft.rfft(np.concatenate([rest, -rest[-2:0:-1]]), axis=0)
    ratio = np.tan(np.linspace(0, np.pi / 2, length)) / np.tan(np.pi / 2 * cutoff)
    return trend + np.fft.irfft((spectrum.T / (1 + ratio ** (2 * order))).T, axis=0)[:length]
