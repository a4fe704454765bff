"""From rows to `Reading`s."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet

from classifier.result import Flag, QmState, Verdict
from classifier.sources import Source
from dashboard.health.methods import method_columns, method_of
from dashboard.health.readings import FAMILY_OF, Figures, Reading, common_unit
from dashboard.models import Label, Measurement, SourceLevel
from dashboard.models.measurements import split_sources

_METHOD_COUNT = len(method_columns())
_WHOLE = Figures._fields[:-1]  # Only a source has a 95th percentile.
_COLUMNS = (
    *("pk", "measured_at", "verdict", "sources", "flags"),
    *("needs_review", "label__kind", "label__sources", "qm_positive_state", "qm_negative_state"),
    *("voltage_kv", "load_mw", "winding_temperature_c", "gas_pressure_kpa", "larger_raw_qm"),
    *_WHOLE,
)
_LABELLED_FAULTS: dict[str, str] = {
    Label.Kind.BAD_MEASUREMENT: "is labelled a bad measurement",
    Label.Kind.INTERFERENCE: "is labelled interference",
}
_sources = lru_cache(split_sources)


def readings_of(measurements: QuerySet[Measurement]) -> list[Reading]:
    """Those of one sensor that have a result, oldest first, in two queries."""
    rows = measurements.filter(has_result=True, measured_at__isnull=False)
    levels: dict[int, dict[Source, list[Any]]] = defaultdict(dict)
    own = SourceLevel.objects.filter(measurement__in=rows.values("pk"))
    for pk, source, *figures in own.values_list("measurement", "source", *Figures._fields):
        levels[pk][Source(source)] = figures
    # Not by id: the order in which readings arrived must not matter.
    ordered = rows.order_by("measured_at", "digest", "channel", "qm_method", "qm_positive")
    named = ordered.values_list(*method_columns(), *_COLUMNS, named=True)
    return [_reading(row, levels.get(row.pk, {})) for row in named]


def _reading(row: Any, levels: dict[Source, list[Any]]) -> Reading:
    _, factor = common_unit(row.unit)
    whole = _scaled(factor, *row[-len(_WHOLE) :], None)
    clipped = QmState.CLIPPED in (row.qm_positive_state, row.qm_negative_state)
    named = _sources(row.sources)
    sources = _sources(row.label__sources) if row.label__kind else named
    measured = {source: _scaled(factor, *figures) for source, figures in levels.items()}
    own = {each: _own(each, measured, whole, len(sources)) for each in sources}
    return Reading(
        id=row.pk,
        at=row.measured_at,
        method=method_of(*row[:_METHOD_COUNT]),
        whole=_unclipped(whole, row) if clipped else whole,
        sources={each: _unclipped(figures, row) for each, figures in own.items()} if clipped else own,
        verdict=row.label__kind or row.verdict,
        labelled=bool(row.label__kind),
        overruled=frozenset(named).difference(sources),
        fault=_fault(row, clipped),
        doubt=_doubt(row, clipped),
        clipped_qm=whole.qm if clipped else None,
        raw_qm=row.larger_raw_qm and row.larger_raw_qm * factor,
        gas_pressure_kpa=row.gas_pressure_kpa,
        voltage_kv=row.voltage_kv,
        load_mw=row.load_mw,
        winding_temperature_c=row.winding_temperature_c,
    )


def _scaled(factor: float, *figures: Any) -> Figures:
    if factor == 1:
        return Figures(*figures)
    *magnitudes, rate, p95 = figures
    return Figures(*(each and each * factor for each in magnitudes), rate, p95 and p95 * factor)  # type: ignore[call-arg]


def _unclipped(figures: Figures, row: Any) -> Figures:
    for name in ("qm_positive", "qm_negative"):
        if getattr(row, f"{name}_state") == QmState.CLIPPED:
            figures = figures._replace(**{name: None})
    return figures


def _own(source: Source, measured: dict[Source, Figures], whole: Figures, sources: int) -> Figures:
    """A label may name a source that the model did not measure under that name."""
    if source in measured:
        return measured[source]
    akin = (figures for each, figures in measured.items() if FAMILY_OF[each] is FAMILY_OF[source])
    return next(akin, whole if sources == 1 else Figures())


def _fault(row: Any, clipped: bool) -> str:
    if row.label__kind:
        return _LABELLED_FAULTS.get(row.label__kind, "")
    if Flag.PHASE_REFERENCE_LOST in row.flags:
        return "has lost its phase reference"
    if row.verdict == Verdict.UND and row.needs_review:
        return "is inconclusive"
    if row.verdict:
        return ""
    if clipped:
        return "is at full scale, as when an instrument is swamped"
    below_floor = QmState.BELOW_FLOOR in (row.qm_positive_state, row.qm_negative_state)
    return "" if row.qm_positive or row.qm_negative or below_floor else "has no Qm"


def _doubt(row: Any, clipped: bool) -> str:
    if clipped and (row.label__kind or row.verdict) != Verdict.UND:
        return "is clipped, so its level may be higher"
    if row.label__kind:
        return ""
    if row.verdict == Verdict.UND and Flag.CLIPPING in row.flags:
        return "is clipped, which could hide PD"
    if row.verdict == Verdict.UNRECOGNISED:
        return "shows activity that fits no known source"
    return "needs an analyst's review" if row.needs_review else ""
