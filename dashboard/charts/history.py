"""One sensor's readings over time. A click on a point opens its measurement."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any
from zoneinfo import ZoneInfo

from classifier.result import QmState
from classifier.sources import SOURCES, Source
from dashboard import wording
from dashboard.charts.figure import INK, MUTED, Json, axis, figure, plain
from dashboard.diagnosis import Diagnosis, diagnose
from dashboard.models import MaintenanceEvent, Measurement, SourceLevel

_POLARITIES = (("positive", "+Qm", "solid", "circle"), ("negative", "−Qm", "dot", "circle-open"))
_QM_HOVER = "%{x}<br>%{text}%{y}"
_AT_LEFT = {"x": 0, "xref": "paper", "xanchor": "left", "xshift": 10}
_SYMBOLS = dict(
    zip(SOURCES, ("circle", "square", "diamond", "triangle-down", "star", "x", "cross"), strict=True)
)


@dataclass(frozen=True)
class History:
    readings: Sequence[Measurement]  # Oldest first, as dashboard/views/histories.py fetches them.
    events: Sequence[MaintenanceEvent]
    zone: ZoneInfo

    @cached_property
    def diagnoses(self) -> list[Diagnosis]:
        return [diagnose(reading) for reading in self.readings]

    @cached_property
    def times(self) -> list[str]:
        """In the plant's zone, since Plotly knows of none."""
        moments = (reading.measured_at for reading in self.readings)
        return [f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M:%S}" for moment in moments if moment]

    @property
    def units(self) -> list[str]:
        """The newest first. Units never convert, so each has a chart of its own."""
        return list(dict.fromkeys(reading.unit for reading in reversed(self.readings)))

    def sources(self) -> Json:
        """A row for each diagnosis, with a mark at each reading that had it."""
        rows: dict[wording.Term, list[int]] = {}
        for index, diagnosis in enumerate(self.diagnoses):
            for term in diagnosis.terms:
                rows.setdefault(term, []).append(index)
        traces = [self._row(term, indices, row) for row, (term, indices) in enumerate(rows.items())]
        names = [
            {"text": plain(term.name), "y": row, "yanchor": "bottom", "yshift": 5} | _AT_LEFT
            for row, term in enumerate(rows)
        ]
        yaxis = {"range": [-0.8, len(rows)], "dtick": 1, "showticklabels": False, "zeroline": False}
        drawn = self._over_time(traces, yaxis | {"fixedrange": True})
        drawn["layout"] |= {"showlegend": False, "annotations": names, "height": 78 + 34 * len(rows)}
        return drawn

    def qm(self, unit: str) -> Json | None:
        """±Qm, and the larger raw Qm, in which a sensor that turns noisy shows."""
        traces = []
        for polarity, name, dash, symbol in _POLARITIES:
            values = self._in_unit(unit, attrgetter(f"qm_{polarity}"))
            clipped = [getattr(each, f"qm_{polarity}_state") == QmState.CLIPPED for each in self.readings]
            marker = {"symbol": ["triangle-up-open" if each else symbol for each in clipped]}
            text = ["at least " if each else "" for each in clipped]
            traces += self._line(name, values, INK, dash, marker=marker, text=text, hovertemplate=_QM_HOVER)
        raw = self._line("Raw", self._in_unit(unit, _larger_raw_qm), "#b4bfcd", "solid", zorder=-1)
        return self._magnitudes(traces + raw, "Qm", unit)

    def source_magnitudes(self, levels: Iterable[SourceLevel], unit: str) -> Json | None:
        """Each source's larger Qm. One that is at times too rare for a Qm also gets its 95th percentile."""
        traces = []
        for source, own in self._by_source(levels).items():
            qms = self._in_unit(unit, _of_level(own, _larger_qm))
            traces += self._source_line(source, qms)
            if any(_larger_qm(level) is None for level in own.values()):
                p95 = self._in_unit(unit, _of_level(own, attrgetter("magnitude_p95")))
                traces += self._source_line(source, p95, ", 95th percentile", "dot")
        return self._magnitudes(traces, "Larger of ±Qm", unit)

    def source_rates(self, levels: Iterable[SourceLevel]) -> Json | None:
        traces = []
        for source, own in self._by_source(levels).items():
            rate = _of_level(own, attrgetter("pulses_per_s"))
            traces += self._source_line(source, [rate(reading) for reading in self.readings])
        return self._over_time(traces, axis("Pulse rate (pulses/s)", rangemode="tozero")) if traces else None

    def _by_source(self, levels: Iterable[SourceLevel]) -> dict[Source, dict[int, SourceLevel]]:
        """By measurement, leaving out the sources that a person has ruled out."""
        standing = {each.pk: said.sources for each, said in zip(self.readings, self.diagnoses, strict=True)}
        grouped: dict[Source, dict[int, SourceLevel]] = {source: {} for source in SOURCES}
        for level in levels:
            if level.source in standing.get(level.measurement_id, ()):
                grouped[Source(level.source)][level.measurement_id] = level
        return grouped

    def _in_unit(self, unit: str, value: Callable[[Measurement], float | None]) -> list[float | None]:
        return [value(reading) if reading.unit == unit else None for reading in self.readings]

    def _row(self, term: wording.Term, indices: list[int], row: int) -> Json:
        symbols = ["square" if self.diagnoses[index].confirmed else "circle" for index in indices]
        return {
            "x": [self.times[index] for index in indices],
            "y": [row] * len(indices),
            "customdata": [self.readings[index].pk for index in indices],
            "mode": "markers",
            "name": plain(term.name),
            "marker": {"color": term.colour, "size": 7, "symbol": symbols},
            "hovertemplate": "%{x}<br>%{fullData.name}<extra></extra>",
        }

    def _source_line(
        self, source: Source, values: list[float | None], suffix: str = "", dash: str = "solid"
    ) -> list[Json]:
        term, marker = wording.SOURCES[source], {"symbol": _SYMBOLS[source], "size": 7}
        return self._line(term.name + suffix, values, term.colour, dash, marker=marker)

    def _line(self, name: str, values: list[float | None], colour: str, dash: str, **more: Any) -> list[Json]:
        """One trace, or none where it would be empty. A reading without a value leaves a gap."""
        trace = {
            "x": self.times,
            "y": [value and float(f"{value:.4g}") for value in values],
            "customdata": [reading.pk for reading in self.readings],
            "mode": "lines+markers",
            "name": plain(name),
            "line": {"color": colour, "dash": dash, "width": 1.5},
        }
        return [trace | more] if any(value is not None for value in values) else []

    def _magnitudes(self, traces: list[Json], title: str, unit: str) -> Json | None:
        yaxis = axis(f"{title} ({unit})", rangemode="normal" if unit.startswith("dB") else "tozero")
        return self._over_time(traces, yaxis) if traces else None

    def _over_time(self, traces: list[Json], yaxis: Json) -> Json:
        first, last = (self.times[end][:10] for end in (0, -1))
        events = [_event(event) for event in self.events if first <= event.date.isoformat()]
        # Unseen marks at both ends keep a lone reading from shrinking the axis to milliseconds.
        ends = {"x": [first, f"{last} 23:59"], "y": [None, None], "showlegend": False, "hoverinfo": "skip"}
        return figure([*traces, ends], xaxis={"type": "date"}, yaxis=yaxis, shapes=events, showlegend=True)


def _event(event: MaintenanceEvent) -> Json:
    day = event.date.isoformat()
    label = {"text": event.get_kind_display(), "textposition": "start", "textangle": 0, "xanchor": "left"}
    return {
        "type": "line",
        "x0": day,
        "x1": day,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"color": MUTED, "width": 1, "dash": "dash"},
        "label": label | {"yanchor": "bottom", "font": {"color": MUTED}},
    }


def _larger(qms: Iterable[float | None]) -> float | None:
    return max((qm for qm in qms if qm is not None), default=None)


def _larger_qm(level: SourceLevel) -> float | None:
    return _larger((level.qm_positive, level.qm_negative))


def _larger_raw_qm(reading: Measurement) -> float | None:
    return _larger((reading.qm_raw or {}).values())  # type: ignore[attr-defined]


def _of_level(
    levels: dict[int, SourceLevel], value: Callable[[SourceLevel], float | None]
) -> Callable[[Measurement], float | None]:
    return lambda reading: value(levels[reading.pk]) if reading.pk in levels else None
