"""Apply the rule that a person's label overrides the model's verdict, for queries, frames and rows."""

from collections.abc import Iterable

from django.db.models import Q
from django.db.models.functions import Coalesce

from classifier.result import Verdict
from classifier.sources import UNRECOGNISED
from dashboard.measurements.models import Label, Measurement

# The rule: of each pair of a measurement's columns, the first that is not null holds.
VERDICT_FROM = ("label__kind", "verdict")
SOURCES_FROM = ("label__sources", "sources")
VERDICT, SOURCES = Coalesce(*VERDICT_FROM), Coalesce(*SOURCES_FROM)
_UNNAMED_PD = (Verdict.UNRECOGNISED, Label.Kind.PHASE_TO_PHASE, Label.Kind.OTHER_PD)


def verdict_is(verdict: str) -> Q:
    return _matching(VERDICT_FROM, "exact", verdict)


def sources_include(source: str) -> Q:
    return _matching(SOURCES_FROM, "contains", source)


def _matching(columns: tuple[str, str], lookup: str, value: str) -> Q:
    """Filter without the join that `VERDICT` and `SOURCES` need, so that an index alone can answer."""
    of_label, of_model = (Q((f"{name.removeprefix('label__')}__{lookup}", value)) for name in columns)
    return of_model & Q(label=None) | Q(label__in=Label.objects.filter(of_label))


def layers_under(label: Label | None, measurement: Measurement) -> tuple[str, ...]:
    """Return the layers of a pattern that count as PD while this label, or none, is in force."""
    kept = kept_layers(label)
    return layers_of(measurement.verdict, measurement.source_list) if kept is None else kept


def layers_of(finding: str, sources: Iterable[str]) -> tuple[str, ...]:
    """Return the layers that a verdict or a kind of label keeps. Equal layers give equal figures."""
    return (UNRECOGNISED,) if finding in _UNNAMED_PD else tuple(sorted(sources))


def kept_layers(label: Label | None) -> tuple[str, ...] | None:
    """Return `Settings.labelled` for this label."""
    return layers_of(label.kind, label.source_list) if label else None
