"""What a page says about a measurement. A person's label wins, and doubt never reads as an all-clear."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from django.db.models import Case, F, QuerySet, When

from classifier.result import Verdict
from classifier.sources import SYMMETRIC_SOURCES, Source
from dashboard.measurements import wording
from dashboard.measurements.models import Measurement
from dashboard.measurements.models.measurements import IS_OFFLINE, split_sources
from dashboard.measurements.wording import Term

Rows = TypeVar("Rows", bound=QuerySet[Measurement])

_EITHER = F("analysis__result__voids_or_delamination")
_OFFLINE = Case(When(IS_OFFLINE, then=True), default=False)
_OTHER_RANGE = Case(When(best_range_id=None, then=False), default=True)
DIAGNOSED_FROM = (
    *("verdict", "sources", "needs_review", _OFFLINE, _EITHER),
    *("label__kind", "label__sources", _OTHER_RANGE),
)


@dataclass(frozen=True)
class Diagnosis:
    terms: tuple[Term, ...]  # The sources, or else the one verdict.
    sources: tuple[Source, ...] = ()
    confirmed: bool = False
    needs_review: bool = False
    other_range: bool = False  # A measurement on a better gain range counts in its place.

    @property
    def suspected(self) -> bool:
        return bool(self.sources) and not (self.confirmed or self.other_range)

    @property
    def standing(self) -> str:
        states = {"confirmed": self.confirmed, "suspected": self.suspected, "needs review": self.needs_review}
        states["other range"] = self.other_range
        return ", ".join(word for word, holds in states.items() if holds)

    @property
    def headline(self) -> str:
        return in_words(self.terms)

    @property
    def caption(self) -> str:
        return f"{self.headline} ({self.standing})" if self.standing else self.headline


def with_diagnosis(measurements: Rows) -> Rows:
    """Fetch what `diagnose` reads, in the same query."""
    return measurements.select_related("label").annotate(voids_or_delamination=_EITHER, offline=_OFFLINE)


def diagnose(measurement: Measurement) -> Diagnosis:
    """For a row of `with_diagnosis` that has a result."""
    row: Any = measurement
    of_label = (row.label.kind, row.label.sources) if row.label else (None, "")
    of_model = row.verdict, row.sources, row.needs_review, row.offline, row.voids_or_delamination
    return diagnose_columns(*of_model, *of_label, row.best_range_id is not None)


@lru_cache(maxsize=4096)
def diagnose_columns(
    verdict: str,
    sources: str,
    needs_review: bool,
    offline: bool,
    voids_or_delamination: bool | None,
    label_kind: str | None,
    label_sources: str,
    other_range: bool,
) -> Diagnosis:
    """For the values of DIAGNOSED_FROM, where there are too many rows to make a model of each."""
    if label_kind:
        named = tuple(split_sources(label_sources))
        terms = terms_of(named) or (_without_sources(label_kind, offline),)
        return Diagnosis(terms, named, confirmed=True, other_range=other_range)
    named, in_doubt = tuple(split_sources(sources)), needs_review or verdict == Verdict.UNRECOGNISED
    terms = terms_of(named, bool(voids_or_delamination)) or (_without_sources(verdict, offline, in_doubt),)
    return Diagnosis(terms, named, needs_review=in_doubt and not other_range, other_range=other_range)


def _without_sources(verdict: str, offline: bool, in_doubt: bool = False) -> Term:
    if verdict == Verdict.UND and in_doubt:
        return wording.INCONCLUSIVE
    if verdict == Verdict.UND and offline:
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
