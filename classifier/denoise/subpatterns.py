"""PRPD decomposition: M1 and M2 become the ANGPD and the N-ANGPD sub-pattern (section 3.4)."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from classifier.arrays import Floats, Ints, Mask
from classifier.canonical import COLUMNS, ROWS
from classifier.denoise.clusters import Box, Cloud, absorb, cluster
from classifier.denoise.interference import Signal
from classifier.denoise.phases import PhaseBounds, dominant_columns
from classifier.images import moving_sums, row_counts

WINDOW = 13
LEAST_SPAN, LEAST_PULSES = 12, 25  # Anything smaller is a few specks, or a shred of a cloud's tail.
TALL_REACH = 7  # An ANGPD cluster may start a seventh of its height above the ground.
BURST_ROWS, BURST_RATIO = 6, 8
NEARBY_ROWS, LEAST_CONTRAST = 4, 0.15  # A cloud's density over that of the noise within those rows of it.
MOST_CLOUDS = 24
TAIL_ROWS, TAIL_PULSES = 20, 1.5  # A tail ends where this many rows hold fewer pulses than this.
TAIL_RATIO = 2.5


def split_clusters(counts: Floats, kept: Mask, signal: Signal) -> tuple[list[Cloud], list[Cloud]]:
    """The ANGPD clusters, which stand on the noise gap, and the N-ANGPD ones."""
    clusters = _clusters(counts, kept, signal, _is_large)
    standing = [each for each in clusters if _stands(each.box, signal)]
    return standing, [each for each in clusters if not _stands(each.box, signal)]


def floating_clusters(counts: Floats, kept: Mask, signal: Signal) -> list[Cloud]:
    """Only the N-ANGPD clusters."""
    return _clusters(counts, kept, signal, lambda box: _is_large(box) and not _stands(box, signal))


def _clusters(counts: Floats, kept: Mask, signal: Signal, wanted: Callable[[Box], bool]) -> list[Cloud]:
    # A band of noise must not cut a cloud in two, so its rows repeat one from just under it.
    under = np.maximum.accumulate(np.where(signal.hidden, 0, np.arange(ROWS) - 1))
    kept = kept | (kept.take(under, axis=0) & signal.hidden[:, None])
    return [each for each in cluster(counts, kept, WINDOW, wanted) if each.counts.sum() >= LEAST_PULSES]


def _is_large(box: Box) -> bool:
    return box.height >= LEAST_SPAN or box.width >= LEAST_SPAN


def _stands(box: Box, signal: Signal) -> bool:
    # A tall cloud may start a little higher, where the detector was too busy to record small pulses.
    return box.bottom <= signal.ground + box.height // TALL_REACH


def n_angpd_clouds(counts: Floats, clusters: Sequence[Cloud], separated: Sequence[Cloud]) -> list[Cloud]:
    """The union of the separated clouds and the N-ANGPD clusters, which are taken out of `counts`."""
    clouds = list(separated)
    for box, members in clusters:
        own = counts[box.pixels] * (members > 0)
        counts[box.pixels] -= own
        # The same cloud comes from both filtering paths, and a separated one leaves its fringe behind.
        absorb(clouds, Cloud(box, own))
    by_size = sorted(clouds, key=lambda cloud: -cloud.counts.sum())[:MOST_CLOUDS]
    return [cloud for cloud in by_size if cloud.counts.sum() >= LEAST_PULSES]


def is_in_noise(cloud: Cloud, signal: Signal) -> bool:
    """Whether a cloud is a swell of the noise: it starts in the floor, or is lost beside a band."""
    box, pulses, _ = cloud.core()
    noise = signal.level[max(box.bottom - NEARBY_ROWS, 0) : box.top + NEARBY_ROWS].max()
    floor_top = signal.gap + int(signal.hidden[signal.gap :].argmin())
    return box.bottom <= floor_top or bool(pulses < LEAST_CONTRAST * noise * box.height * box.width)


def label_clouds(clouds: Sequence[Cloud], rest: Floats) -> Ints:
    """Give a pixel the number, from 1, of a cloud that has more of its pulses than `rest` does."""
    labels = np.zeros((ROWS, COLUMNS), np.uint8)
    for number, (box, counts) in enumerate(clouds, start=1):
        rows, columns = slice(box.bottom, box.top), np.arange(box.left, box.right) % COLUMNS
        labels[rows, columns] = np.where(counts > rest[rows, columns], number, labels[rows, columns])
    return labels


def angpd_clouds(
    counts: Floats, both: tuple[PhaseBounds, PhaseBounds], signal: Signal
) -> tuple[Floats, Floats]:
    """The counts between each cloud's phase bounds, up to where even its thin tail ends.

    The filters would drop the tail, which holds the pulses that set Qm.
    """
    faint, others = signal.faint & ~signal.hidden[:, None], ~dominant_columns(both)
    by_chance = moving_sums(row_counts(faint & others), TAIL_ROWS + 1) / (np.count_nonzero(others) or 1)
    clouds = []
    for bounds in both:
        lone = _lone_pulses(faint.take(bounds.columns, axis=1), by_chance * bounds.width)
        cloud = _without_bursts(counts.take(bounds.columns, axis=1) + lone, signal.gap)
        clouds.append(_to_end_of_tail(cloud, signal))
    return clouds[0], clouds[1]


def _to_end_of_tail(cloud: Floats, signal: Signal) -> Floats:
    ahead = np.convolve(cloud.sum(axis=1), np.ones(TAIL_ROWS))[TAIL_ROWS - 1 :]
    ended = (ahead < TAIL_PULSES) & ~signal.hidden
    ended[: signal.ground] = False
    if ended.any():
        cloud[ended.argmax() + TAIL_ROWS // 2 :] = 0
    return cloud


def _lone_pulses(faint: Mask, by_chance: Floats) -> Mask:
    """Pulses too scattered to stand out, in rows where they are far more common here than at other phases."""
    return faint & (moving_sums(row_counts(faint), TAIL_ROWS + 1) > TAIL_RATIO * by_chance + 1)[:, None]


def _without_bursts(cloud: Floats, gap: int) -> Floats:
    """Noise that just passes the trigger is a thin, crowded layer under a cloud, and is no part of it."""
    totals = cloud[gap : gap + 4 * BURST_ROWS].sum(axis=1).tolist()
    if len(totals) == 4 * BURST_ROWS:
        next_up, further = fmean(totals[BURST_ROWS : 2 * BURST_ROWS]), fmean(totals[2 * BURST_ROWS :])
        # A short cloud also falls steeply, but goes on falling.
        if max(totals[:BURST_ROWS]) > BURST_RATIO * next_up and further > next_up / BURST_RATIO:
            crowded = gap + np.flatnonzero(np.array(totals[:BURST_ROWS]) > 2 * next_up)
            cloud[crowded] = np.minimum(cloud[crowded], cloud[crowded + BURST_ROWS])
    return cloud
