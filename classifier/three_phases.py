"""Find the same pulses on two stator phases.

Each pattern is against its own phase's voltage, so pulses that two sensors both pick up lie 120° apart on
their patterns. A weaker copy is crosstalk. Copies of like strength that straddle the usual place of a cloud,
30° early on one phase and 30° late on the other, are driven by the voltage between the two phases.

The thresholds were set on simulated patterns. What is found here is a pointer for a person, not a verdict.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from classifier.arrays import Floats, Mask
from classifier.canonical import COLUMNS, ROWS, canonicalise
from classifier.images import middle_deg
from classifier.pattern import Pattern

SECTORS = 72
SECTOR_DEG = 360 // SECTORS
OUTLINE_PULSES_PER_S, FEWEST_OUTLINE_PULSES = 1, 5
STRIPE_SECTORS = 5  # A median this wide removes exciter stripes, which repeat after 120° on any machine.
CLOUD_OVER_FLOOR, COPY_OVER_FLOOR = 2.0, 1.3
FEWEST_CLOUD_SECTORS = 8
# A copy is the original times one gain, to this tolerance, over this share of the original's clouds.
GAIN_TOLERANCE, MATCHING_SHARE = 0.15, 0.6
LIKE_GAIN = 0.7
USUAL_CLOUD_DEG, STRADDLE_TOLERANCE_DEG = 45, 25


class Link(StrEnum):
    CROSSTALK = "crosstalk"
    PHASE_TO_PHASE = "phase_to_phase"
    SHARED = "shared"  # Of like strength, but not where phase-to-phase discharge lies.


@dataclass(frozen=True)
class Copy:
    link: Link
    stronger: str
    weaker: str
    gain: float  # The weaker's magnitudes over the stronger's.
    shift_deg: int  # From the stronger's pattern to the weaker's.
    clouds_deg: tuple[tuple[int, int], ...]  # Where each starts and ends on the stronger's. May pass 360°.


def outline(pattern: Pattern, phase_offset_deg: float = 0.0) -> Floats:
    """In each sector of phase, the linear magnitude that pulses reach once a second."""
    canonical = canonicalise(pattern, phase_offset_deg)
    rank = max(OUTLINE_PULSES_PER_S * (pattern.duration_s or 10), FEWEST_OUTLINE_PULSES)
    reaching = canonical.counts.reshape(ROWS, COLUMNS // 4, 4).sum(axis=2)[::-1].cumsum(axis=0)
    heights = (reaching >= rank).sum(axis=0) * (canonical.full_scale / ROWS)
    centres = (np.arange(len(heights)) + 0.5) * SECTORS / len(heights)
    heights = np.interp(np.arange(SECTORS) + 0.5, centres, heights, period=SECTORS)
    wrapped = np.pad(heights, STRIPE_SECTORS // 2, "wrap")
    return np.median(sliding_window_view(wrapped, STRIPE_SECTORS), axis=1)


def find_copies(outlines: Mapping[str, Floats]) -> list[Copy]:
    """By phase, the outlines of patterns in one unit that were measured at about the same time."""
    copies: dict[object, Copy] = {}
    for stronger, weaker in permutations(outlines, 2):
        for copy in _copies(stronger, weaker, outlines):
            # Copies of like strength are found from both sides, and are one defect.
            key = (stronger, weaker) if copy.link == Link.CROSSTALK else frozenset((stronger, weaker))
            copies.setdefault(key, copy)
    return list(copies.values())


def _copies(stronger: str, weaker: str, outlines: Mapping[str, Floats]) -> Iterator[Copy]:
    original, other = outlines[stronger], outlines[weaker]
    clouds = original > max(original.max() / 2, CLOUD_OVER_FLOOR * _floor(original))
    if clouds.sum() < FEWEST_CLOUD_SECTORS or _repeats_after_120_deg(original, clouds):
        return
    for shift_deg in (-120, 120):  # The phases may follow each other in either order.
        gain = _gain(original[clouds], np.roll(other, -shift_deg // SECTOR_DEG)[clouds], _floor(other))
        if gain is not None and gain <= 1 + GAIN_TOLERANCE:
            link = _link(gain, middle_deg(original * clouds), shift_deg)
            yield Copy(link, stronger, weaker, gain, shift_deg, _spans_deg(clouds))


def _repeats_after_120_deg(heights: Floats, clouds: Mask) -> bool:
    """As wide exciter stripes do. Such an outline would match on any two phases."""
    return bool(np.median(np.roll(heights, SECTORS // 3)[clouds] / heights[clouds]) > LIKE_GAIN)


def _floor(heights: Floats) -> float:
    return float(np.quantile(heights, 0.05))


def _gain(original: Floats, other: Floats, floor: float) -> float | None:
    """The other phase's own discharges can only add to a copy, so the gain is among the lower ratios."""
    ratios = other / original
    gain = float(np.quantile(ratios, 1 / 3))
    matching = (np.abs(ratios - gain) <= GAIN_TOLERANCE * gain) & (other > COPY_OVER_FLOOR * floor)
    nowhere_missing = np.quantile(ratios, 0.05) >= (1 - 2 * GAIN_TOLERANCE) * gain
    return gain if matching.mean() >= MATCHING_SHARE and nowhere_missing else None


def _link(gain: float, clouds_deg: float, shift_deg: int) -> Link:
    if gain < LIKE_GAIN:
        return Link.CROSSTALK
    # Within a half-cycle, a shift of -120° is one of +60°, so halfway between the two lies 30° on.
    between_deg = clouds_deg - shift_deg / 4
    astray_deg = abs((between_deg - USUAL_CLOUD_DEG + 90) % 180 - 90)
    return Link.PHASE_TO_PHASE if astray_deg <= STRADDLE_TOLERANCE_DEG else Link.SHARED


def _spans_deg(clouds: Mask) -> tuple[tuple[int, int], ...]:
    starts = np.flatnonzero(clouds & ~np.roll(clouds, 1)).tolist()
    return tuple(
        (start * SECTOR_DEG, (start + int(np.roll(clouds, -start).argmin())) * SECTOR_DEG) for start in starts
    )
