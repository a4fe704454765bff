"""A trained cascade, and the way that a pattern takes through it (Figure 5)."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from classifier.arrays import Floats, Mask
from classifier.cascade import rules
from classifier.cascade.blocks import BLOCKS
from classifier.cascade.network import Ann, softmax
from classifier.cascade.rules import Thresholds
from classifier.decomposition import Decomposition
from classifier.features import Features
from classifier.sources import MAIN_SOURCES, SOURCES, Source

FORMAT_VERSION = 1
RULE_SOURCES = (Source.TRK, Source.GAP)
_RULES = (
    ("Tracking rule", "Is there a tall, narrow cloud clear of the noise?"),
    ("Gap rule", "Are there two flat clouds of like height, half a cycle apart?"),
)


@dataclass(frozen=True)
class Step:
    block: str
    question: str
    probabilities: dict[str, float]  # By outcome.
    choice: str


@dataclass(frozen=True, eq=False)
class Answer:
    sources: tuple[Source, ...]
    probabilities: dict[Source, float]
    path: tuple[Step, ...]
    cloud_sources: tuple[Source | None, ...]  # For each of the decomposition's clouds.


@dataclass(frozen=True, eq=False)
class Cascade:
    networks: tuple[Ann, ...]  # In the order of BLOCKS.
    thresholds: Thresholds
    rule_chances: Floats  # [rule, outcome]: the chance of the source when its rule says no, and yes.

    def classify(self, features: Features) -> Answer:
        logits = [net.logits(block.reads(features)) for block, net in zip(BLOCKS, self.networks, strict=True)]
        outputs = [softmax(each).tolist() for each in logits]
        main, path = _descend(outputs)
        probabilities = {source: _chance_of(source, outputs) for source in MAIN_SOURCES}
        cloud_sources = name_clouds(features.boxes, self.thresholds)
        found = [source in cloud_sources for source in RULE_SOURCES]
        for source, rule, chances, yes in zip(RULE_SOURCES, _RULES, self.rule_chances, found, strict=True):
            chance = probabilities[source] = float(chances[int(yes)])
            path.append(Step(*rule, {"No": 1 - chance, "Yes": chance}, "Yes" if yes else "No"))
        sources = tuple(source for source in SOURCES if source == main or source in cloud_sources)
        return Answer(sources, probabilities, tuple(path), cloud_sources)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {
            "version": np.array(FORMAT_VERSION),
            "thresholds": self.thresholds.to_array(),
            "rule_chances": self.rule_chances,
        }
        for index, network in enumerate(self.networks):
            arrays |= {f"ann{index}_{f.name}": np.asarray(getattr(network, f.name)) for f in fields(Ann)}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        if arrays["version"] > FORMAT_VERSION:
            raise ValueError("A newer StatorWatch trained this cascade. Upgrade to use it.")
        networks = []
        for index in range(len(BLOCKS)):
            sizes, *rest = (arrays[f"ann{index}_{field.name}"] for field in fields(Ann))
            networks.append(Ann(tuple(sizes.tolist()), *rest))
        return cls(tuple(networks), Thresholds(*arrays["thresholds"].tolist()), arrays["rule_chances"])


def name_clouds(boxes: np.ndarray, thresholds: Thresholds) -> tuple[Source | None, ...]:
    """Tracking, gap or nothing for each N-ANGPD cloud."""
    if not len(boxes):
        return ()
    limits = thresholds.to_array()[None]
    upright = rules.is_tracking(rules.tracking_measures(boxes), limits)[0]
    names = [Source.TRK if passed else None for passed in upright]
    if len(boxes) > 1:
        for cloud in rules.pairs(len(boxes))[:, rules.is_gap(rules.gap_measures(boxes), limits)[0]].flat:
            names[cloud] = Source.GAP
    return tuple(names)


def source_masks(decomposition: Decomposition, answer: Answer) -> dict[Source, Mask]:
    """The canonical pixels of each source that the answer names. No pixel is in two masks."""
    masks = {}
    for source in answer.sources:
        named = np.array([False, *(name == source for name in answer.cloud_sources)])
        masks[source] = decomposition.main if source in MAIN_SOURCES else named[decomposition.cloud_labels]
    return masks


def _descend(outputs: list[list[float]]) -> tuple[Source | None, list[Step]]:
    """Ask each network that can still tell the remaining sources apart."""
    remaining: tuple[Source | None, ...] = (None, *MAIN_SOURCES)
    path = []
    for block, output in zip(BLOCKS, outputs, strict=True):
        if len(remaining) > 1 and block.outcome_of(remaining[0]) is not None:
            probabilities = dict(zip(block.outcomes, output, strict=True))
            choice = max(probabilities, key=probabilities.__getitem__)
            path.append(Step(block.name, block.question, probabilities, choice))
            remaining = block.outcomes[choice]
    return remaining[0], path


def _chance_of(source: Source, outputs: list[list[float]]) -> float:
    chance = 1.0
    for block, output in zip(BLOCKS, outputs, strict=True):
        if (outcome := block.outcome_of(source)) is not None:
            chance *= output[outcome]
    return chance
