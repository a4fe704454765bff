"""A sensor's levels over time, by the same rules as its grade."""

from datetime import datetime
from typing import Annotated, Any, Literal

from ninja import Field, Query, Router, Schema
from pydantic import BaseModel

from classifier.sources import Source
from dashboard import health
from dashboard.api.access import Request, found
from dashboard.api.filters import Period
from dashboard.health.assessing import baselines_of
from dashboard.health.readings import FAMILY_OF
from dashboard.models import Sensor

router = Router(tags=["trends"])

Quantity = Literal[
    "qm", "qm_positive", "qm_negative", "nqn_positive", "nqn_negative", "pulses_per_s", "magnitude_p95"
]


class Point(BaseModel):
    measurement: int
    measured_at: datetime
    value: float


class FitOut(Schema):
    readings: int
    doublings_per_month: float | None = Field(alias="slope")
    doubling_months: float | None
    provisional: bool
    sentence: str


class SeriesOut(Schema):
    unit: str
    qm_method: str
    model: str
    offline: bool
    fit: FitOut
    count: int
    points: list[Point]


class TrendsOut(Schema):
    items: list[SeriesOut]
    count: int


@router.get("/sensors/{int:sensor_id}/trends", response=TrendsOut)
def get_trends(
    request: Request,
    sensor_id: int,
    period: Query[Period],
    quantity: Quantity = "qm",
    source: Source | None = None,
    points: Annotated[int, Field(ge=1, le=100_000)] = 1000,
) -> dict[str, Any]:
    """One series for each method, winding and sensor, the current one last, with its newest `points`."""
    sensor = found(Sensor.objects.visible_to(request.auth).with_plant(), sensor_id)
    readings = health.readings_of(sensor.measurements.filter(period.condition()))
    baselines = baselines_of(sensor)
    series = health.series_of(readings, quantity, FAMILY_OF[source] if source else None, baselines)
    return {"items": [_described(each, points) for each in series], "count": len(series)}


def _described(series: health.Series, most: int) -> dict[str, Any]:
    newest = zip(series.readings[-most:], series.values[-most:].tolist(), strict=True)
    return series.method._asdict() | {
        "unit": "1/s" if series.quantity == "pulses_per_s" else series.method.unit,
        "fit": health.fit_trend(series),
        "count": len(series.readings),
        "points": [
            {"measurement": each.id, "measured_at": each.at, "value": value} for each, value in newest
        ],
    }
