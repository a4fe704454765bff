"""Checks on the measurement itself, whatever sources it shows."""

import numpy as np

from classifier.arrays import Floats
from classifier.attribution import Attribution
from classifier.canonical import COLUMNS, ROWS, Canonical
from classifier.findings import Finding
from classifier.quantities import Spectrum
from classifier.result import Flag
from classifier.sources import MAIN_SOURCES

# Where in its half-cycle the middle of a main cloud can lie.
EARLIEST_CLOUD_DEG, LATEST_CLOUD_DEG = -5, 82
FEWEST_PULSES, FEWEST_MAIN_PULSES = 100, 500
# In standard deviations of chance. Noise passes this in about one pattern of 10,000.
STRUCTURE_SIGMAS = 4.5
_BANDS, _SECTORS = 4, 16
_TWICE_THE_PHASE = np.exp(4j * np.pi * (np.arange(COLUMNS) + 0.5) / COLUMNS)


def has_phase_structure(canonical: Canonical) -> bool:
    """Whether pulses depend on phase at all: a chi-squared test in each of four bands of magnitude."""
    blocks = (
        canonical.counts.reshape(_BANDS, -1, COLUMNS).sum(axis=1).reshape(_BANDS, _SECTORS, -1).sum(axis=2)
    )
    expected = blocks.mean(axis=1, keepdims=True)
    chi_squared = ((blocks - expected) ** 2 / np.maximum(expected, 1)).sum(axis=1).max()
    # Wilson and Hilferty: the cube root of chi-squared is nearly normal.
    variance = 2 / (9 * (_SECTORS - 1))
    return bool((np.cbrt(chi_squared / (_SECTORS - 1)) - 1 + variance) / np.sqrt(variance) > STRUCTURE_SIGMAS)


def main_cloud_phase_deg(canonical: Canonical, attribution: Attribution) -> float:
    """The middle of the main clouds within a half-cycle, weighted by magnitude."""
    shares = attribution.shares[: len(MAIN_SOURCES)].sum(axis=0)[attribution.place_of_pixel]
    by_column = np.arange(ROWS, dtype=np.float32) @ (shares.reshape(ROWS, COLUMNS) * canonical.counts)
    return float(np.angle(by_column @ _TWICE_THE_PHASE, deg=True) / 2)


def raise_flags(
    chances: Floats, raw: Spectrum, main_pulses: float | None, main_deg: float | None
) -> tuple[Flag, ...]:
    """`main_pulses` and `main_deg` are None where no main source was named."""
    span_deg = LATEST_CLOUD_DEG - EARLIEST_CLOUD_DEG
    raised = {
        Flag.PHASE_REFERENCE_LOST: chances[Finding.REFERENCE_LOST] > 0.5,
        Flag.PHASE_REFERENCE_SHIFTED: main_deg is not None
        and (main_deg - EARLIEST_CLOUD_DEG) % 180 > span_deg,
        Flag.CLIPPING: raw.is_clipped,
        Flag.EXCITER_PULSES: chances[Finding.EXCITER] > 0.5,
        Flag.CROSSTALK: chances[Finding.CROSSTALK] > 0.5,
        Flag.TOO_FEW_PULSES: raw.pulses < FEWEST_PULSES
        or (main_pulses is not None and main_pulses < FEWEST_MAIN_PULSES),
    }
    return tuple(flag for flag, is_raised in raised.items() if is_raised)
