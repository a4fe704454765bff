"""Times the 2022 paper's training at its data size, and tries retraining on simulated sites.

python -m benchmarks.training [protocol] [sites]
"""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import recall_score
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from classifier.cascade.blocks import BLOCKS, Block
from classifier.cascade.protocol import FOLDS, PARTITIONS, run_protocol
from classifier.cascade.training import Labels, block_examples, delta, fit_rules, stratified_folds
from classifier.features import Features
from classifier.model import starter_model
from classifier.pipeline import examine
from classifier.simulate import DENSE, SPARSE, Scenario, random_sources, simulate
from classifier.simulate.families import ALL_FAMILIES
from classifier.simulate.pulses import Pulses, chance
from classifier.sources import Disturbance, Source
from classifier.training.comparison import compare
from classifier.training.labelled import Labelled
from classifier.training.retraining import retrain

# The paper's 4,049 patterns, of which 327 have a main source.
PAPER_COUNTS = {
    None: 3722,
    Source.INV: 43,
    Source.IND: 43,
    Source.DCI: 70,
    Source.SLOT: 85,
    Source.CORONA: 86,
}
FOLD_SEED = 7


def protocol() -> None:
    rng, features, labels = np.random.default_rng(0), [], []
    for main, count in PAPER_COUNTS.items():
        for _ in range(count):
            floating = (source for source in (Source.TRK, Source.GAP) if chance(rng, 0.06))
            labels.append((*([main] if main else []), *floating))
            features.append(examine(simulate(rng, sources=labels[-1]).pattern).features)
    start = time.perf_counter()
    fit_rules(features, labels, rng)
    print(f"The swarm on {len(labels)} simulated patterns: {time.perf_counter() - start:.2f} s\n")
    print("| Block | 1,000 networks, s | Test δ | 20 of scikit-learn's, s | Test δ |")
    print("|---|---|---|---|---|")
    for block in BLOCKS:
        start = time.perf_counter()
        trial = run_protocol(block, features, labels, np.random.default_rng(FOLD_SEED))[1]
        middle = time.perf_counter()
        baseline = with_scikit_learn(block, features, labels)
        ours, theirs = middle - start, time.perf_counter() - middle
        print(f"| {block.name} | {ours:.1f} | {trial.every.mean:.3f} | {theirs:.1f} | {baseline:.3f} |")


def with_scikit_learn(block: Block, features: list[Features], labels: Labels) -> float:
    """The mean test δ of one network a partition, on the same folds, with the classes weighed alike."""
    inputs, classes = block_examples(block, features, labels)
    folds, deltas = stratified_folds(classes, FOLDS, np.random.default_rng(FOLD_SEED)), []
    weights = len(classes) / np.bincount(classes)[classes] / len(block.outcomes)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for seed, (validation, test) in enumerate(PARTITIONS):
        trains, tests = (folds != validation) & (folds != test), folds == test
        scaled = StandardScaler().fit(inputs[trains]).transform(inputs)
        network = MLPClassifier(block.hidden, "tanh", solver="lbfgs", alpha=1.0, random_state=seed)
        network.fit(scaled[trains], classes[trains], sample_weight=weights[trains])
        deltas.append(delta(recall_score(classes[tests], network.predict(scaled[tests]), average=None)))
    return float(np.mean(deltas))


def with_rectifier(rng: Generator, pulses: Pulses) -> Pulses:
    """A two-pulse rectifier, on for half of the measurements. Its stripes pass for tracking."""
    count = int(rng.integers(300, 1500)) * chance(rng, 0.5)
    phase_deg = rng.normal(rng.uniform(120, 150), 2, count) + 180 * rng.integers(0, 2, count)
    stripes = Pulses.of(Disturbance.NOISE, phase_deg, rng.uniform(60, 130) * rng.uniform(0.4, 1, count))
    return Pulses.join([pulses, stripes])


def compressed(rng: Generator, pulses: Pulses) -> Pulses:
    """An amplifier that compresses, which rounds triangles and hides asymmetry."""
    return replace(pulses, magnitude=100 * (pulses.magnitude / 100) ** 0.55)


def site(
    rng: Generator, quirk: Callable[[Generator, Pulses], Pulses], name: str, generators: int
) -> list[Labelled]:
    """Ten measurements of each generator. A generator keeps its family of clouds and its phase error."""
    labelled = []
    for index in range(generators):
        own = Scenario(
            (),
            (SPARSE[0], DENSE[1] // 3),
            [ALL_FAMILIES[index % 5]],
            reference_shift_deg=rng.uniform(-10, 10),
        )
        for _ in range(10):
            sample = simulate(rng, replace(own, sources=random_sources(rng)))
            pattern = sample.instrument.record(quirk(rng, sample.pulses))
            labelled.append(Labelled("simulated", pattern, sample.sources, f"{name} {index}"))
    return labelled


def sites(seed: int = 2027) -> None:
    print("\n| Simulated site | Starter's errors | After 200 labels | Retraining, s |\n|---|---|---|---|")
    for title, quirk in (("A two-pulse rectifier", with_rectifier), ("A compressing amplifier", compressed)):
        rng = np.random.default_rng(seed)
        training, test = site(rng, quirk, "Labelled", 20), site(rng, quirk, "Unseen", 100)
        start = time.perf_counter()
        model = retrain("site", training, starter_model(), rng).model
        seconds = time.perf_counter() - start
        comparison = compare(model, starter_model(), test)
        before, after = (
            1 - side.scores.all_right.hits / len(test) for side in (comparison.active, comparison.candidate)
        )
        print(f"| {title} | {before:.1%} | {after:.1%} | {seconds:.0f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or ("protocol", "sites"):
            {"protocol": protocol, "sites": sites}[part]()
