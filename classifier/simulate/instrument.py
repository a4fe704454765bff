"""How an instrument turns pulses into a pattern: its sign, range, converter and bins."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.pattern import Pattern
from classifier.simulate.pulses import Pulses, chance, log_uniform
from classifier.sources import LAYERS, Disturbance

FEWEST_STEPS = 16  # Under a cloud of the scene's height. No one would save a coarser pattern.
_BINS = ((256, 256), (128, 128), (64, 64), (100, 100), (200, 360), (128, 256), (512, 180), None)
_BIN_SHARES = (0.52, 0.1, 0.04, 0.03, 0.04, 0.04, 0.03, 0.2)


class Sign(StrEnum):
    COUPLER = "coupler"  # Against the voltage.
    VOLTAGE = "voltage"
    DROPPED = "dropped"
    RINGING = "ringing"  # Either, as the largest lobe falls.


@dataclass(frozen=True)
class Instrument:
    full_scale: float
    bins: tuple[int, int] | None = (256, 256)  # Amplitude by phase; None saves a list of pulses.
    sign: Sign = Sign.COUPLER
    converter_step: float = 0.0
    most_counts: int | None = None  # Some detectors stop counting a cell.
    duration_s: float = 700 / 60
    line_hz: float = 60.0
    unit: str = "mV"

    def record(self, pulses: Pulses) -> Pattern:
        magnitude = pulses.magnitude
        if self.converter_step:
            magnitude = (np.floor(magnitude / self.converter_step) + 0.5) * self.converter_step
        amplitude = np.minimum(magnitude, self.full_scale * (1 - 1e-5)) * self._signs(pulses)
        if self.bins is None:
            return Pattern.from_pulses(pulses.phase_deg, amplitude, self.unit, self.duration_s, self.line_hz)
        height, width = self.bins
        low = 0.0 if self.sign == Sign.DROPPED else -self.full_scale
        rows = ((amplitude - low) * (height / (self.full_scale - low))).astype(np.int32)
        columns = np.floor(pulses.phase_deg * (width / 360)).astype(np.int32) % width
        counts = np.bincount(rows * width + columns, minlength=height * width).clip(0, self.most_counts)
        span = low, self.full_scale
        return Pattern.from_matrix(counts.reshape(self.bins), span, self.unit, self.duration_s, self.line_hz)

    def _signs(self, pulses: Pulses) -> Floats | float:
        if self.sign == Sign.DROPPED:
            return 1.0
        # Noise, and every pulse that rings, has either sign. The rest take theirs from the half-cycle.
        either = (pulses.layer == LAYERS.index(Disturbance.NOISE)) | (self.sign == Sign.RINGING)
        negative = either.copy()
        negative[::2] = False
        half_cycle = np.floor((pulses.phase_deg + 30) / 180).astype(np.int8) & 1
        negative |= ~either & (half_cycle == (self.sign == Sign.VOLTAGE))
        return 1 - 2 * negative.astype(np.float32)


def random_instrument(rng: Generator, height: float, top: float) -> Instrument:
    """An instrument for a scene whose main cloud is `height` tall and whose activity ends at `top`."""
    if chance(rng, 0.08):
        full_scale = top * rng.uniform(0.7, 0.95)
    else:
        full_scale = top * (log_uniform(rng, 1.05, 1.8) if chance(rng, 0.7) else log_uniform(rng, 1.8, 5))
    sign = Sign(rng.choice(list(Sign), p=(0.45, 0.2, 0.2, 0.15)))
    bins = _BINS[rng.choice(len(_BINS), p=_BIN_SHARES)]
    rows = 128.0 if bins is None else bins[0] / (1 if sign == Sign.DROPPED else 2)
    full_scale = min(full_scale, max(top, height * rows / FEWEST_STEPS))
    step = min(full_scale / rows * rng.uniform(1.3, 4), height / FEWEST_STEPS) if chance(rng, 0.12) else 0.0
    most_counts = int(rng.choice((20, 63, 255))) if chance(rng, 0.05) else None
    line_hz = float(rng.choice((50, 60)))
    duration_s = 700 / line_hz if chance(rng, 0.7) else log_uniform(rng, 1, 30)
    return Instrument(
        full_scale, bins, sign, step * (step > full_scale / rows), most_counts, duration_s, line_hz
    )
