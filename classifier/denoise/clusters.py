"""Nearest-neighbour clustering, and bounding boxes (sections 3.3 and 3.4)."""

from typing import NamedTuple

import cv2
import numpy as np

from classifier.arrays import Ints, Mask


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

    def overlaps(self, other: "Box") -> bool:
        return (
            self.bottom < other.top
            and other.bottom < self.top
            and self.left < other.right
            and other.left < self.right
        )


def bounding_box(mask: Mask) -> Box:
    left, bottom, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(bottom, bottom + height, left, left + width)


def cluster(mask: Mask, window: int) -> tuple[Ints, list[Box]]:
    """Link the pixels that lie in each other's `window` × `window` submatrix.

    Returns each pixel's cluster, from 1 and with 0 for none, and the clusters' boxes.
    """
    grown, outlines, boxes = _outlines(mask, window)
    labels = np.zeros(grown.shape, np.int32)
    # Outer clusters are painted first, so that one inside a ring keeps its own label.
    for index in sorted(range(len(boxes)), key=lambda i: -boxes[i].height):
        cv2.drawContours(labels, [outlines[index]], 0, index + 1, cv2.FILLED)
    return labels[: mask.shape[0], : mask.shape[1]] * mask, boxes


def cluster_boxes(mask: Mask, window: int) -> list[Box]:
    """The boxes of `cluster`, for less."""
    return _outlines(mask, window)[2]


def _outlines(mask: Mask, window: int) -> tuple[np.ndarray, list[np.ndarray], list[Box]]:
    # Squares whose side is the reach touch exactly when their pixels are linked.
    extra = window // 2 - 1
    grown = cv2.copyMakeBorder(mask.view(np.uint8), 0, extra, 0, extra, cv2.BORDER_CONSTANT, value=0)
    grown = cv2.dilate(grown, np.ones((extra + 1, extra + 1), np.uint8), anchor=(extra, extra))
    found, family = cv2.findContours(grown, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parents = family[0, :, 3].tolist() if found else []
    outlines = [outline for outline, parent in zip(found, parents, strict=True) if parent < 0]
    rectangles = map(cv2.boundingRect, outlines)
    return grown, outlines, [Box(y, y + h - extra, x, x + w - extra) for x, y, w, h in rectangles]
