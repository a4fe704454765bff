"""Labelled images, and their split by specimen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.random import Generator, default_rng

from classifier.ageing.images import Image, draw
from classifier.ageing.stages import in_order
from classifier.model import ModelError
from classifier.simulate.ageing import LABELLED_AGES, Ages, ageing_run

FEWEST_IMAGES, FEWEST_SPECIMENS, MOST_IMAGES = 10, 3, 20_000
HELD_OUT_SHARE = 0.2  # For validation, and again for the test.
DEALS = 300


class Origin(StrEnum):
    SIMULATION = "simulation"
    PATTERNS = "patterns"
    PICTURES = "pictures"


@dataclass(frozen=True, eq=False)
class Example:
    name: str
    image: Image
    stage: str
    specimen: str  # In a fleet, the generator.


@dataclass(frozen=True, eq=False)
class Split:
    training: list[Example]
    validation: list[Example]  # Chooses the epoch.
    test: list[Example]  # Chooses nothing.

    @property
    def classes(self) -> tuple[str, ...]:
        return in_order(each.stage for each in self.training)


def check_enough(labels: Sequence[tuple[str, str]], fewest_specimens: int = FEWEST_SPECIMENS) -> None:
    """Take each image's stage and specimen."""
    stages, specimens = Counter(stage for stage, _ in labels), {specimen for _, specimen in labels}
    if len(stages) < 2 or min(stages.values()) < FEWEST_IMAGES:
        have = ", ".join(f"{stages[name]} of {name}" for name in in_order(stages)) or "none"
        raise ModelError(
            f"Training needs two stages or more, each with at least {FEWEST_IMAGES} images. There are {have}."
        )
    if len(specimens) < fewest_specimens:
        raise ModelError(
            f"Training needs at least {fewest_specimens} generators or specimens, and has {len(specimens)}. "
            "Measurements of one are near copies, so others must be held out to validate and to test."
        )


def split_by_specimen(examples: Sequence[Example], rng: Generator) -> Split:
    """Of many random deals, take the one that spreads the stages best. It looks at labels alone."""
    check_enough([(each.stage, each.specimen) for each in examples])
    specimens, specimen_of = np.unique([each.specimen for each in examples], return_inverse=True)
    stages, stage_of = np.unique([each.stage for each in examples], return_inverse=True)
    counts = np.zeros((len(specimens), len(stages)))
    np.add.at(counts, (specimen_of, stage_of), 1)
    held_out = max(round(HELD_OUT_SHARE * len(specimens)), 1)
    places = np.repeat([0, 1, 2], [len(specimens) - 2 * held_out, held_out, held_out])

    def merit(deal: np.ndarray) -> tuple[float, ...]:
        shares = np.eye(3)[deal].T @ counts / counts.sum(axis=0)
        training, validation, test = (shares > 0).sum(axis=1)
        return training, test, validation, min(shares[0].min(), 0.5)

    deal = max((rng.permutation(places) for _ in range(DEALS)), key=merit)
    if merit(deal)[0] < len(stages):
        raise ModelError(
            "No generator or specimen can be held out without taking a whole stage from training. "
            "Label each stage on more of them."
        )
    parts = deal[specimen_of]
    return Split(
        *([examples[index] for index in np.flatnonzero(parts == part).tolist()] for part in range(3))
    )


def split_in_order(examples: Sequence[Example]) -> Split:
    """For a single specimen: each stage's earliest images train, the next validate and the last test."""
    check_enough([(each.stage, each.specimen) for each in examples], fewest_specimens=1)
    split = Split([], [], [])
    for stage in in_order(each.stage for each in examples):
        own = [each for each in examples if each.stage == stage]
        held_out = round(HELD_OUT_SHARE * len(own))
        split.training.extend(own[: -2 * held_out])
        split.validation.extend(own[-2 * held_out : -held_out])
        split.test.extend(own[-held_out:])
    return split


def simulate_specimens(seed: int, numbers: range, each: int, ages: Ages = LABELLED_AGES) -> list[Example]:
    """A specimen depends only on the seed and its number."""
    return [
        Example(f"simulated {number}.{index}", draw(pattern), stage.value, f"simulated {number}")
        for number in numbers
        for index, (stage, pattern) in enumerate(ageing_run(default_rng([seed, number]), each, ages))
    ]


def simulated_split(seed: int) -> Split:
    """The paper's 250 training and 25 test images a class, with 50 more for validation."""
    return Split(
        simulate_specimens(seed, range(50), 5),
        simulate_specimens(seed, range(100, 150), 1),
        simulate_specimens(seed, range(1000, 1025), 1),
    )
