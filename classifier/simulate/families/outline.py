"""An outline over phase, times a law of magnitudes."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.simulate.families.shape import Cloud, Shape
from classifier.simulate.pulses import chance, log_uniform

_X = np.linspace(0, 1, 257)


def standing(rng: Generator, shape: Shape) -> Cloud:
    outline = _triangle(rng, shape.apex) if shape.triangular else _arch(rng, shape.apex)
    pedestal = rng.uniform(0, 0.2) * chance(rng, 0.4)
    outline = pedestal + (1 - pedestal) * outline
    cumulative = np.cumsum(_phase_density(rng, outline))
    law = _magnitude_law(rng, shape)
    blur_x, blur_y = (rng.uniform(0, most) * chance(rng, 0.6) for most in (0.025, 0.1))
    positions = np.interp(np.linspace(0, cumulative[-1], 1025), cumulative, _X)

    def draw(count: int) -> tuple[Floats, Floats]:
        x = positions[rng.integers(0, 1025, count)] + rng.uniform(-0.002, 0.002, count)
        y = outline[(x * 256).round().astype(int).clip(0, 256)] * law(count)
        return x + blur_x * rng.standard_normal(count), y * np.exp(blur_y * rng.standard_normal(count))

    return draw


def floating(rng: Generator) -> Cloud:
    def law() -> Callable[[int], Floats]:
        if chance(rng, 0.4):
            return lambda count: rng.normal(0.5, 0.22, count)
        a, b = (1.0, 1.0) if chance(rng, 0.5) else rng.uniform(1, 3, 2)
        return lambda count: rng.beta(a, b, count)

    along, across = law(), law()
    return lambda count: (along(count), across(count))


def _triangle(rng: Generator, apex: float) -> Floats:
    rising, falling = (1.0, 1.0) if chance(rng, 0.4) else rng.uniform(0.85, (1.4, 1.7))
    return np.minimum((_X / apex) ** rising, ((1 - _X) / (1 - apex)) ** falling)


def _arch(rng: Generator, apex: float) -> Floats:
    # Either warp moves the top to the apex: one smoothly, the other by giving each flank its own width.
    skewed = (
        _X ** (np.log(0.5) / np.log(apex)) if chance(rng, 0.5) else np.interp(_X, (0, apex, 1), (0, 0.5, 1))
    )
    away = np.abs(2 * skewed - 1)
    match rng.choice(3, p=(0.45, 0.43, 0.12)):
        case 0:
            return np.cos(away * np.pi / 2).clip(0) ** rng.uniform(0.35, 1.3)
        case 1:
            return (1 - away ** rng.uniform(1.9, 2.6)) ** rng.uniform(0.45, 1.1)
        case _:
            return np.exp(-((away * rng.uniform(1.1, 1.7)) ** 2))


def _phase_density(rng: Generator, outline: Floats) -> Floats:
    if chance(rng, 0.75):
        density = outline ** (rng.uniform(0, 1.6) * chance(rng, 0.85))
    else:
        density = _X ** rng.uniform(0.2, 1.6) * (1 - _X) ** rng.uniform(0.2, 2.2)
    ripple = rng.uniform(0, 0.35) * chance(rng, 0.3) * np.sin(_X * rng.uniform(4, 25) + rng.uniform(0, 7))
    return density * (1 + ripple) + 1e-4


def _magnitude_law(rng: Generator, shape: Shape) -> Callable[[int], Floats]:
    match rng.choice(6, p=(0.3, 0.14, 0.14, 0.22, 0.1, 0.1)):
        case 0:  # Filled to a more or less sharp edge.
            a, b = rng.uniform(0.7, 2.2), rng.uniform(0.9, 4)
            return lambda count: (1 - rng.random(count) ** (1 / b)) ** (1 / a)
        case 1:
            power = rng.uniform(0.7, 3)
            return lambda count: rng.random(count) ** power
        case 2:  # Exponential, cut at the outline.
            rate = rng.uniform(1, 5)
            return lambda count: -np.log1p(rng.random(count) * np.expm1(-rate)) / rate
        case 3:  # No edge at all.
            k = log_uniform(rng, 0.85, 3)
            return lambda count: rng.standard_exponential(count) ** (1 / k)
        case 4:  # A dense base under a long, thin tail.
            sigma, tail, reach = rng.uniform(0.3, 0.7), log_uniform(rng, 0.01, 0.15), rng.uniform(1, 2.2)
            return lambda count: rng.lognormal(0, sigma, count) * np.where(rng.random(count) < tail, reach, 1)
        case _:  # A hollow arch.
            rim, fill = rng.uniform(0.04, 0.2), rng.uniform(0.3 * shape.triangular, 0.6)
            return lambda count: np.where(
                rng.random(count) < fill, rng.random(count), rng.normal(1, rim, count)
            )
