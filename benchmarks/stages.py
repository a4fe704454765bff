"""Scores the 2022 paper's stages, with the cascade alone. Every pattern is simulated.

python -m benchmarks.stages [--model DIR] [--patterns 8000]
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from classifier.canonical import COLUMNS, canonicalise
from classifier.cascade import Cascade
from classifier.cascade.model import name_clouds
from classifier.decomposition import decompose
from classifier.evaluation import Rate
from classifier.features import extract
from classifier.model import Model, starter_model
from classifier.simulate import DENSE, SPARSE, Sample, Scenario, random_sources, simulate
from classifier.simulate.families import ALL_FAMILIES
from classifier.simulate.families.shape import Family
from classifier.sources import SOURCES, Source, mains_among

SEED = 2002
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
    rng = np.random.default_rng(SEED)
    dense = outcomes(cascade, rng, families, DENSE, arguments.patterns)
    sparse = outcomes(cascade, rng, families, SPARSE, arguments.patterns // 4)
    by_family = {f.name: [each for each in dense if each.family == f.name] for f in families}
    report_recalls({"Dense": dense, **by_family, "2,000–6,000 pulses": sparse})
    report_separation(dense)


def outcomes(
    cascade: Cascade, rng: Generator, families: Sequence[Family], pd_pulses: tuple[int, int], count: int
) -> list[Outcome]:
    results = []
    for index in range(count):
        family = families[index % len(families)]
        sample = simulate(rng, Scenario(random_sources(rng), pd_pulses, [family]))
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
    first = next(iter(groups.values()))
    print(f"\n| Recall | {' | '.join(groups)} | Dense, named when absent |\n|{'---|' * (len(groups) + 2)}")
    for source in SOURCES:
        rates = [
            Rate.of([source in e.named for e in group if source in e.label]) for group in groups.values()
        ]
        false = Rate.of([source in each.named for each in first if source not in each.label])
        print(_row(source, rates), f"{false.value:.1%} |")
    und = [Rate.of([not each.named for each in group if not each.label]) for group in groups.values()]
    exact = [Rate.of([each.named == each.label for each in group]) for group in groups.values()]
    print(_row("Und", und), "|")
    print(_row("Every label right", exact), "|")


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
