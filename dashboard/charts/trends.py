"""The groups of charts of one sensor. Each reads only its own columns, and is fetched on its own."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import polars as pl
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from classifier.result import QmState
from dashboard.charts import series
from dashboard.charts.figure import INK, Json, axis, figure, plain
from dashboard.charts.history import (
    RAW_COLOUR,
    Chart,
    Line,
    Timeline,
    both_polarities,
    level_axis,
    points,
    rounded,
    series_name,
    times,
)
from dashboard.display import wording
from dashboard.display.diagnosis import DIAGNOSED_FROM, diagnose_columns
from dashboard.display.fits import fits
from dashboard.display.wording import Term
from dashboard.forms.periods import Period
from dashboard.health.assessing import baselines_of
from dashboard.health.methods import is_offline
from dashboard.models import Measurement, Sensor, SourceLevel

DIAGNOSIS_STEPS = 120
AGAINST = {
    "load_mw": ("Load", "MW"),
    "winding_temperature_c": ("Winding temperature", "°C"),
    "humidity_percent": ("Relative humidity", "%"),
}
_QM = both_polarities("qm", "Qm")
_NQN = both_polarities("nqn", "NQN")
_RATE = [Line("pulses_per_s", "Pulse rate")]
_RAW = Line("larger_raw_qm", "Raw", colour=RAW_COLOUR)
_P95 = Line("magnitude_p95", "95th percentile", colour="#8793a3")
_QM_STATES = {f"{line.column}_state": pl.String for line in _QM}
_KINDS = {
    "verdict": pl.String,
    "sources": pl.String,
    "label": pl.Int64,
    "needs_review": pl.Boolean,
}
_AT_LEFT = {"x": 0, "xref": "paper", "xanchor": "left", "xshift": 10}


@dataclass(frozen=True)
class Trends:
    """The caller has checked that the user may see the sensor."""

    sensor: Sensor
    period: Period

    def overview(self) -> dict[str, Any]:
        """The diagnoses, and ±Qm with the larger raw Qm, in which a sensor that turns noisy shows."""
        readings = self._load(self._rows, _numbers(*_QM, _RAW) | _QM_STATES | _KINDS)
        if readings.is_empty():
            return {}
        qm = self._timeline.magnitudes(readings, "Qm", [*_QM, _RAW])
        return {"readings": len(readings), "diagnoses": self._diagnoses(readings), "qm": qm}

    def fits(self) -> dict[str, Any]:
        return {"fits": fits(self.sensor, self._rows, whole=bool(self.period.first)), "period": self.period}

    def activity(self) -> dict[str, Any]:
        return {"charts": self._activity(self._load(self._rows, _numbers(*_NQN, *_RATE)))}

    def sources(self) -> dict[str, Any]:
        """Each source's own quantities, but not where a person has ruled it out."""
        stands = Q(measurement__label=None) | Q(measurement__label__sources__contains=F("source"))
        inside = self.period.holds("measurement__measured_at")
        rows = SourceLevel.objects.filter(stands, inside, measurement__sensor=self.sensor)
        levels = self._load(
            rows, {"source": pl.String} | _numbers(*_QM, *_NQN, *_RATE, _P95), "measurement__"
        )
        by_source = levels.partition_by("source", as_dict=True)
        present = [
            (term, by_source[source,]) for source, term in wording.SOURCES.items() if (source,) in by_source
        ]
        return {"sources": [(term, self._of_source(term, own)) for term, own in present]}

    def conditions(self) -> dict[str, Any]:
        """Qm against each operating condition, in the newest series and with the unit running."""
        columns = _numbers(*_QM) | _QM_STATES | dict.fromkeys(AGAINST, pl.Float64)
        has_qm = Q(qm_positive__isnull=False) | Q(qm_negative__isnull=False)
        running = self._rows.filter(has_qm).exclude(is_offline())
        readings = self._load(running, columns).filter(series=0)
        charts = [chart for column in AGAINST if (chart := _against(readings, column))]
        return {"charts": charts, "series": series_name(readings) if charts else ""}

    @property
    def _rows(self) -> QuerySet[Measurement]:
        return Measurement.objects.with_results().filter(self.period.holds(), sensor=self.sensor)

    @cached_property
    def _timeline(self) -> Timeline:
        """For a period that has readings. Work done since the last shows too, unless an end was chosen."""
        period, times = self.period, self._rows.order_by("measured_at").values_list("measured_at", flat=True)
        first = period.first or timezone.localdate(times.first(), period.zone)
        last = period.last or timezone.localdate(times.last(), period.zone)
        events = self.sensor.maintenance.filter(date__range=(first, period.last or date.max))
        return Timeline(first, last, list(events))

    def _load(self, rows: QuerySet, columns: dict[str, Any], via: str = "") -> pl.DataFrame:
        return series.load(rows, self.period.zone, baselines_of(self.sensor), columns, via)

    def _activity(self, readings: pl.DataFrame, colour: str = INK) -> list[Chart]:
        nqn = self._timeline.magnitudes(readings, "NQN", _NQN, colour)
        return nqn + self._timeline.charts(readings, "Pulse rate", "pulses/s", _RATE, colour)

    def _of_source(self, term: Term, levels: pl.DataFrame) -> list[Chart]:
        """One that is at times too rare for a Qm also gets its 95th percentile."""
        is_rare = (levels["qm_positive"].is_null() & levels["qm_negative"].is_null()).any()
        magnitudes = self._timeline.magnitudes(
            levels, "Magnitude" if is_rare else "Qm", _QM + [_P95] * is_rare, term.colour
        )
        return magnitudes + self._activity(levels, term.colour)

    def _diagnoses(self, readings: pl.DataFrame) -> Json:
        """A row for each diagnosis, with a mark wherever a reading had it."""
        shown = series.one_a_cell(readings, series.steps("time", DIAGNOSIS_STEPS), "offline", *_KINDS)
        chosen = Measurement.objects.filter(pk__in=shown["id"].to_list()).values_list("pk", *DIAGNOSED_FROM)
        said = {pk: diagnose_columns(*columns) for pk, *columns in chosen}
        rows: dict[Term, list[int]] = {}
        for pk in filter(said.__contains__, shown["id"]):
            for term in said[pk].terms:
                rows.setdefault(term, []).append(pk)
        traces, names = [], []
        for row, (term, ids) in enumerate(rows.items()):
            symbols = ["square" if said[pk].confirmed else "circle" for pk in ids]
            traces.append(_marks(shown.filter(pl.col("id").is_in(ids)), term, row, symbols))
            names.append({"text": plain(term.name), "y": row, "yanchor": "bottom", "yshift": 5} | _AT_LEFT)
        yaxis = {"range": [-0.6, len(rows) + 0.1], "dtick": 1, "showticklabels": False, "zeroline": False}
        drawn = self._timeline.figure(traces, yaxis | {"fixedrange": True}, readings)
        drawn["layout"] |= {"showlegend": False, "annotations": names, "height": 78 + 34 * len(rows)}
        return drawn


