"""Small image operations that the steps share. Phase, the last axis, wraps."""

import cmath
import math
from functools import cache

import cv2
import numpy as np

from classifier.arrays import Floats, Ints, Mask


def capped(image: Floats, most: float) -> Floats:
    """As `np.minimum`, which is several times slower against a single number."""
    return np.asarray(cv2.threshold(image, most, 0, cv2.THRESH_TRUNC)[1])


def window_sums(image: Floats, rows: int, columns: int) -> Floats:
    """The sum of each pixel's centred window. Both sizes are odd."""
    half = columns // 2
    padded = cv2.copyMakeBorder(image, 0, 0, half, half, cv2.BORDER_WRAP)
    sums = cv2.boxFilter(padded, -1, (columns, rows), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(sums[:, half : half + image.shape[1]])


def cell_sums(image: Floats, rows: int, columns: int) -> Floats:
    """The sum of each cell of a grid that tiles the image."""
    size = image.shape[1] // columns, image.shape[0] // rows
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.float32) * (rows * columns)


def row_counts(mask: Mask) -> Ints:
    """The pixels of each row. NumPy is several times slower at summing a mask."""
    return np.asarray(cv2.reduce(mask.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S), np.int32)[:, 0]


@cache
def rectangle(rows: int, columns: int) -> np.ndarray:
    """A structuring element."""
    return np.ones((rows, columns), np.uint8)


def enlarged(mask: Mask, factor: int) -> Mask:
    """Give each cell's value to its pixels."""
    size = mask.shape[1] * factor, mask.shape[0]
    wide = cv2.resize(mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    return wide.view(bool).repeat(factor, axis=0)


def moving_sums(curve: Floats | Ints, length: int) -> Floats:
    """Over a centred window of odd length, with nothing beyond the ends."""
    return np.correlate(curve, _ones(length), "same")


def moving_mean(curve: Floats, length: int) -> Floats:
    """Of a curve over the whole cycle. The length is odd, and at least 3."""
    half = length // 2
    return np.correlate(np.concatenate([curve[-half:], curve, curve[:half]]), _ones(length) / length)


@cache
def _ones(length: int) -> Floats:
    return np.ones(length)


def middle_deg(curve: Floats) -> float:
    """Where within a half-cycle, from −90° to 90°, the weight of a curve over the whole cycle lies."""
    return math.degrees(cmath.phase(curve @ _at_twice_the_phase(len(curve)))) / 2


@cache
def _at_twice_the_phase(columns: int) -> np.ndarray:
    return np.exp(4j * np.pi * (np.arange(columns) + 0.5) / columns)


def rolled(image: np.ndarray, start: int) -> np.ndarray:
    """The image with column `start` first."""
    return np.concatenate([image[..., start:], image[..., :start]], axis=-1)


def runs(flags: Mask) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
