"""What a page says about a measurement. A person's label wins, and doubt never reads as an all-clear."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from django.db.models import F, QuerySet

from classifier.result import Verdict
from classifier.sources import SYMMETRIC_SOURCES, Source
from dashboard import wording
from dashboard.models import Label, Measurement
from dashboard.wording import Term

Rows = TypeVar("Rows", bound=QuerySet[Measurement])

_EITHER = "analysis__result__voids_or_delamination"
DIAGNOSED_FROM = ("verdict", "sources", "needs_review", "online", _EITHER, "label__kind", "label__sources")


@dataclass(frozen=True)
class Diagnosis:
    terms: tuple[Term, ...]  # The sources, or else the one verdict.
    sources: tuple[Source, ...] = ()
    confirmed: bool = False
    needs_review: bool = False

    @property
    def suspected(self) -> bool:
        return bool(self.sources) and not self.confirmed

    @property
    def standing(self) -> str:
        states = {"confirmed": self.confirmed, "suspected": self.suspected, "needs review": self.needs_review}
        return ", ".join(word for word, holds in states.items() if holds)

    @property
    def headline(self) -> str:
        return in_words(self.terms)

    @property
    def caption(self) -> str:
        return f"{self.headline} ({self.standing})" if self.standing else self.headline


def with_diagnosis(measurements: Rows) -> Rows:
    """Fetch what `diagnose` reads, in the same query."""
    return measurements.select_related("label").annotate(voids_or_delamination=F(_EITHER))


def diagnose(measurement: Measurement) -> Diagnosis:
    """For a row of `with_diagnosis` that has a result."""
    if label := measurement.label:
        sources = tuple(label.source_list)
        return Diagnosis(
            terms_of(sources) or (_without_sources(measurement, label.kind),), sources, confirmed=True
        )
    sources = tuple(measurement.source_list)
    terms = terms_of(sources, measurement.voids_or_delamination)  # type: ignore[attr-defined]
    needs_review = measurement.needs_review or measurement.verdict == Verdict.UNRECOGNISED
    terms = terms or (_without_sources(measurement, measurement.verdict, needs_review),)
    return Diagnosis(terms, sources, needs_review=needs_review)


@lru_cache(maxsize=4096)
def diagnose_columns(
    verdict: str,
    sources: str,
    needs_review: bool,
    online: bool | None,
    either: bool | None,
    kind: str | None,
    named: str,
) -> Diagnosis:
    """For the values of DIAGNOSED_FROM, where there are too many rows to make a model of each."""
    label = Label(kind=kind, sources=named) if kind else None
    reading = Measurement(
        verdict=verdict, sources=sources, needs_review=needs_review, online=online, label=label
    )
    reading.voids_or_delamination = either  # type: ignore[attr-defined]
    return diagnose(reading)


def _without_sources(measurement: Measurement, verdict: str, in_doubt: bool = False) -> Term:
    if verdict == Verdict.UND and in_doubt:
        return wording.INCONCLUSIVE
    if verdict == Verdict.UND and measurement.online is False:
        return wording.STOPPED
    return wording.VERDICTS.get(verdict, wording.SUMMARY_ONLY)


def terms_of(sources: Iterable[Source], voids_or_delamination: bool = False) -> tuple[Term, ...]:
    either = SYMMETRIC_SOURCES if voids_or_delamination else ()
    return tuple(
        wording.VOIDS_OR_DELAMINATION if each in either else wording.SOURCES[each] for each in sources
    )


def in_words(terms: Iterable[Term]) -> str:
    """As in "Slot discharge, surface tracking and gap discharge"."""
    *others, last = [term.name.lower() if index else term.name for index, term in enumerate(terms)]
    return f"{', '.join(others)} and {last}" if others else last
