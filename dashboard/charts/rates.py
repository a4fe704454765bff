"""How many readings came, and what became of them, month by month."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dashboard.charts.figure import Json, axis, figure
from dashboard.charts.history import Chart
from dashboard.rates import Rates

_BLUE, _RED = "#3f6fb5", "#c22a1a"


def every_month(rates: Mapping[str, Rates], last: str) -> dict[str, Rates]:
    """From the first month that has a count up to `last`, so that a silence shows."""
    if not rates:
        return {}
    months = np.arange(np.datetime64(min(rates)), np.datetime64(max(last, *rates)) + 1)
    return {month: rates.get(month, Rates()) for month in months.astype(str).tolist()}


def by_month(months: Mapping[str, Rates]) -> list[Chart]:
    def chart(title: str, name: str, trace: Json, label: str, **yaxis: Any) -> Chart:
        values = [getattr(rates, name) for rates in months.values()]
        ticks = {"range": [0, 4], "dtick": 1} if not yaxis and max(each or 0 for each in values) < 4 else {}
        xaxis = {"type": "date", "hoverformat": "%b %Y"} | (
            {"dtick": "M1", "tickformat": "%b %Y"} if len(months) < 4 else {}
        )
        drawn = [trace | {"x": [f"{month}-01" for month in months], "y": values}]
        return Chart(
            title, figure(drawn, xaxis=xaxis, yaxis=axis(label, rangemode="tozero", **yaxis | ticks))
        )

    line = {"mode": "lines+markers", "line": {"color": _BLUE, "width": 1.5}}
    share = {"range": [0, 1.05], "tickformat": ".0%"}
    return [
        chart("No valid PD (Und rate)", "und_rate", line, "Of readings analysed", **share),
        chart("Noise rejection", "noise_rejection", line, "Of pulses recorded", **share),
        chart("Noise", "noise_pulses_per_s", line, "Pulses removed a second"),
        chart("Readings", "readings", {"type": "bar", "marker": {"color": _BLUE}}, "Readings a month"),
        chart("Rejected files", "rejected", {"type": "bar", "marker": {"color": _RED}}, "Files a month"),
    ]
