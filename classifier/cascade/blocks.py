"""The four networks of Figure 5: what each is asked, what it reads, and its topology (section 4.2)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from classifier.arrays import Floats
from classifier.features import Features
from classifier.sources import MAIN_SOURCES, SYMMETRIC_SOURCES, Source


@dataclass(frozen=True)
class Block:
    name: str
    question: str
    reads: Callable[[Features], Floats]
    hidden: tuple[int, ...]
    outcomes: dict[str, tuple[Source | None, ...]]  # The main sources behind each answer; None for none.
    caution: float = 1  # How much more an error on the first outcome costs in training than one on another.

    def outcome_of(self, source: Source | None) -> int | None:
        """The right output for a pattern with this main source, or None if it never comes this way."""
        return self._outcome_by_source.get(source)

    @cached_property
    def _outcome_by_source(self) -> dict[Source | None, int]:
        return {source: index for index, sources in enumerate(self.outcomes.values()) for source in sources}


BLOCKS = (
    Block(
        "ANN-0",
        "Do the main clouds stand out from the noise?",
        attrgetter("noise"),
        (35,),
        {"Noise only": (None,), "Valid clouds": MAIN_SOURCES},
        caution=3,  # Most field patterns have no main source, so false alarms would outnumber misses.
    ),
    Block(
        "ANN-1",
        "Which polarity has the larger pulses?",
        attrgetter("histogram"),
        (5,),
        {"Neither": SYMMETRIC_SOURCES, "Negative": (Source.DCI,), "Positive": (Source.SLOT, Source.CORONA)},
        caution=2,  # ANN-2 makes the most errors, so the least should be lost on the way to it.
    ),
    Block(
        "ANN-2",
        "Are the clouds rounded or triangular?",
        attrgetter("shared_contour"),
        (20,),
        {"Rounded": (Source.INV,), "Triangular": (Source.IND,)},
    ),
    Block(
        "ANN-3",
        "Is the positive cloud rounded or triangular?",
        attrgetter("contour"),
        (5, 5),
        {"Rounded": (Source.CORONA,), "Triangular": (Source.SLOT,)},
    ),
)
