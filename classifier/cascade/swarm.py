"""Particle swarm optimisation of the tracking and gap thresholds (section 4.1)."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats, Mask
from classifier.cascade.rules import CloudTable, Thresholds

PARTICLES, ITERATIONS = 30, 300
INERTIA, PULL = 0.73, 1.5  # The usual constriction values; the paper gives none.
# The ends of the search. Even at its loosest, a rule asks for an upright cloud, or for two flat ones.
LOOSEST = Thresholds(12, 1, 1.2, 0.0, 0, 40, 1, 1.3, 0, 0, 1.5, 0.25, 0.3)
STRICTEST = Thresholds(50, 6, 5.0, 0.3, 120, 15, 12, 5.0, 40, 200, 6.0, 0.05, 0.05)


def fit_thresholds(table: CloudTable, truth: Mask, rng: Generator) -> Thresholds:
    """The thresholds that best find `truth[rule, pattern]`. One particle starts at the published ones."""
    low, high = np.sort([LOOSEST.to_array(), STRICTEST.to_array()], axis=0)
    start = rng.uniform(low, high, (PARTICLES, len(low)))
    start[0] = Thresholds().to_array().clip(low, high)
    best = particle_swarm(lambda sets: mean_recall(table.found(sets), truth), start, (low, high), rng)
    return Thresholds(*best.tolist())


def mean_recall(found: Mask, truth: Mask) -> Floats:
    """The geometric mean of four recalls: of patterns with and without tracking, and with and without gap."""
    hits, named = np.count_nonzero(found & truth, axis=-1), np.count_nonzero(found, axis=-1)
    present = truth.sum(axis=-1)
    recalls = hits / present * (1 - (named - hits) / (truth.shape[-1] - present))
    return recalls.prod(axis=-1) ** 0.25


def particle_swarm(
    score: Callable[[Floats], Floats], positions: Floats, bounds: tuple[Floats, Floats], rng: Generator
) -> Floats:
    """The highest-scoring position met. Each particle follows its two neighbours, which keeps variety."""
    velocities = np.zeros_like(positions)
    bests, scores = positions.copy(), score(positions)
    particles = np.arange(len(positions))
    ring = (particles + np.arange(-1, 2)[:, None]) % len(positions)
    for _ in range(ITERATIONS):
        leaders = bests[ring[scores[ring].argmax(axis=0), particles]]
        own, social = PULL * rng.random((2, *positions.shape))
        velocities = INERTIA * velocities + own * (bests - positions) + social * (leaders - positions)
        positions = (positions + velocities).clip(*bounds)
        new = score(positions)
        better = new > scores
        bests[better], scores[better] = positions[better], new[better]
    return bests[scores.argmax()]
