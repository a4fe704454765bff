"""A new model from labelled patterns, for the command and the dashboard alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from numpy.random import Generator

from classifier import cascade as cascades
from classifier.arrays import Floats, Ints
from classifier.cascade import Cascade
from classifier.cascade.blocks import BLOCKS
from classifier.cascade.protocol import PARTITIONS, PROTOCOL_EFFORT, Trial, run_protocol
from classifier.cascade.training import fit_rules
from classifier.findings import FINDINGS, encode
from classifier.fusion import cascade_logits, fit_fusion
from classifier.model import Model, ModelError
from classifier.network import Network
from classifier.training.head import choose_pull, fit_head
from classifier.training.labelled import Labelled
from classifier.training.preparation import Prepared, class_counts, prepare, require_pytorch, simulate_missing

FEWEST_LABELS = 20
FOLDS = 4
# A simulated pattern teaches the head only where a class has fewer real labels than this.
HEAD_LABELS = 5

# Told the share done and the step at hand. It may raise, to cancel.
Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Candidate:
    model: Model
    blocks: tuple[Trial, ...]  # How the cascade's networks did under the paper's protocol.


def check_enough(labels: Sequence[tuple[str, ...]]) -> None:
    if len(labels) < FEWEST_LABELS:
        raise ModelError(
            f"Too few labels to train: {len(labels)}, and it takes {FEWEST_LABELS}. Label more patterns."
        )
    if len(set(labels)) < 2:
        raise ModelError(
            "Every label is the same, so there is nothing to tell apart. Label other kinds of pattern too."
        )


def retrain(
    name: str,
    labelled: Sequence[Labelled],
    base: Model,
    rng: Generator,
    deep: bool = False,
    progress: Progress = lambda share, step: None,
) -> Candidate:
    check_enough([each.sources for each in labelled])
    network = base.network
    if deep:
        network = _fine_tuned(network, labelled, rng, _part(progress, 0, 0.8))
        progress = _part(progress, 0.8, 1)

    progress(0, "Simulating the classes that have few labels")
    simulated = simulate_missing(labelled, rng)
    prepared = _prepare_all([*labelled, *simulated], network, _part(progress, 0.1, 0.25))
    cascade, trials = _train_cascade(prepared, rng, _part(progress, 0.25, 0.8))

    fusion = base.fusion
    if not deep:  # A trunk that has seen these labels cannot be cross-validated on them.
        progress(0.8, "Training the separator's head")
        folds = np.concatenate([_folds(labelled, rng), np.full(len(simulated), -1)])
        head, network_logits = _train_head(prepared, folds, network.head)
        network = replace(network, head=head)
        progress(0.9, "Weighing the two recognisers")
        answers = np.array([encode(each.sources) for each in labelled])
        fusion = fit_fusion(network_logits, _cascade_logits(prepared, folds, rng), answers, prior=fusion)

    generators = tuple(sorted({*base.generators, *(each.generator for each in labelled)}))
    model = Model(name, _trained_on(base, labelled, simulated), cascade, network, fusion, generators)
    progress(1, "Trained")
    return Candidate(model, trials)


def _part(progress: Progress, start: float, stop: float) -> Progress:
    """For a step that takes the whole from the share `start` to the share `stop`."""
    return lambda share, step: progress(start + share * (stop - start), step)


def _fine_tuned(
    network: Network, labelled: Sequence[Labelled], rng: Generator, progress: Progress
) -> Network:
    require_pytorch()
    from classifier.training.deep import fine_tune

    return fine_tune(network, labelled, rng, lambda share: progress(share, "Training the separator"))


def _prepare_all(patterns: Sequence[Labelled], network: Network, progress: Progress) -> list[Prepared]:
    prepared = []
    for index, each in enumerate(patterns):
        if index % 50 == 0:
            progress(index / len(patterns), "Measuring the patterns")
        prepared.append(prepare(each, network))
    return prepared


def _train_cascade(
    prepared: Sequence[Prepared], rng: Generator, progress: Progress
) -> tuple[Cascade, tuple[Trial, ...]]:
    features, labels = [each.features for each in prepared], [each.sources for each in prepared]
    done, partitions = count(1), len(BLOCKS) * len(PARTITIONS)
    step = f"Training the cascade's {partitions * PROTOCOL_EFFORT.seeds:,} networks"

    def after_partition() -> None:
        progress(next(done) / partitions, step)

    networks, trials = zip(
        *(run_protocol(block, features, labels, rng, None, after_partition) for block in BLOCKS), strict=True
    )
    progress(1, "Fitting the tracking and gap thresholds")
    return Cascade(networks, *fit_rules(features, labels, rng)), trials


def _folds(labelled: Sequence[Labelled], rng: Generator) -> Ints:
    """Whole generators where there are enough, since one machine's patterns are near copies."""
    _, groups = np.unique([each.generator for each in labelled], return_inverse=True)
    groups = groups if groups.max() + 1 >= FOLDS else np.arange(len(labelled))
    return rng.permutation(groups.max() + 1)[groups] % FOLDS


def _train_head(prepared: Sequence[Prepared], folds: Ints, start: Floats) -> tuple[Floats, Floats]:
    """The head, and its logits for each real pattern from a head that did not see it."""
    counts = class_counts(each.sources for each, fold in zip(prepared, folds, strict=True) if fold >= 0)
    rare = [all(counts[name] < HEAD_LABELS for name in class_counts([each.sources])) for each in prepared]
    used = (folds >= 0) | rare
    embeddings = np.array([each.embedding for each in prepared])[used]
    answers = np.array([encode(each.sources) for each in prepared])[used]
    pull, logits = choose_pull(embeddings, answers, start, folds[used])
    return fit_head(embeddings, answers, start, pull), logits


def _cascade_logits(prepared: Sequence[Prepared], folds: Ints, rng: Generator) -> Floats:
    """For each real pattern, from a cascade that did not see it. It has no say where none can be trained."""
    logits = np.zeros((len(prepared), FINDINGS))
    for fold in range(FOLDS):
        rest = [each for each, own in zip(prepared, folds, strict=True) if own != fold]
        try:
            cascade = cascades.train([each.features for each in rest], [each.sources for each in rest], rng)
        except ValueError:  # This fold holds nearly all of some class.
            continue
        for index in np.flatnonzero(folds == fold).tolist():
            logits[index] = cascade_logits(cascade.classify(prepared[index].features).probabilities)
    return logits[folds >= 0]


def _trained_on(base: Model, labelled: Sequence[Labelled], simulated: Sequence[Labelled]) -> str:
    generators = len({each.generator for each in labelled})
    whose = f"{generators} generators" if generators > 1 else "one generator"
    sentence = f"Trained from {base.name} on {len(labelled)} labelled patterns of {whose}."
    if not simulated:
        return sentence
    added = ", ".join(
        f"{number} {name}" for name, number in class_counts(each.sources for each in simulated).items()
    )
    return f"{sentence} Simulated patterns were mixed in where labels were few: {added}."
