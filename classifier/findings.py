"""The questions that are asked of every pattern, as one vector of logits.

The first are one choice among the main states. The rest are each a yes or a no.
"""

from collections.abc import Collection
from enum import IntEnum

import numpy as np

from classifier.arrays import Floats
from classifier.sources import MAIN_SOURCES, SYMMETRIC_SOURCES, Source, mains_among

# No main source, any one, or a symmetric one with an asymmetric one. No pattern can show another pair.
MAIN_STATES: tuple[tuple[Source, ...], ...] = (
    (),
    *((source,) for source in MAIN_SOURCES),
    *((low, tall) for low in SYMMETRIC_SOURCES for tall in MAIN_SOURCES if tall not in SYMMETRIC_SOURCES),
)
STATES = len(MAIN_STATES)


class Finding(IntEnum):
    TRACKING = STATES
    GAP = STATES + 1
    ACTIVITY = STATES + 2  # Phase-locked PD of any kind, named or not.
    EXCITER = STATES + 3
    CROSSTALK = STATES + 4
    REFERENCE_LOST = STATES + 5


FINDINGS = STATES + len(Finding)


def encode(sources: Collection[Source]) -> Floats:
    """The right answers for a label. What a label of sources does not settle is NaN."""
    answers = np.full(FINDINGS, np.nan, np.float32)
    main = mains_among(sources)
    if main in MAIN_STATES:
        answers[:STATES] = [state == main for state in MAIN_STATES]
    answers[[Finding.TRACKING, Finding.GAP, Finding.ACTIVITY]] = (
        Source.TRK in sources,
        Source.GAP in sources,
        bool(sources),
    )
    return answers


def probabilities(logits: Floats) -> Floats:
    """Along the last axis: a softmax over the main states, and a sigmoid for each other finding."""
    states = np.exp(logits[..., :STATES] - logits[..., :STATES].max(axis=-1, keepdims=True))
    yes_or_no = 0.5 + 0.5 * np.tanh(logits[..., STATES:] / 2)
    return np.concatenate([states / states.sum(axis=-1, keepdims=True), yes_or_no], axis=-1)


def log_loss(logits: Floats, answers: Floats) -> tuple[float, Floats]:
    """The summed cross-entropy over the known answers, and its slope in each logit."""
    chances = probabilities(logits)
    known = ~np.isnan(answers)
    of_truth = np.where(answers == 0, 1 - chances, chances)
    counted = known & ((answers == 1) | (np.arange(FINDINGS) >= STATES))
    return float(-np.log(of_truth[counted] + 1e-12).sum()), np.where(known, chances - answers, 0)


def likeliest_sources(chances: Floats) -> tuple[Source, ...]:
    floating = {Source.TRK: Finding.TRACKING, Source.GAP: Finding.GAP}
    main = MAIN_STATES[int(chances[:STATES].argmax())]
    return (*main, *(source for source, finding in floating.items() if chances[finding] > 0.5))


def source_probabilities(chances: Floats) -> dict[Source, float]:
    main = dict(zip(MAIN_SOURCES, (_HOLDS @ chances[:STATES]).tolist(), strict=True))
    return main | {Source.TRK: float(chances[Finding.TRACKING]), Source.GAP: float(chances[Finding.GAP])}


_HOLDS = np.array([[source in state for state in MAIN_STATES] for source in MAIN_SOURCES], float)
