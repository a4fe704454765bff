"""What a family of clouds is asked for, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from classifier.arrays import Floats

# Draws that many pulses as (x, y). x runs over the cloud's width, about 0–1, and y up from 0.
Cloud = Callable[[int], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Shape:
    triangular: bool
    apex: float  # Where along the width the cloud is tallest, 0–1. A steep front is a small apex.


@dataclass(frozen=True)
class Family:
    name: str
    standing: Callable[[Generator, Shape], Cloud]  # A cloud that stands on the noise gap.
    floating: Callable[[Generator], Cloud]  # One that fills about 0–1 in y, for gap and tracking.
