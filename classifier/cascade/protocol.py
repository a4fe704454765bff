"""The training protocol of the 2022 paper (sections 3.8, 3.9 and 4.2): 50 networks on each of 20 partitions.

The paper ranks networks by their test folds. Here the validation folds choose, so the test δ is honest.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats
from classifier.cascade.blocks import Block
from classifier.cascade.network import Ann
from classifier.cascade.training import Effort, Labels, block_examples, stratified_folds, train_on_folds
from classifier.features import Features

FOLDS = 5
PARTITIONS = tuple(permutations(range(FOLDS), 2))  # The validation fold and the test fold.
PROTOCOL_EFFORT = Effort(seeds=50, most_epochs=200, patience=25)
BEST_QUARTER = 13


@dataclass(frozen=True)
class Deltas:
    mean: float
    spread: float  # The population standard deviation.

    @classmethod
    def of(cls, deltas: Floats) -> "Deltas":
        return cls(float(deltas.mean()), float(deltas.std()))

    def __str__(self) -> str:
        return f"{self.mean:.3f} ± {self.spread:.3f}"


@dataclass(frozen=True)
class Trial:
    """How one topology did at one block's task."""

    name: str
    hidden: tuple[int, ...]
    every: Deltas  # On the test folds.
    best_quarter: Deltas  # On the test folds, of each partition's best on its validation fold.
    validation: Deltas  # Of every network.


@dataclass(frozen=True, eq=False)
class _Outcome:
    """Of one partition: its best network, and every network's δ."""

    network: Ann
    best_loss: float
    validation_deltas: Floats
    test_deltas: Floats


def run_protocol(
    block: Block,
    features: Sequence[Features],
    labels: Labels,
    rng: Generator,
    hidden: tuple[int, ...] | None = None,
    after_partition: Callable[[], None] = lambda: None,
) -> tuple[Ann, Trial]:
    """The network that validates best, and the scores of all."""
    hidden = block.hidden if hidden is None else hidden
    inputs, classes = block_examples(block, features, labels)
    folds = stratified_folds(classes, FOLDS, rng)

    def on_partition(partition: tuple[int, int], own_rng: Generator) -> _Outcome:
        validation, test = (folds == fold for fold in partition)
        trained = train_on_folds(
            block, hidden, inputs, classes, ~(validation | test), validation, own_rng, PROTOCOL_EFFORT
        )
        tested = trained.deltas(inputs[test], classes[test])
        return _Outcome(trained.best, trained.best_loss, trained.validation_deltas, tested)

    outcomes = []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        for outcome in pool.map(on_partition, PARTITIONS, rng.spawn(len(PARTITIONS))):
            outcomes.append(outcome)
            after_partition()
    finally:
        pool.shutdown(cancel_futures=True)
    # On small folds many networks tie at the best δ, and the loss settles it.
    best = min(outcomes, key=lambda each: (-each.validation_deltas.max(), each.best_loss))
    return best.network, _trial(block.name, hidden, outcomes)


def _trial(name: str, hidden: tuple[int, ...], outcomes: Sequence[_Outcome]) -> Trial:
    validated = np.array([each.validation_deltas for each in outcomes])
    tested = np.array([each.test_deltas for each in outcomes])
    quarter = np.take_along_axis(tested, np.argsort(-validated, axis=1)[:, :BEST_QUARTER], axis=1)
    return Trial(name, hidden, Deltas.of(tested), Deltas.of(quarter), Deltas.of(validated))


def simplest_good(trials: Sequence[Trial]) -> Trial:
    """The topology with the fewest neurons whose validation δ is within a standard error of the best."""
    best = max((trial.validation for trial in trials), key=lambda deltas: deltas.mean)
    good = [trial for trial in trials if trial.validation.mean >= best.mean - best.spread / np.sqrt(FOLDS)]
    return min(good, key=lambda trial: sum(trial.hidden))
