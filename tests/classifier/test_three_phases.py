import numpy as np
import pytest

from classifier.pattern import Pattern
from classifier.three_phases import Link, find_copies, outline


def phase(seed, *clouds, stripes=False, offset_deg=0):
    """The outline of noise and of clouds (start in degrees, height in mV), 80° wide in each half-cycle."""
    rng = np.random.default_rng(seed)
    parts = [(rng.uniform(0, 360, 5000), rng.uniform(2, 8, 5000))]
    for start_deg, height in clouds:
        along = rng.random(10_000)
        angles = start_deg + 80 * along + 180 * rng.integers(2, size=10_000)
        parts.append((angles, height * np.sin(np.pi * along) * rng.random(10_000)))
    if stripes:
        parts.append((60 * rng.integers(6, size=9000) + rng.uniform(0, 24, 9000), rng.uniform(0, 90, 9000)))
    phase_deg, amplitude = map(np.concatenate, zip(*parts, strict=True))
    return outline(Pattern.from_pulses(phase_deg - offset_deg, amplitude, "mV", 10), offset_deg)


@pytest.mark.parametrize("shift_deg", [-120, 120])
def test_a_weak_copy_120_degrees_away_is_crosstalk_from_the_stronger_phase(shift_deg):
    outlines = {"A": phase(0), "B": phase(1, (5, 200)), "C": phase(2, (5 + shift_deg, 60), offset_deg=70)}
    [copy] = find_copies(outlines)
    assert (copy.link, copy.stronger, copy.weaker, copy.shift_deg) == (Link.CROSSTALK, "B", "C", shift_deg)
    assert copy.gain == pytest.approx(0.3, abs=0.04)
    # A sine is over half its height from a sixth to five sixths of its width.
    assert np.allclose(copy.clouds_deg, [(18, 72), (198, 252)], atol=6)


def test_crosstalk_is_found_beside_a_phases_own_discharge():
    [copy] = find_copies({"A": phase(0, (5, 200)), "B": phase(1, (5, 150), (125, 60))})
    assert (copy.link, copy.stronger) == (Link.CROSSTALK, "A")


@pytest.mark.parametrize(("early", "late"), ["AB", "BA"])
def test_like_clouds_30_degrees_early_and_late_are_one_defect(early, late):
    [copy] = find_copies({early: phase(0, (-25, 200)), late: phase(1, (35, 190))})
    assert copy.link == Link.PHASE_TO_PHASE


def test_like_clouds_elsewhere_are_only_shared():
    [copy] = find_copies({"A": phase(0, (65, 200)), "B": phase(1, (125, 190))})
    assert copy.link == Link.SHARED


@pytest.mark.parametrize(
    "outlines",
    [
        lambda: [phase(0), phase(1)],
        lambda: [phase(0, (5, 200)), phase(1)],
        lambda: [phase(0, (5, 200)), phase(1, (5, 60))],
        lambda: [phase(0, stripes=True), phase(1, stripes=True)],
        lambda: [phase(0, (5, 200)), outline(Pattern.from_matrix(np.zeros((8, 8), int), (0, 1), "mV"))],
    ],
    ids=["noise", "one defect", "a defect each", "exciter stripes", "no pulses"],
)
def test_nothing_else_is_a_copy(outlines):
    assert not find_copies(dict(zip("AB", outlines(), strict=True)))
