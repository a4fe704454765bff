"""Simulate the pulses that a demo sensor with patterns picks up. Magnitudes are in mV."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.random import Generator, default_rng

from classifier.simulate import discharges, disturbances
from classifier.simulate.ageing import Specimen
from classifier.simulate.families import OUTLINE
from classifier.simulate.pulses import Pulses
from classifier.sources import Disturbance, Source

TRIGGER_MV, FLOOR_MV = 2.0, 8.0
# A defect keeps its shape for years, so each is drawn once, and every measurement samples it afresh.
POOL = 100_000


@dataclass(frozen=True)
class Moment:
    rng: Generator
    months_ago: float
    load: float  # As a share of the rating.
    heat: float = 1  # From 0 for a cold winding to 1 for a hot one.


Story: TypeAlias = Callable[[Moment], list[Pulses]]


def quiet(at: Moment) -> list[Pulses]:
    """Return the noise that every sensor has."""
    count = int(at.rng.uniform(2500, 4500))
    magnitude = TRIGGER_MV + (FLOOR_MV - TRIGGER_MV) * np.abs(at.rng.standard_normal(count)) / 2.8
    floor = Pulses.of(Disturbance.NOISE, at.rng.uniform(0, 360, count), magnitude)
    return [floor, disturbances.specks(at.rng, int(at.rng.uniform(15, 50)), 5 * FLOOR_MV)]


def steady(source: Source, height_mv: float) -> Story:
    return lambda at: [_sample(at, _main(source), 9000, height_mv)]


def young_voids(height_mv: float, closing: float = 1) -> Story:
    """Return voids that do not age. They are `closing` times as high when cold, before the bar swells."""
    return lambda at: [_sample(at, _young_specimen(), 9000, height_mv * closing ** (1 - at.heat))]


def growing_slot_discharge(at: Moment) -> list[Pulses]:
    """Level for two years, then doubling every seven months. Loose bars discharge more under load."""
    growth = 1 + 3 * 2 ** (-at.months_ago / 4.4)
    return [_sample(at, _main(Source.SLOT), 9000 * growth**0.7, 70 * growth * (0.6 + 0.5 * at.load))]


def tracking_until(cleaned_months_ago: float) -> Story:
    """Dirt builds up over 18 months, on a winding that has voids throughout."""

    def story(at: Moment) -> list[Pulses]:
        voids = _sample(at, _main(Source.INV), 9000, 42)
        dirt = 1 - (at.months_ago - cleaned_months_ago) / 18
        if not 0 < dirt <= 1:
            return [voids]
        return [voids, _sample(at, _tracking(), 300 + 900 * dirt, 42 * (1 + 0.6 * dirt))]

    return story


def ageing_voids(at: Moment) -> list[Pulses]:
    """Return the first half of an ageing run: the level hardly moves, while the pattern's shape changes."""
    return [_sample(at, _specimen_at(0.55 - at.months_ago / 70), 9000, 26)]


def noisy_sensor(at: Moment) -> list[Pulses]:
    """Simulate a noisy sensor.

    For the last 14 months, a bad cable screen has let in the exciter and a band of interference.
    """
    if at.months_ago >= 14:
        return []
    return [
        _sample(at, disturbances.noise_floor(default_rng(2), POOL, 0.05, 1), 30_000, 30),
        _sample(at, disturbances.exciter(default_rng(2), POOL, 1), 3000, 85),
        disturbances.specks(at.rng, 500, 110),
    ]


def _sample(at: Moment, pool: Pulses, count: float, height_mv: float) -> Pulses:
    chosen = at.rng.random(len(pool)) < count * at.rng.lognormal(0, 0.08) / len(pool)
    return pool.where(chosen).moved(at.rng.normal(0, 1), height_mv * at.rng.lognormal(0, 0.03))


@cache
def _main(source: Source) -> Pulses:
    return discharges.main_source(default_rng(1), OUTLINE, source)(POOL)


def _specimen_at(age: float) -> Pulses:
    return replace(Specimen.random(default_rng(2)), pulses=POOL / 2).discharges(default_rng(1), age)


@cache
def _young_specimen() -> Pulses:
    return _specimen_at(0.1)


@cache
def _tracking() -> Pulses:
    return discharges.tracking(default_rng(1), OUTLINE, POOL, floor=0.2, main_deg=45)
