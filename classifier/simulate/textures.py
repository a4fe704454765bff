"""Irregularities that any family's clouds can have. They keep the kind of a cloud's outline."""

import cv2
import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.simulate.families.shape import Cloud, Family, Shape
from classifier.simulate.pulses import chance, log_uniform

_FIELD = 64


def standing_cloud(rng: Generator, family: Family, shape: Shape) -> Cloud:
    """One of the family's clouds, perhaps irregular, with 99% of its pulses under a height of 1."""
    cloud = _unit_high(family.standing(rng, shape))
    if chance(rng, 0.45):
        return cloud
    if chance(rng, 0.45):
        core = _unit_high(family.standing(rng, shape))
        cloud = _mixed(rng, cloud, _scaled(core, rng.uniform(0.25, 0.85)), rng.uniform(0.3, 0.85))
    if chance(rng, 0.65):
        cloud = mottled(rng, cloud)
    if chance(rng, 0.3):
        cloud = _mixed(rng, cloud, _scaled(cloud, rng.uniform(1.2, 2)), log_uniform(rng, 0.002, 0.03))
    if not shape.triangular and chance(rng, 0.1):
        cloud = _mixed(rng, cloud, _rabbit_ear(rng), log_uniform(rng, 0.01, 0.08))
    return _unit_high(cloud)


def floating_cloud(rng: Generator, family: Family) -> Cloud:
    cloud = family.floating(rng)
    return mottled(rng, cloud) if chance(rng, 0.25) else cloud


def mottled(rng: Generator, cloud: Cloud) -> Cloud:
    """Thin the cloud by a smooth random field, which leaves lumps, streaks or layers."""
    grain = [int(log_uniform(rng, 1, 24)) for _ in range(2)]
    field = cv2.resize(rng.standard_normal(grain), (_FIELD, _FIELD), interpolation=cv2.INTER_CUBIC)
    kept = np.exp(rng.uniform(0.3, 1) * (field.clip(-1.5, 1) - 1))

    def passing(count: int) -> tuple[Floats, Floats]:
        x, y = cloud(count)
        row, column = ((0.75 * value + 0.1) * _FIELD for value in (y, x))
        passes = rng.random(len(x)) < kept[row.astype(int) % _FIELD, column.astype(int) % _FIELD]
        return x[passes], y[passes]

    share = (len(passing(1000)[0]) + 1) / 1001
    return lambda count: passing(round(count / share))


def _rabbit_ear(rng: Generator) -> Cloud:
    """A void's first discharge of each half-cycle grows the longer it waits."""
    reach, height = rng.uniform(0.25, 0.55), rng.uniform(0.9, 1.5)

    def draw(count: int) -> tuple[Floats, Floats]:
        wait = rng.beta(1.3, 2, count)
        return reach * wait + rng.normal(0, 0.015, count), height * np.sin(1.3 * wait)

    return draw


def _mixed(rng: Generator, cloud: Cloud, other: Cloud, share: float) -> Cloud:
    def draw(count: int) -> tuple[Floats, Floats]:
        others = rng.binomial(count, share)
        x, y = (np.concatenate(both) for both in zip(cloud(count - others), other(others), strict=True))
        return x, y

    return draw


def _scaled(cloud: Cloud, gain: float) -> Cloud:
    def draw(count: int) -> tuple[Floats, Floats]:
        x, y = cloud(count)
        return x, y * gain

    return draw


def _unit_high(cloud: Cloud) -> Cloud:
    y = cloud(2500)[1]
    return _scaled(cloud, 1 / float(np.sort(y)[len(y) * 99 // 100]))
