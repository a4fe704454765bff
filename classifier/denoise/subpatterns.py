"""PRPD decomposition: M1 and M2 become the ANGPD and the N-ANGPD sub-pattern (section 3.4)."""

from collections.abc import Sequence

import numpy as np

from classifier.arrays import Floats, Ints, Mask
from classifier.canonical import COLUMNS, ROWS
from classifier.denoise.clusters import Cloud, cluster
from classifier.denoise.interference import Signal
from classifier.denoise.phases import PhaseBounds

WINDOW = 13
LEAST_SPAN, LEAST_PULSES = 12, 25  # Anything smaller is a few specks, or a shred of a cloud's tail.
MOST_CLOUDS = 24
TAIL_ROWS, TAIL_PULSES = 20, 3


def split_clusters(counts: Floats, kept: Mask, ground: int) -> tuple[list[Cloud], list[Cloud]]:
    """The ANGPD clusters, which start no higher than `ground`, and the N-ANGPD ones."""
    clusters = [
        each for each in cluster(counts, kept, WINDOW, LEAST_SPAN) if each.counts.sum() >= LEAST_PULSES
    ]
    return [c for c in clusters if c.box.bottom <= ground], [c for c in clusters if c.box.bottom > ground]


def n_angpd_clouds(counts: Floats, clusters: Sequence[Cloud], separated: Sequence[Cloud]) -> list[Cloud]:
    """The union of the separated clouds and the N-ANGPD clusters, which are taken out of `counts`."""
    clouds = list(separated)
    for box, members in clusters:
        own = counts[box.pixels] * (members > 0)
        counts[box.pixels] -= own
        # The same cloud comes from both filtering paths, and a separated one leaves its fringe behind.
        same = next((index for index, cloud in enumerate(clouds) if cloud.box.mostly_overlaps(box)), None)
        if same is not None:
            clouds[same] = clouds[same].joined(Cloud(box, own))
        elif own.sum() >= LEAST_PULSES:
            clouds.append(Cloud(box, own))
    return sorted(clouds, key=lambda cloud: -cloud.counts.sum())[:MOST_CLOUDS]


def label_clouds(clouds: Sequence[Cloud], rest: Floats) -> Ints:
    """Give a pixel the number, from 1, of a cloud that has more of its pulses than `rest` does."""
    labels = np.zeros((ROWS, COLUMNS), np.uint8)
    for number, (box, counts) in enumerate(clouds, start=1):
        rows, columns = slice(box.bottom, box.top), np.arange(box.left, box.right) % COLUMNS
        labels[rows, columns] = np.where(counts > rest[rows, columns], number, labels[rows, columns])
    return labels


def angpd_cloud(counts: Floats, bounds: PhaseBounds, signal: Signal) -> Floats:
    """The counts between a cloud's phase bounds, up to where even its thin tail ends.

    The filters would drop the tail, which holds the pulses that set Qm.
    """
    cloud = counts[:, bounds.columns]
    ahead = np.convolve(cloud.sum(axis=1), np.ones(TAIL_ROWS))[TAIL_ROWS - 1 :]
    ended = (ahead < TAIL_PULSES) & ~signal.hidden
    ended[: signal.ground] = False
    if ended.any():
        cloud[ended.argmax() + TAIL_ROWS // 2 :] = 0
    return cloud
