"""Simulated ageing runs: specimens of insulation whose patterns change gradually from new to failing.

A new cavity waits long for a free electron, which draws "rabbit ears" over its cloud. As its walls start to
conduct, the ears fade and a swarm of small pulses widens the base. Then a tree grows from it, with a taller
and more lopsided triangle that leans towards the voltage's crest. This is a sketch for exercising the
network, fitted to no measurement.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator, default_rng

from classifier.ageing.stages import Stage
from classifier.arrays import Floats
from classifier.pattern import Pattern
from classifier.simulate import disturbances
from classifier.simulate.families import ALL_FAMILIES
from classifier.simulate.families.shape import Cloud, Family, Shape
from classifier.simulate.instrument import random_instrument
from classifier.simulate.pulses import Pulses, chance, log_uniform
from classifier.simulate.textures import standing_cloud
from classifier.sources import Source

Ages = dict[Stage, tuple[float, float]]  # As shares of the run.
# Someone who assigns stages by date leaves out the changes between them.
LABELLED_AGES: Ages = {Stage.START: (0, 0.27), Stage.MIDDLE: (0.37, 0.63), Stage.END: (0.73, 1)}
ALL_AGES: Ages = {Stage.START: (0, 1 / 3), Stage.MIDDLE: (1 / 3, 2 / 3), Stage.END: (2 / 3, 1)}


@dataclass(frozen=True, eq=False)
class Site:
    """One kind of discharge in a specimen, at its strongest."""

    cloud: Cloud
    start_deg: float
    width_deg: float
    height: float
    ratio: float  # The positive cloud's height over the negative one's.
    share: float  # Its pulses over the cavity's.

    def draw(self, rng: Generator, pulses: float, gain: float = 1.0) -> Pulses:
        parts, count = [], pulses * self.share * rng.lognormal(0, 0.3) / 2
        for half, height in enumerate(np.array([1, self.ratio]) / np.sqrt(self.ratio)):
            x, y = self.cloud(round(count) + 1)
            phase_deg = self.start_deg + 180 * half + x * self.width_deg
            parts.append(Pulses.of(Source.INV, phase_deg, y * height * rng.lognormal(0, 0.04)))
        return Pulses.join(parts).moved(rng.normal(0, 2), gain * self.height * rng.lognormal(0, 0.06))


@dataclass(frozen=True, eq=False)
class Specimen:
    """Magnitudes are relative to the new cavity's cloud."""

    cavity: Site
    ears: Site
    swarm: Site
    tree: Site
    ears_fade: float  # The age at which half of the ears' pulses are gone,
    tree_starts: float  # and that at which the tree has half of its own.
    pace: float  # How much of the run such a change takes.
    pulses: float
    trigger: float
    floor: float
    bench: int  # Seeds the instrument and the lasting interference, which stay for the whole run.

    @classmethod
    def random(cls, rng: Generator) -> Self:
        family = ALL_FAMILIES[rng.integers(len(ALL_FAMILIES))]
        trigger = log_uniform(rng, 0.02, 0.15)
        return cls(
            *_sites(rng, family),
            ears_fade=rng.normal(0.32, 0.025),
            tree_starts=rng.normal(0.68, 0.025),
            pace=rng.uniform(0.1, 0.25),
            pulses=log_uniform(rng, 3000, 40_000),
            trigger=trigger,
            floor=trigger + log_uniform(rng, 0.03, 0.25),
            bench=int(rng.integers(2**31)),
        )

    def discharges(self, rng: Generator, age: float) -> Pulses:
        young, treed = 1 - self._past(self.ears_fade, age), self._past(self.tree_starts, age)
        pulses = self.pulses * rng.lognormal(0, 0.25)
        return Pulses.join(
            [
                self.cavity.draw(rng, pulses * (1 - 0.5 * treed), 1 - 0.2 * age),
                self.ears.draw(rng, pulses * young, 0.65 + 0.35 * young),
                self.swarm.draw(rng, pulses * min(2 * age, 1)),
                self.tree.draw(rng, pulses * treed, (0.5 + 0.5 * treed) * (0.3 + age)),
            ]
        )

    def measure(self, rng: Generator, age: float | None) -> Pattern:
        """A measurement at that share of the run. With None, one that shows only noise and disturbances."""
        own = self._disturbed(rng) if age is None else self.discharges(rng, age)
        pulses = Pulses.join([own, *self._background(rng)])
        pulses = pulses.where(pulses.magnitude >= self.trigger)
        top = float(np.quantile(pulses.magnitude, 0.999))
        instrument = random_instrument(default_rng(self.bench), min(top, 1.0), top)
        return replace(instrument, unit="pC").record(pulses)

    def _past(self, change: float, age: float) -> float:
        """How far a change has come, from 0 to 1."""
        return float(np.interp(age, (change - self.pace / 2, change + self.pace / 2), (0, 1)))

    def _background(self, rng: Generator) -> Iterator[Pulses]:
        bench, pulses = default_rng([self.bench, 1]), self.pulses * rng.lognormal(0, 0.4)
        has_exciter, has_band = chance(bench, 0.2), chance(bench, 0.2)
        yield disturbances.noise_floor(
            rng, int(pulses * log_uniform(bench, 0.1, 2)), self.trigger, self.floor
        )
        yield disturbances.specks(rng, int(log_uniform(rng, 5, 200)), log_uniform(rng, 0.6, 3))
        if has_exciter:
            yield disturbances.exciter(bench, int(100 + pulses * 0.05), log_uniform(bench, 0.3, 1.5))
        if has_band or chance(rng, 0.1):
            source = bench if has_band else rng
            yield disturbances.band(source, int(pulses * 0.1), self.trigger + log_uniform(source, 0.05, 1))

    def _disturbed(self, rng: Generator) -> Pulses:
        pulses, height = int(self.pulses * log_uniform(rng, 0.1, 2)), log_uniform(rng, 0.4, 2)
        match rng.integers(5):
            case 0:
                return disturbances.exciter(rng, pulses, height)
            case 1:
                return disturbances.band(rng, pulses, height)
            case 2:
                return disturbances.low_bands(rng, pulses, self.floor)
            case 3:  # The phase reference is lost.
                own = self.discharges(rng, rng.random())
                return replace(own, phase_deg=disturbances.scrambled_phase_deg(rng, own))
            case _:
                return disturbances.noise_floor(rng, pulses, self.trigger, self.floor + height / 2)


