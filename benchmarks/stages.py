"""Times the 2022 paper's stages on one core, and scores the cascade alone. Every pattern is simulated.

python -m benchmarks.stages [--model DIR] [--patterns 8000]
"""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from scipy import ndimage
from threadpoolctl import threadpool_limits

from classifier.canonical import COLUMNS, Canonical, canonicalise
from classifier.cascade import Cascade
from classifier.cascade.model import name_clouds
from classifier.decomposition import decompose
from classifier.denoise.clusters import cluster
from classifier.denoise.filters import pixel_submatrix_filter
from classifier.evaluation import Rate
from classifier.features import extract
from classifier.model import Model, starter_model
from classifier.pipeline import analyse
from classifier.simulate import DENSE, SPARSE, Sample, Scenario, random_sources, simulate
from classifier.simulate.families import ALL_FAMILIES
from classifier.simulate.families.shape import Family
from classifier.sources import SOURCES, Source, mains_among

SCORING_SEED, TIMING_SEED = 2002, 3003
TIMED_PATTERNS, REPEATS = 300, 3
OVERLAP_SHARE = 0.1  # Of a gap source's pulses, that must lie where the main source has pulses too.


@dataclass(frozen=True)
class Outcome:
    family: str
    label: tuple[Source, ...]
    named: tuple[Source, ...]
    gap_overlaps: bool
    gap_found_unseparated: bool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--patterns", type=int, default=8000)
    arguments = parser.parse_args()
    model = Model.load(arguments.model) if arguments.model else starter_model()
    cascade, families = model.cascade, ALL_FAMILIES
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        report_times(model, families)
        rng = np.random.default_rng(SCORING_SEED)
        dense = outcomes(cascade, rng, families, DENSE, arguments.patterns)
        sparse = outcomes(cascade, rng, families, SPARSE, arguments.patterns // 4)
    by_family = {f.name: [each for each in dense if each.family == f.name] for f in families}
    report_recalls({"Dense": dense, **by_family, "2,000–6,000 pulses": sparse})
    report_separation(dense)


def random_sample(rng: Generator, family: Family, pd_pulses: tuple[int, int]) -> Sample:
    return simulate(rng, Scenario(random_sources(rng), pd_pulses, [family]))


def milliseconds(step: Callable[[Any], object], inputs: Iterable[Any]) -> np.ndarray:
    """The CPU time for each input, at its best of a few passes over them all."""

    def once(each: Any) -> float:
        start = time.process_time()
        step(each)
        return 1000 * (time.process_time() - start)

    return np.min([[once(each) for each in inputs] for _ in range(REPEATS)], axis=0)


def report_times(model: Model, families: Sequence[Family]) -> None:
    rng = np.random.default_rng(TIMING_SEED)
    samples = (random_sample(rng, families[i % len(families)], DENSE) for i in range(TIMED_PATTERNS))
    cascade, patterns = model.cascade, [sample.pattern for sample in samples]
    images = [canonicalise(pattern) for pattern in patterns]
    parts = [decompose(image) for image in images]
    rows = {
        "All three stages": milliseconds(lambda image: cascade.classify(extract(decompose(image))), images),
        "Decompose": milliseconds(decompose, images),
        "Decompose without the separation": milliseconds(lambda image: decompose(image, False), images),
        "Extract": milliseconds(extract, parts),
        "Classify": milliseconds(cascade.classify, [extract(each) for each in parts]),
        "The separator": milliseconds(lambda image: model.network.separate(image.counts), images),
        "The whole default analysis": milliseconds(lambda pattern: analyse(pattern, model), patterns),
        "One submatrix filter and clustering": milliseconds(filter_and_cluster, images),
        "The same with SciPy (baseline)": milliseconds(filter_and_cluster_with_scipy, images),
    }
    print("\n| Stage | Mean, ms | 95th percentile | Slowest |\n|---|---|---|---|")
    for name, times in rows.items():
        print(f"| {name} | {times.mean():.2f} | {np.quantile(times, 0.95):.2f} | {times.max():.2f} |")


def filter_and_cluster(image: Canonical) -> object:
    return cluster(image.counts, pixel_submatrix_filter(image.counts), 13)


def filter_and_cluster_with_scipy(image: Canonical) -> object:
    sums = 81 * ndimage.uniform_filter(np.minimum(image.counts, 2), 9, mode=("constant", "wrap"))
    kept = (image.counts > 0) & (sums >= 4.5)
    labels, _ = ndimage.label(ndimage.maximum_filter(kept, 6), np.ones((3, 3)))
    return ndimage.find_objects(labels * kept)


def outcomes(
    cascade: Cascade, rng: Generator, families: Sequence[Family], pd_pulses: tuple[int, int], count: int
) -> list[Outcome]:
    results = []
    for index in range(count):
        family = families[index % len(families)]
        sample = random_sample(rng, family, pd_pulses)
        image, overlaps = canonicalise(sample.pattern), gap_overlaps_main(sample)
        unseparated = overlaps and Source.GAP in name_clouds(
            extract(decompose(image, separate=False)).boxes, cascade.thresholds
        )
        named = cascade.classify(extract(decompose(image))).sources
        results.append(Outcome(family.name, sample.sources, named, overlaps, unseparated))
    return results


def gap_overlaps_main(sample: Sample) -> bool:
    """Judged from each pulse's true origin, on cells of 4 columns by a 25th of the main cloud's height."""
    mains = mains_among(sample.sources)
    if not mains or Source.GAP not in sample.sources:
        return False
    main_cells, gap_cells = (
        (pulses.magnitude * 25 // sample.scenario.height_mv) * COLUMNS
        + pulses.phase_deg % 360 * COLUMNS // 1440
        for pulses in (sample.layer(mains[0]), sample.layer(Source.GAP))
    )
    return bool(np.isin(gap_cells, main_cells).mean() >= OVERLAP_SHARE)


def report_recalls(groups: dict[str, list[Outcome]]) -> None:
    """The first group also gets its intervals and false alarms."""
    first, *others = groups.values()
    print(f"\n| Recall | {' | '.join(groups)} | Dense, named when absent |\n|{'---|' * (len(groups) + 2)}")
    for source in SOURCES:
        rates = [
            Rate.of([source in e.named for e in group if source in e.label]) for group in groups.values()
        ]
        false = Rate.of([source in each.named for each in first if source not in each.label])
        print(_row(source, rates), f"{false.value:.1%} |")
    print(_row("Und", [Rate.of([not e.named for e in g if not e.label]) for g in (first, *others)]), "|")
    print(
        _row("Every label right", [Rate.of([e.named == e.label for e in g]) for g in (first, *others)]), "|"
    )


def _row(name: str, rates: list[Rate]) -> str:
    return f"| {name} | {rates[0]} | " + " | ".join(f"{rate.value or 0:.1%}" for rate in rates[1:]) + " |"


def report_separation(dense: list[Outcome]) -> None:
    overlapping = [each for each in dense if each.gap_overlaps]
    print(
        f"\nRecall of gap discharge in the {len(overlapping)} dense patterns where it overlaps a main cloud:"
    )
    print(f"- with the separation: {Rate.of([Source.GAP in each.named for each in overlapping])}")
    print(f"- without: {Rate.of([each.gap_found_unseparated for each in overlapping])}")


if __name__ == "__main__":
    main()
