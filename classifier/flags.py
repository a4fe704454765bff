"""Checks on the measurement itself, whatever sources it shows."""

import numpy as np

from classifier.arrays import Floats
from classifier.canonical import COLUMNS, Canonical
from classifier.findings import Finding
from classifier.quantities import Spectra
from classifier.result import Flag
from classifier.sources import mains_among

# Where in its half-cycle the middle of a main cloud can lie.
EARLIEST_CLOUD_DEG, LATEST_CLOUD_DEG = -5, 82
FEWEST_PULSES, FEWEST_MAIN_PULSES = 100, 500
# In standard deviations of chance. Noise passes this in about one pattern of 10,000.
STRUCTURE_SIGMAS = 4.5
_BANDS, _SECTORS = 4, 16


def has_phase_structure(canonical: Canonical) -> bool:
    """Whether pulses depend on phase at all: a chi-squared test in each of four bands of magnitude."""
    bands = canonical.counts.reshape(_BANDS, -1, COLUMNS).sum(axis=1)
    blocks = bands.reshape(_BANDS, _SECTORS, -1).sum(axis=2)
    expected = blocks.sum(axis=1, keepdims=True) / _SECTORS
    chi_squared = ((blocks - expected) ** 2 / np.maximum(expected, 1)).sum(axis=1).max()
    # Wilson and Hilferty: the cube root of chi-squared is nearly normal.
    variance = 2 / (9 * (_SECTORS - 1))
    return bool((np.cbrt(chi_squared / (_SECTORS - 1)) - 1 + variance) / np.sqrt(variance) > STRUCTURE_SIGMAS)


def has_lost_reference(chances: Floats) -> bool:
    return bool(chances[Finding.REFERENCE_LOST] > 0.5)


def raise_flags(chances: Floats, spectra: Spectra, main_cloud_deg: float | None) -> tuple[Flag, ...]:
    raised = {
        Flag.PHASE_REFERENCE_LOST: has_lost_reference(chances),
        Flag.PHASE_REFERENCE_SHIFTED: main_cloud_deg is not None and _is_misplaced(main_cloud_deg),
        Flag.CLIPPING: spectra.raw.is_clipped,
        Flag.EXCITER_PULSES: chances[Finding.EXCITER] > 0.5,
        Flag.CROSSTALK: chances[Finding.CROSSTALK] > 0.5,
        Flag.TOO_FEW_PULSES: _has_too_few_pulses(spectra),
    }
    return tuple(flag for flag, is_raised in raised.items() if is_raised)


def _is_misplaced(cloud_deg: float) -> bool:
    return (cloud_deg - EARLIEST_CLOUD_DEG) % 180 > LATEST_CLOUD_DEG - EARLIEST_CLOUD_DEG


def _has_too_few_pulses(spectra: Spectra) -> bool:
    mains = [spectra.by_layer[source].pulses for source in mains_among(spectra.by_layer)]
    return spectra.raw.pulses < FEWEST_PULSES or (bool(mains) and sum(mains) < FEWEST_MAIN_PULSES)
