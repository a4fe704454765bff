import numpy as np
import pytest

from classifier.simulate import SPARSE, Scenario, simulate
from classifier.simulate.curriculum import any_scenario
from classifier.simulate.discharges import main_source
from classifier.simulate.families import ALL_FAMILIES
from classifier.simulate.families.shape import Shape
from classifier.sources import LAYERS, MAIN_SOURCES, Source

each_family = pytest.mark.parametrize("family", ALL_FAMILIES, ids=lambda family: family.name)


def test_a_seed_gives_the_same_pattern():
    first, second = (simulate(np.random.default_rng(4)).pattern for _ in range(2))
    assert first.to_bytes() == second.to_bytes()


@each_family
@pytest.mark.parametrize(
    ("source", "low", "high"),
    [("InV", 0.8, 1.25), ("InD", 0.8, 1.25), ("DCI", 0.3, 0.67), ("Slot", 1.5, 4), ("Corona", 1.5, 3.5)],
)
def test_clouds_have_the_height_ratio_of_their_source(family, source, low, high):
    rng = np.random.default_rng(1)
    for _ in range(4):
        pulses = main_source(rng, family, Source(source))(20_000)
        positive = (pulses.phase_deg + 35) % 360 >= 180
        ratio = np.quantile(pulses.magnitude[positive], 0.99) / np.quantile(pulses.magnitude[~positive], 0.99)
        assert low / 1.25 < ratio < high * 1.25  # The top of a thin tail is known only roughly.


@each_family
def test_triangular_clouds_are_sharper_at_the_top_than_rounded_ones(family):
    rng = np.random.default_rng(2)

    def bluntness(triangular):
        """The width at 80% of the height over that at 40%: 0.33 for a triangle, 0.58 for a parabola."""
        x, y = family.standing(rng, Shape(triangular, 0.45))(40_000)
        strips = (x * 40).astype(int)
        tops = [np.sort(y[strips == i])[-60] for i in range(40) if (strips == i).sum() >= 60]
        outline = np.convolve(tops, (0.25, 0.5, 0.25), "same")
        return (outline > 0.8 * outline.max()).sum() / (outline > 0.4 * outline.max()).sum()

    assert (
        np.median([bluntness(True) for _ in range(9)])
        < 0.45
        < np.median([bluntness(False) for _ in range(9)])
    )


def test_sparse_patterns_hold_the_stated_number_of_pd_pulses():
    rng = np.random.default_rng(3)
    counts = [len(simulate(rng, Scenario([s], SPARSE)).layer(s)) for s in MAIN_SOURCES * 8]
    assert 1700 < min(counts) < max(counts) < 7000


def test_every_origin_occurs_and_every_pulse_is_recorded():
    rng, seen = np.random.default_rng(5), set()
    for _ in range(120):
        sample = simulate(rng, any_scenario(rng, ALL_FAMILIES))
        seen |= set(np.unique(sample.pulses.layer).tolist())
        assert sample.instrument.most_counts or sample.pattern.pulses == len(sample.pulses)
    assert seen == set(range(len(LAYERS)))
