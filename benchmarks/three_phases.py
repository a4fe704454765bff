"""How often the comparison of phases finds planted copies, and how often it finds what is not there.

Every pattern is simulated.

python -m benchmarks.three_phases [SEED]
"""

import sys
from collections import Counter

from numpy.random import Generator, default_rng

from classifier.simulate import discharges, disturbances
from classifier.simulate.families import OUTLINE
from classifier.simulate.instrument import Instrument
from classifier.simulate.pulses import Pulses, chance, log_uniform
from classifier.sources import MAIN_SOURCES
from classifier.three_phases import find_copies, outline

TRIALS = 300


def defect(rng: Generator, height: float = 1.0) -> Pulses:
    source = MAIN_SOURCES[rng.integers(len(MAIN_SOURCES))]
    return discharges.main_source(rng, OUTLINE, source, height)(int(log_uniform(rng, 3000, 30_000)))


def found(rng: Generator, on_a: list[Pulses], on_b: list[Pulses]) -> str:
    stripes = [disturbances.exciter(rng, 2000, rng.uniform(0.3, 1))] * chance(rng, 0.25)
    outlines = {}
    for phase, parts in (("A", on_a), ("B", on_b)):
        noise = disturbances.noise_floor(rng, 5000, 0.02, rng.uniform(0.05, 0.15))
        outlines[phase] = outline(Instrument(2).record(Pulses.join([*parts, *stripes, noise])))
    return " and ".join(sorted({copy.link for copy in find_copies(outlines)})) or "nothing"


def trial(rng: Generator) -> dict[str, str]:
    pulses, order = defect(rng), rng.choice((-1, 1))
    weak = pulses.moved(order * 120 + rng.normal(0, 2), rng.uniform(0.25, 0.55))
    between = pulses.moved(order * 30), pulses.moved(order * 150 + rng.normal(0, 2), rng.uniform(0.75, 1))
    return {
        "Crosstalk on a quiet phase": found(rng, [pulses], [weak]),
        "Crosstalk beside a defect of its own": found(
            rng, [pulses], [weak, defect(rng, rng.uniform(0.3, 1))]
        ),
        "Phase-to-phase discharge": found(rng, [between[0]], [between[1]]),
        "Two unrelated defects": found(rng, [pulses], [defect(rng, rng.uniform(0.3, 1))]),
        "One defect and a quiet phase": found(rng, [pulses], []),
        "Two quiet phases": found(rng, [], []),
    }


def main(seed: int) -> None:
    rng = default_rng(seed)
    trials = [trial(rng) for _ in range(TRIALS)]
    for case in trials[0]:
        counts = Counter(each[case] for each in trials).most_common()
        print(f"{case}: {', '.join(f'{link} {count}' for link, count in counts)} of {TRIALS}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