def ageing_run(rng: Generator, each: int, ages: Ages = LABELLED_AGES) -> Iterator[tuple[Stage, Pattern]]:
    """One new specimen: `each` measurements of every stage in the order of time, then as many of noise."""
    specimen = Specimen.random(rng)
    for stage, (first, last) in ages.items():
        for step in range(each):
            yield stage, specimen.measure(rng, first + (last - first) * (step + rng.random()) / each)
    for _ in range(each):
        yield Stage.NOISE, specimen.measure(rng, None)


def _sites(rng: Generator, family: Family) -> tuple[Site, Site, Site, Site]:
    """The cavity, its ears, the swarm and the tree."""

    def rounded() -> Cloud:
        # Without the textures, which may add ears of their own at any age.
        cloud = family.standing(rng, Shape(False, rng.uniform(0.33, 0.62)))
        top = float(np.quantile(cloud(2500)[1], 0.99))
        return lambda count: ((drawn := cloud(count))[0], drawn[1] / top)

    start_deg, width_deg, ratio = rng.uniform(-25, 20), rng.uniform(60, 110), log_uniform(rng, 0.8, 1.25)
    ear_height, ear_share = rng.uniform(1.1, 1.7), log_uniform(rng, 0.02, 0.15)
    swarm_height, swarm_share = rng.uniform(0.15, 0.45), log_uniform(rng, 0.3, 2)
    wing = standing_cloud(rng, family, Shape(True, rng.uniform(0.5, 0.85)))
    tree_start_deg, tree_width_deg = start_deg + rng.uniform(0, 25), rng.uniform(65, 115)
    tree_height, tree_ratio = log_uniform(rng, 1.4, 3.5), log_uniform(rng, 0.55, 1.8)
    return (
        Site(rounded(), start_deg, width_deg, 1.0, ratio, 1.0),
        Site(_ear(rng), start_deg, width_deg * rng.uniform(0.35, 0.8), ear_height, ratio, ear_share),
        Site(rounded(), start_deg - rng.uniform(0, 15), width_deg * 1.25, swarm_height, 1.0, swarm_share),
        Site(wing, tree_start_deg, tree_width_deg, tree_height, tree_ratio, log_uniform(rng, 0.1, 0.8)),
    )


def _ear(rng: Generator) -> Cloud:
    """The wait for an electron is exponential, and the pulse grows with the voltage meanwhile."""
    mean_wait, bend, scatter = rng.uniform(0.35, 0.9), rng.uniform(0.8, 1.5), rng.uniform(0.02, 0.12)

    def draw(count: int) -> tuple[Floats, Floats]:
        wait = rng.exponential(mean_wait, count) % 1
        return wait, (0.25 + 0.85 * np.sin(bend * wait) / np.sin(bend)) * rng.lognormal(0, scatter, count)

    return draw