def _numbers(*lines: Line) -> dict[str, Any]:
    return {line.column: pl.Float64 for line in lines}


def _marks(readings: pl.DataFrame, term: Term, row: int, symbols: list[str]) -> Json:
    return points(readings) | {
        "y": [row] * len(readings),
        "mode": "markers",
        "name": plain(term.name),
        "marker": {"color": term.colour, "size": 7, "symbol": symbols},
        "hovertemplate": "%{x}<br>%{fullData.name}<extra></extra>",
    }


def _against(readings: pl.DataFrame, column: str) -> Chart | None:
    """Older readings are paler, so that ageing is not taken for an effect of the condition."""
    traces = []
    for line in _QM:
        known = readings.with_columns(age=series.steps("time", 100)).drop_nulls([column, line.column])
        known = known.filter(pl.col(f"{line.column}_state") != QmState.CLIPPED)
        shown = series.one_a_cell(
            known, *(series.steps(each, series.SCATTER_CELLS) for each in (column, line.column))
        )
        if len(shown):
            traces.append(_cloud(shown, column, line))
    if not traces:
        return None
    name, unit = AGAINST[column]
    yaxis = level_axis("Qm", readings["unit"][0])
    return Chart(name, figure(traces, xaxis=axis(f"{name} ({unit})"), yaxis=yaxis, showlegend=True))


def _cloud(readings: pl.DataFrame, column: str, line: Line) -> Json:
    colours = {
        "color": readings["age"].to_list(),
        "cmin": 0,
        "cmax": 99,
        "colorscale": [[0, "#b9c9e4"], [1, "#12305f"]],
    }
    return {
        "x": rounded(readings[column]),
        "y": rounded(readings[line.column]),
        "customdata": readings["id"].to_list(),
        "text": times(readings),
        "mode": "markers",
        "name": line.name,
        "marker": colours | {"symbol": "circle-open" if line.dotted else "circle", "size": 6},
    }
