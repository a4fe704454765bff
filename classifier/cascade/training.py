"""Training of the four networks and the rule thresholds (Figure 4, sections 3.8, 3.9 and 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from classifier.arrays import Floats, Ints, Mask
from classifier.cascade.blocks import BLOCKS, Block
from classifier.cascade.model import RULE_SOURCES, Cascade
from classifier.cascade.network import (
    Ann,
    Examples,
    Sizes,
    cross_entropy,
    forward,
    loss_and_gradient,
    random_weights,
)
from classifier.cascade.rules import CloudTable, Thresholds
from classifier.cascade.scg import scaled_conjugate_gradient
from classifier.cascade.swarm import LOOSEST, fit_thresholds
from classifier.features import Features
from classifier.sources import MAIN_SOURCES, SOURCES, Source, mains_among

FEWEST_LABELS = 5  # Of each class, so that every fold can hold one.
VALIDATION_FOLDS = 4  # Three folds train for each that validates.

Labels = Sequence[tuple[Source, ...]]


@dataclass(frozen=True)
class Effort:
    seeds: int = 8  # Networks trained for each block.
    most_epochs: int = 400
    patience: int = 40
    decay: float = 3.0  # Weight decay, divided by the number of training patterns.


USUAL_EFFORT = Effort()


def train(
    features: Sequence[Features], labels: Labels, rng: Generator, effort: Effort = USUAL_EFFORT
) -> Cascade:
    """Fit a cascade. An empty label is Und. Raises ValueError where a class has too few labels."""
    _require_enough(features, labels)
    networks = []
    for block in BLOCKS:
        inputs, classes = block_examples(block, features, labels)
        held = stratified_folds(classes, VALIDATION_FOLDS, rng) == 0
        networks.append(train_on_folds(block, block.hidden, inputs, classes, ~held, held, rng, effort).best)
    return Cascade(tuple(networks), *fit_rules(features, labels, rng))


def fit_rules(features: Sequence[Features], labels: Labels, rng: Generator) -> tuple[Thresholds, Floats]:
    """The thresholds of the tracking and gap rules, and how often each rule is then right."""
    table = CloudTable([each.boxes for each in features], LOOSEST)
    truth = np.array([[source in label for label in labels] for source in RULE_SOURCES])
    thresholds = fit_thresholds(table, truth, rng)
    return thresholds, _rule_chances(table.found(thresholds.to_array()[None])[0], truth)


@dataclass(frozen=True, eq=False)
class Trained:
    """The networks of every seed on one partition."""

    weights: Floats
    best: Ann  # By validation δ, and then by validation loss.
    best_loss: float
    validation_deltas: Floats

    def deltas(self, inputs: Floats, classes: Ints) -> Floats:
        sizes = self.best.sizes
        examples = Examples.of((inputs - self.best.input_mean) / self.best.input_scale, classes, sizes[-1])
        return delta(recalls(self.weights, sizes, examples))


def train_on_folds(
    block: Block,
    hidden: tuple[int, ...],
    inputs: Floats,
    classes: Ints,
    trains: Mask,
    validates: Mask,
    rng: Generator,
    effort: Effort,
) -> Trained:
    mean, scale = inputs[trains].mean(axis=0), inputs[trains].std(axis=0) + 1e-3
    sizes = (inputs.shape[1], *hidden, len(block.outcomes))
    training, validation = (
        Examples.of((inputs[part] - mean) / scale, classes[part], sizes[-1], block.caution)
        for part in (trains, validates)
    )
    weights = train_networks(sizes, training, validation, rng, effort)
    deltas = delta(recalls(weights, sizes, validation))
    losses = cross_entropy(forward(weights, sizes, validation.inputs)[-1], validation)
    best = np.lexsort((losses, -deltas))[0]
    return Trained(weights, Ann(sizes, weights[best], mean, scale), float(losses[best]), deltas)


def train_networks(
    sizes: Sizes, training: Examples, validation: Examples, rng: Generator, effort: Effort
) -> Floats:
    """A row of trained weights for each seed."""
    decay = effort.decay / len(training.shares)
    return scaled_conjugate_gradient(
        random_weights(rng, sizes, effort.seeds),
        lambda weights: loss_and_gradient(weights, sizes, training, decay),
        lambda weights: cross_entropy(forward(weights, sizes, validation.inputs)[-1], validation),
        effort.most_epochs,
        effort.patience,
    )


def delta(recalls: Floats) -> Floats:
    """Equation 2 over the last axis, with the population standard deviation. The best value is 2."""
    return recalls.mean(axis=-1) + 1 / (1 + recalls.std(axis=-1))


def recalls(weights: Floats, sizes: Sizes, examples: Examples) -> Floats:
    """[network, class]"""
    right = forward(weights, sizes, examples.inputs)[-1].argmax(axis=1) == examples.targets.argmax(axis=0)
    return right @ examples.targets.T / examples.targets.sum(axis=1)


def stratified_folds(classes: Ints, folds: int, rng: Generator) -> Ints:
    """Each example's fold. Every class is dealt evenly over the folds."""
    fold = np.empty(len(classes), int)
    fold[np.lexsort((rng.random(len(classes)), classes))] = np.arange(len(classes)) % folds
    return fold


def block_examples(block: Block, features: Sequence[Features], labels: Labels) -> tuple[Floats, Ints]:
    """The inputs and classes that a block learns from. Two main sources only tell ANN-0 anything."""
    inputs, classes = [], []
    for each, label in zip(features, labels, strict=True):
        mains = mains_among(label)
        outcome = block.outcome_of(mains[0] if mains else None)
        if outcome is not None and (len(mains) < 2 or block is BLOCKS[0]):
            inputs.append(block.reads(each))
            classes.append(outcome)
    return np.array(inputs), np.array(classes)


def _rule_chances(found: Mask, truth: Mask) -> Floats:
    """[rule, outcome]: how often the source was there when its rule said no or yes, by Laplace's rule."""
    outcomes = np.stack([~found, found], axis=1)
    return ((outcomes & truth[:, None]).sum(axis=2) + 1) / (outcomes.sum(axis=2) + 2)


def _require_enough(features: Sequence[Features], labels: Labels) -> None:
    if len(features) != len(labels):
        raise ValueError(f"There are {len(features)} patterns but {len(labels)} labels.")
    single = [label for label in labels if len(mains_among(label)) < 2]
    counts = {str(s): sum(s in label for label in (single if s in MAIN_SOURCES else labels)) for s in SOURCES}
    counts["Und"] = sum(not label for label in labels)
    if short := [f"{name} has {count}" for name, count in counts.items() if count < FEWEST_LABELS]:
        raise ValueError(
            f"Too few labels to train: each source and Und need {FEWEST_LABELS} patterns, but "
            f"{', '.join(short)}. Label more patterns of those kinds."
        )
