"""Simulated training examples for the separator."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, fields
from multiprocessing import get_context

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats, Ints
from classifier.canonical import COLUMNS, ROWS, Canonical, canonicalise
from classifier.network.grid import CELL_OF_PIXEL, GRID_COLUMNS, GRID_ROWS, to_grid
from classifier.simulate import Sample, simulate
from classifier.simulate.curriculum import any_scenario, true_findings
from classifier.simulate.families.shape import Family

NO_LAYER = 255
SHARD = 256  # Examples.
MOST_COUNTS = 60_000  # What half precision holds.


@dataclass(frozen=True, eq=False)
class Examples:
    counts: Floats  # [example, grid row, grid column]
    layers: Ints  # The same shape: the origin of one of the cell's pulses, or NO_LAYER.
    findings: Floats  # [example, finding]; NaN where unknown.

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @classmethod
    def one(cls, canonical: Canonical, findings: Floats, layers: Ints | None = None) -> "Examples":
        counts = np.minimum(to_grid(canonical.counts), MOST_COUNTS).astype(np.float16)
        layers = np.full(counts.shape, NO_LAYER, np.uint8) if layers is None else layers
        return cls(counts[None], layers[None], findings[None])


def simulate_examples(rng: Generator, count: int, families: Sequence[Family]) -> Examples:
    parts = []
    for _ in range(count):
        sample = simulate(rng, any_scenario(rng, families))
        canonical = canonicalise(sample.pattern)
        parts.append(Examples.one(canonical, true_findings(sample), _layers(rng, sample, canonical)))
    return Examples.join(parts)


def simulate_shards(seed: int, shards: int, families: Sequence[Family]) -> Iterator[Examples]:
    """Simulate on every core, a little ahead of the reader. The seed alone decides what comes out."""
    cores = os.cpu_count() or 1
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        pending: deque[Future[Examples]] = deque()
        for rng in np.random.default_rng(seed).spawn(shards):
            pending.append(pool.submit(simulate_examples, rng, SHARD, families))
            if len(pending) > 3 * cores:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _layers(rng: Generator, sample: Sample, canonical: Canonical) -> Ints:
    """Each cell's label is the origin of one of its pulses, at random. On average that is its shares."""
    pulses = sample.pulses
    # The last pulse written to a cell wins. The first pass is in order and only fills the thinnest cells.
    drawn = min(3 * len(pulses), 40_000 + len(pulses) // 2)
    rows = np.minimum(pulses.magnitude * (ROWS / canonical.full_scale), ROWS - 1).astype(np.int32)
    columns = np.floor(pulses.phase_deg * (COLUMNS / 360)).astype(np.int32) & (COLUMNS - 1)
    layers = np.full(GRID_ROWS * GRID_COLUMNS, NO_LAYER, np.uint8)
    cells, order = CELL_OF_PIXEL[rows * COLUMNS + columns], rng.integers(0, max(len(pulses), 1), drawn)
    layers[cells] = pulses.layer
    layers[cells[order]] = pulses.layer[order]
    return layers.reshape(GRID_ROWS, GRID_COLUMNS)
