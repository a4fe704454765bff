"""Nested shells: density falls outward from a point on the base, and every contour has one shape.

The contours are those of a p-norm, which is a triangle at p = 1 and an ellipse at p = 2.
"""

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.simulate.families.shape import Cloud, Shape
from classifier.simulate.pulses import log_uniform


def standing(rng: Generator, shape: Shape) -> Cloud:
    p = rng.uniform(0.85, 1.1) if shape.triangular else rng.uniform(1.75, 2.6)
    decay = log_uniform(rng, 1.2, 6)
    # Real inner shells are flatter than the outer ones: small pulses come over the whole width.
    flattening = min(rng.uniform(0.35, 1.2), 1)
    # Squaring the height turns an ellipse into a parabola, which is still rounded.
    stretch = 1 if shape.triangular else rng.uniform(1, 1.9)
    edge = float(np.quantile(rng.gamma(2 / decay, 1, 1000), 0.99)) ** (1 / decay)

    def draw(count: int) -> tuple[Floats, Floats]:
        radius = rng.gamma(2 / decay, 1, count) ** (1 / decay) / edge
        across, up = _on_contour(rng, p, count)
        side = np.where(rng.random(count) < shape.apex, -shape.apex, 1 - shape.apex)
        return shape.apex + side * across * radius**flattening, (up * radius) ** stretch

    return draw


def floating(rng: Generator) -> Cloud:
    p, crowding = rng.uniform(1.8, 5), rng.uniform(0.5, 0.9)

    def draw(count: int) -> tuple[Floats, Floats]:
        half = 0.5 * rng.random(count) ** crowding * rng.choice((-1, 1), (2, count))
        across, up = _on_contour(rng, p, count)
        return 0.5 + half[0] * across, 0.5 + half[1] * up

    return draw


def _on_contour(rng: Generator, p: float, count: int) -> tuple[Floats, Floats]:
    """Points on a quarter of the unit p-circle, spaced so that a shell fills evenly."""
    part = rng.beta(1 / p, 1 / p, count)
    return part ** (1 / p), (1 - part) ** (1 / p)
