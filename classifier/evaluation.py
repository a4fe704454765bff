"""How often results agree with labels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import sqrt

from classifier.result import Result, Verdict
from classifier.sources import SOURCES, Source

UND = "Und"


@dataclass(frozen=True)
class Rate:
    """A share, with Wilson's 95% interval. All three are None where there was nothing to count."""

    hits: int
    total: int
    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, outcomes: Collection[bool]) -> "Rate":
        return cls.from_counts(sum(outcomes), len(outcomes))

    @classmethod
    def from_counts(cls, hits: int, total: int) -> "Rate":
        if not total:
            return cls(0, 0, None, None, None)
        z_squared = 1.96**2
        middle = (hits + z_squared / 2) / (total + z_squared)
        reach = sqrt(z_squared * (hits * (total - hits) / total + z_squared / 4)) / (total + z_squared)
        return cls(hits, total, hits / total, max(middle - reach, 0), min(middle + reach, 1))

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%}–{self.high:.1%})" if self.total else "no cases"


@dataclass(frozen=True)
class ClassScores:
    recall: Rate
    precision: Rate
    f1: Rate


@dataclass(frozen=True)
class Scores:
    patterns: int
    classes: dict[str, ClassScores]  # Each source, and Und.
    all_right: Rate  # Every label right.
    false_alarms: Rate  # Und patterns that name a source.
    false_all_clears: Rate  # Patterns with a source that got Und, and no request for review.
    marked_for_review: Rate
    right_when_not_marked: Rate


def names_in(result: Result) -> set[str]:
    return {UND} if result.verdict == Verdict.UND else set(result.sources)


def score(results: Sequence[Result], labels: Sequence[Collection[Source]]) -> Scores:
    """An empty label is Und. An `unrecognised` verdict is right for no label."""
    said = [names_in(result) for result in results]
    true: list[set[str]] = [set(label) or {UND} for label in labels]
    rows = list(zip(results, said, true, strict=True))
    return Scores(
        patterns=len(rows),
        classes={str(name): class_scores(name, said, true) for name in (*SOURCES, UND)},
        all_right=Rate.of([names == truth for _, names, truth in rows]),
        false_alarms=Rate.of([bool(result.sources) for result, _, truth in rows if UND in truth]),
        false_all_clears=Rate.of(
            [UND in names and not result.needs_review for result, names, truth in rows if UND not in truth]
        ),
        marked_for_review=Rate.of([result.needs_review for result in results]),
        right_when_not_marked=Rate.of(
            [names == truth for result, names, truth in rows if not result.needs_review]
        ),
    )


def describe(scores: Scores) -> str:
    """The scores as a Markdown table and list, with 95% intervals."""
    rows = [
        f"| {name} | {each.recall.total} | {each.recall} | {each.precision} | {each.f1} |"
        for name, each in scores.classes.items()
    ]
    return "\n".join(
        [
            "| Class | Patterns | Recall | Precision | F1 |",
            "|---|---|---|---|---|",
            *rows,
            "",
            f"- Every label right, of {scores.patterns} patterns: {scores.all_right}",
            f"- Und patterns that name a source: {scores.false_alarms}",
            f"- Patterns with a source that got Und and no review: {scores.false_all_clears}",
            f"- Marked for review: {scores.marked_for_review}",
            f"- Right when not marked: {scores.right_when_not_marked}",
        ]
    )


def class_scores(name: str, said: Sequence[set[str]], true: Sequence[set[str]]) -> ClassScores:
    pairs = [(name in names, name in truth) for names, truth in zip(said, true, strict=True)]
    hits, named, present = pairs.count((True, True)), sum(a for a, _ in pairs), sum(b for _, b in pairs)
    # F1 rises with the share of hits among hits and errors, so that share's interval gives F1's.
    share = Rate.from_counts(hits, named + present - hits)
    value, low, high = (None if x is None else 2 * x / (1 + x) for x in (share.value, share.low, share.high))
    f1 = Rate(2 * hits, named + present, value, low, high)
    return ClassScores(Rate.from_counts(hits, present), Rate.from_counts(hits, named), f1)
