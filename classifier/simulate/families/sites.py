"""A sum of many small sites. Each fires pulses of one size within its own window of phase.

Larger sites need more field, so their windows are shorter. A window that shrinks in proportion to the size
builds a triangle, and one that closes only near the largest size builds an arch.
"""

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.simulate.families.shape import Cloud, Shape
from classifier.simulate.pulses import log_uniform


def standing(rng: Generator, shape: Shape) -> Cloud:
    sites = int(log_uniform(rng, 30, 400))
    size = (np.arange(sites) + rng.random(sites)) / sites
    if shape.triangular:
        window = (1 - size) ** rng.uniform(0.9, 1.3)
    else:
        window = (1 - size ** rng.uniform(1, 2.2)) ** rng.uniform(0.4, 0.58)
    ragged = rng.uniform(0, 0.03)
    opens = shape.apex * (1 - window) + rng.normal(0, ragged, sites)
    activity = window * np.exp(-rng.uniform(0, 4.5) * size) * rng.lognormal(0, rng.uniform(0.1, 0.6), sites)
    return _fire(rng, opens, window, size, activity, scatter=rng.uniform(0.03, 0.12) * (size + 0.1))


def floating(rng: Generator) -> Cloud:
    sites = rng.integers(6, 30)
    size = (np.arange(sites) + rng.random(sites)) / sites
    window = rng.uniform(0.65, 1, sites)
    activity = rng.lognormal(0, 0.4, sites) * (0.3 + np.sin(np.pi * size))
    return _fire(rng, rng.random(sites) * (1 - window), window, size, activity, np.full(sites, 0.9 / sites))


def _fire(
    rng: Generator, opens: Floats, window: Floats, size: Floats, activity: Floats, scatter: Floats
) -> Cloud:
    early, late = rng.uniform(1, 1.7, 2)

    def draw(count: int) -> tuple[Floats, Floats]:
        site = np.repeat(np.arange(len(size)), rng.multinomial(count, activity / activity.sum()))
        within = (1 - rng.random(count) ** (1 / late)) ** (1 / early)
        return opens[site] + window[site] * within, np.abs(rng.normal(size[site], scatter[site]))

    return draw
