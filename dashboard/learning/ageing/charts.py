"""Chart the stage of ageing over time: the network's word as points, and people's as bands."""

from collections.abc import Sequence
from datetime import timedelta, tzinfo

from classifier.ageing.stages import Stage
from dashboard.fleet.models import Sensor
from dashboard.learning.ageing.history import Point
from dashboard.learning.models import StagePeriod
from dashboard.site.charts import Json, axis, figure, plain

ROWS = (Stage.NOISE, Stage.START, Stage.MIDDLE, Stage.END)  # From the bottom.
# Shapes tell sensors apart, since colours stand for sources.
MARKS = (("circle", "#17212f"), ("diamond", "#7d8fb3"), ("square", "#a68a64"), ("triangle-up", "#6b9e9b"))
BAND, SPREAD = 0.42, 0.6


def over_time(
    sensors: Sequence[Sensor], points: Sequence[Point], periods: Sequence[StagePeriod], zone: tzinfo
) -> Json:
    lanes = {sensor.pk: SPREAD * (0.5 - (index + 0.5) / len(sensors)) for index, sensor in enumerate(sensors)}
    traces = [
        _points([each for each in points if each.sensor_id == sensor.pk], lanes[sensor.pk], zone)
        | {"name": plain(str(sensor)), "marker": _marker(index)}
        for index, sensor in enumerate(sensors)
    ]
    bands = [
        _band(each, lanes[each.sensor_id], SPREAD / len(sensors) / 2)
        if each.sensor_id
        else _band(each, 0, BAND)
        for each in periods
    ]
    ticks = {"tickvals": list(range(len(ROWS))), "ticktext": [stage.capitalize() for stage in ROWS]}
    yaxis = axis("Stage", range=[-0.5, len(ROWS) - 0.5], zeroline=False, fixedrange=True, **ticks)
    return figure(traces, xaxis={"type": "date"}, yaxis=yaxis, shapes=bands, showlegend=True, height=260)


def _points(points: Sequence[Point], lane: float, zone: tzinfo) -> Json:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [f"{each.measured_at.astimezone(zone):%Y-%m-%d %H:%M}" for each in points],
        "y": [ROWS.index(each.stage) + lane for each in points],
        "text": [f"{each.stage.capitalize()}, probability {each.probability:.0%}" for each in points],
        "customdata": [each.measurement_id for each in points],
        "hovertemplate": "%{x|%e %b %Y}<br>%{text}",
    }


def _marker(index: int) -> Json:
    symbol, colour = MARKS[index % len(MARKS)]
    return {"symbol": symbol + "-open" * (index // len(MARKS) % 2), "color": colour, "size": 7}


def _band(period: StagePeriod, lane: float, reach: float) -> Json:
    middle = ROWS.index(period.stage) + lane
    corners = {
        "x0": str(period.first),
        "x1": str(period.last + timedelta(1)),
        "y0": middle - reach,
        "y1": middle + reach,
    }
    return corners | {
        "type": "rect",
        "layer": "below",
        "fillcolor": "rgba(0,114,178,0.16)",
        "line": {"width": 0},
    }
