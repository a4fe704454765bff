"""Chart how many measurements came, and what became of them, month by month."""

from collections.abc import Mapping

import numpy as np

from dashboard.health.charts.history import Chart
from dashboard.health.rates import Rates
from dashboard.site.charts import Json, axis, figure

_BLUE, _RED = "#3f6fb5", "#c22a1a"
_FEW = 4
_SHARE = {"range": [0, 1.05], "tickformat": ".0%"}


def every_month(rates: Mapping[str, Rates], last: str) -> dict[str, Rates]:
    """List the months from the first month that has a count up to `last`, so that a silence shows."""
    if not rates:
        return {}
    months = np.arange(np.datetime64(min(rates)), np.datetime64(max(last, *rates)) + 1)
    return {month: rates.get(month, Rates()) for month in months.astype(str).tolist()}


def by_month(months: Mapping[str, Rates]) -> list[Chart]:
    def chart(title: str, quantity: str, trace: Json, label: str, is_share: bool = False) -> Chart:
        values = [getattr(rates, quantity) for rates in months.values()]
        drawn = trace | {"x": [f"{month}-01" for month in months], "y": values}
        yaxis = axis(label, rangemode="tozero", **(_SHARE if is_share else _whole_ticks(values)))
        return Chart(title, figure([drawn], xaxis=_month_axis(len(months)), yaxis=yaxis))

    line = {"mode": "lines+markers", "line": {"color": _BLUE, "width": 1.5}}
    return [
        chart("No valid PD (Und rate)", "und_rate", line, "Of measurements analysed", is_share=True),
        chart("Noise rejection", "noise_rejection", line, "Of pulses recorded", is_share=True),
        chart("Noise", "noise_pulses_per_s", line, "Pulses removed a second"),
        chart(
            "Measurements", "readings", {"type": "bar", "marker": {"color": _BLUE}}, "Measurements a month"
        ),
        chart("Rejected files", "rejected", {"type": "bar", "marker": {"color": _RED}}, "Files a month"),
    ]


def _whole_ticks(values: list[float | None]) -> Json:
    """Left to itself, Plotly would mark half a file."""
    return {"range": [0, _FEW], "dtick": 1} if max(each or 0 for each in values) < _FEW else {}


def _month_axis(months: int) -> Json:
    """Left to itself, Plotly would mark the days of a few months."""
    return {"type": "date", "hoverformat": "%b %Y"} | (
        {"dtick": "M1", "tickformat": "%b %Y"} if months < _FEW else {}
    )
