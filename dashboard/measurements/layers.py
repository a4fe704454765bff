"""Which of a pattern's layers count as PD, under a label or under the model's verdict."""

from collections.abc import Iterable

from classifier.result import Verdict
from classifier.sources import UNRECOGNISED
from dashboard.measurements.models import Label

_UNNAMED_PD = (Verdict.UNRECOGNISED, Label.Kind.PHASE_TO_PHASE, Label.Kind.OTHER_PD)


def layers_of(finding: str, sources: Iterable[str]) -> tuple[str, ...]:
    """Return the layers that a verdict or a kind of label keeps. Equal layers give equal figures."""
    return (UNRECOGNISED,) if finding in _UNNAMED_PD else tuple(sorted(sources))


def kept_layers(label: Label | None) -> tuple[str, ...] | None:
    """Return `Settings.labelled` for this label."""
    return layers_of(label.kind, label.source_list) if label else None
