"""Apply the rule that a person's label overrides the model's verdict, in queries and on rows."""

from collections.abc import Iterable

from django.db.models import Q
from django.db.models.functions import Coalesce

from classifier.result import Verdict
from classifier.sources import UNRECOGNISED
from dashboard.measurements.models import Label, Measurement

# Columns for a query of measurements. A label's kind stands for the verdict.
VERDICT = Coalesce("label__kind", "verdict")
SOURCES = Coalesce("label__sources", "sources")
_UNNAMED_PD = (Verdict.UNRECOGNISED, Label.Kind.PHASE_TO_PHASE, Label.Kind.OTHER_PD)


def verdict_is(verdict: str) -> Q:
    return _either(Q(verdict=verdict), of_label=Q(kind=verdict))


def sources_include(source: str) -> Q:
    return _either(Q(sources__contains=source), of_label=Q(sources__contains=source))


def _either(of_model: Q, of_label: Q) -> Q:
    """Filter without the join that `VERDICT` and `SOURCES` need, so that an index alone can answer."""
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
