"""Nearest-neighbour clustering, bounding boxes and clouds (sections 3.3 and 3.4)."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from classifier.arrays import Floats, Mask
from classifier.images import rectangle

STRAY_SHARE = 0.02  # Of a cloud's pulses, on each of its four sides.
_CORE_SHARES = np.array([STRAY_SHARE, 0.5, 1 - STRAY_SHARE], np.float32)


class Box(NamedTuple):
    """Rows `bottom` to `top` and columns `left` to `right`, each without the last."""

    bottom: int
    top: int
    left: int
    right: int

    @property
    def height(self) -> int:
        return self.top - self.bottom

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def pixels(self) -> tuple[slice, slice]:
        return slice(self.bottom, self.top), slice(self.left, self.right)

    def moved(self, rows: int, columns: int) -> "Box":
        return Box(self.bottom + rows, self.top + rows, self.left + columns, self.right + columns)

    def scaled(self, factor: int) -> "Box":
        return Box(self.bottom * factor, self.top * factor, self.left * factor, self.right * factor)

    def overlaps(self, other: "Box") -> bool:
        rows = self.bottom < other.top and other.bottom < self.top
        return rows and self.left < other.right and other.left < self.right

    def mostly_overlaps(self, other: "Box") -> bool:
        """Whether half of the smaller box lies in the larger."""
        rows = min(self.top, other.top) - max(self.bottom, other.bottom)
        columns = min(self.right, other.right) - max(self.left, other.left)
        return rows > 0 and 2 * rows * columns >= min(self.height * self.width, other.height * other.width)

    def union(self, other: "Box") -> "Box":
        bottoms, tops, lefts, rights = zip(self, other, strict=True)
        return Box(min(bottoms), max(tops), min(lefts), max(rights))


class Core(NamedTuple):
    box: Box
    pulses: float
    balance: float  # Where the median pulse lies in the height: 0.5 if even, less if thinning out upward.


class Cloud(NamedTuple):
    box: Box
    counts: Floats  # The cloud's own pulses in each pixel of the box.

    def core(self) -> Core:
        """The cloud less its stray pulses, so that specks do not stretch its box."""
        by_row = self.counts.sum(axis=1)
        bottom, middle, top = core_span(by_row)
        left, _, right = core_span(self.counts.sum(axis=0))
        box = Box(bottom, top, left, right).moved(self.box.bottom, self.box.left)
        return Core(box, float(by_row.sum()), (middle + 0.5 - bottom) / (top - bottom))

    def within(self, box: Box) -> "Cloud":
        """The same cloud in a larger box."""
        counts = np.zeros((box.height, box.width), np.float32)
        counts[self.box.moved(-box.bottom, -box.left).pixels] = self.counts
        return Cloud(box, counts)

    def aligned(self, cell: int) -> "Cloud":
        """The same cloud in a box of whole grid cells."""
        bottom, top, left, right = self.box
        return self.within(Box(bottom // cell, -(-top // cell), left // cell, -(-right // cell)).scaled(cell))

    def turned(self, columns: int, cycle: int) -> "Cloud":
        """Moved along in phase, with its left edge kept within the cycle."""
        return Cloud(self.box.moved(0, (self.box.left + columns) % cycle - self.box.left), self.counts)

    def joined(self, other: "Cloud") -> "Cloud":
        box = self.box.union(other.box)
        return Cloud(box, self.within(box).counts + other.within(box).counts)


def core_span(pulses: Floats) -> tuple[int, int, int]:
    """Along one axis: where the pulses start, their median, and where they stop, less the stray ones."""
    so_far = pulses.cumsum()
    first, middle, last = so_far.searchsorted(_CORE_SHARES * so_far[-1]).tolist()
    return first, middle, last + 1


def bounding_box(mask: Mask) -> Box:
    left, bottom, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(bottom, bottom + height, left, left + width)


def merged(boxes: Iterable[Box]) -> list[Box]:
    """Replace boxes that overlap by the box around them."""
    apart: list[Box] = []
    for box in boxes:
        while touching := next(filter(box.overlaps, apart), None):
            apart.remove(touching)
            box = box.union(touching)
        apart.append(box)
    return apart


def absorb(clouds: list[Cloud], part: Cloud) -> None:
    """Add `part` to a cloud that it mostly overlaps and does not tower over, or else to the list."""
    for index, cloud in enumerate(clouds):
        if cloud.box.mostly_overlaps(part.box) and part.box.height <= 2.5 * cloud.box.height + 12:
            clouds[index] = cloud.joined(part)
            return
    clouds.append(part)


def cluster(
    counts: Floats, mask: Mask, window: int, wanted: Callable[[Box], bool] = lambda box: True
) -> list[Cloud]:
    """Link the masked pixels that lie in each other's `window` × `window` submatrix.

    Only the clusters whose boxes are `wanted` are cut out of `counts`.
    """
    clouds = []
    for outline, box in _outlines(mask, window):
        if wanted(box):
            inside = np.zeros((box.height, box.width), np.uint8)
            cv2.drawContours(inside, [outline], 0, 1, cv2.FILLED, offset=(-box.left, -box.bottom))
            pixels = box.pixels
            clouds.append(Cloud(box, counts[pixels] * (inside.view(bool) & mask[pixels])))
    return clouds


def cluster_boxes(mask: Mask, window: int) -> list[Box]:
    """Only the boxes of `cluster`."""
    return [box for _, box in _outlines(mask, window)]


def _outlines(mask: Mask, window: int) -> list[tuple[np.ndarray, Box]]:
    """Each cluster's outer edge. A cluster that another encloses counts as part of it."""
    # Squares whose side is the reach touch exactly when their pixels are linked.
    extra = window // 2 - 1
    grown: np.ndarray = mask.view(np.uint8)
    if extra:
        grown = cv2.copyMakeBorder(grown, 0, extra, 0, extra, cv2.BORDER_CONSTANT, value=0)
        grown = cv2.dilate(grown, rectangle(extra + 1, extra + 1), anchor=(extra, extra))
    outlines, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [Box(y, y + h - extra, x, x + w - extra) for x, y, w, h in map(cv2.boundingRect, outlines)]
    return list(zip(outlines, boxes, strict=True))
