"""A physical model: cavities that charge with the voltage, wait for a free electron, and remember.

Each cavity's field is the applied field less that of the charge left by its earlier discharges. A closed
void discharges whole, so its pulses follow the voltage's slope and the cloud is rounded. A flat delamination
first spreads over more of its area, then uses it up, so its pulses rise and fall in straight lines.
"""

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.simulate.families.shape import Cloud, Shape
from classifier.simulate.pulses import log_uniform

STEPS, CAVITIES = 40, 500


def standing(rng: Generator, shape: Shape) -> Cloud:
    steps, drops = _discharges(rng, shape)
    sizes, spread = rng.uniform(0.8, 2.5), rng.uniform(0.02, 0.15)

    def draw(count: int) -> tuple[Floats, Floats]:
        picked = rng.integers(0, len(steps), count)
        x = (steps[picked] + rng.random(count)) / STEPS
        # Coupling falls with a cavity's distance from the sensor.
        y = drops[picked] * rng.random(count) ** sizes * rng.lognormal(0, spread, count)
        return x, y * _free_area(x, shape.apex) if shape.triangular else y

    return draw


def floating(rng: Generator) -> Cloud:
    """A gap sparks at a fixed voltage, as often as the slope allows, and overshoots while it waits."""
    reach, waits = rng.uniform(0.6, 0.98), rng.uniform(2, 8)

    def draw(count: int) -> tuple[Floats, Floats]:
        x = 0.5 + np.arcsin(rng.uniform(-reach, reach, count)) / (2 * np.arcsin(reach))
        return x, 0.5 + 0.22 * (rng.gamma(waits, 1, count) - waits) / np.sqrt(waits)

    return draw


def _discharges(rng: Generator, shape: Shape) -> tuple[Floats, Floats]:
    """Step through the part of a half-cycle in which the field rises: each discharge's step and drop."""
    x = (np.arange(STEPS) + 0.5) / STEPS
    slope = np.sin(np.pi * x ** (np.log(0.5) / np.log(max(shape.apex, 0.3)))) ** rng.uniform(0.6, 1.1)
    if shape.triangular:
        slope = 0.85 + 0.15 * slope
    inception = rng.uniform(0, rng.uniform(0.3, 1.2), CAVITIES)
    electron_rate, residual = log_uniform(rng, 0.5, 0.9), rng.uniform(0, 0.3)
    # A delamination keeps the charge of the last half-cycle, so it starts ready to fire.
    field = inception + rng.exponential(0.6, CAVITIES) if shape.triangular else np.zeros(CAVITIES)
    electrons = rng.random((STEPS, CAVITIES)) < electron_rate
    drops = np.zeros((STEPS, CAVITIES))
    for step in range(STEPS):
        field += slope[step]
        drops[step] = (field - residual * inception) * (electrons[step] & (field > inception))
        field -= drops[step]
    steps, cavities = np.nonzero(drops)
    return steps.astype(float), drops[steps, cavities]


def _free_area(x: Floats, apex: float) -> Floats:
    return np.minimum(x / apex, (1 - x) / (1 - apex))
