from typing import Any

from django.db.models import QuerySet
from ninja import Field, Query, Router
from ninja.pagination import paginate

from dashboard.fleet.models import Sensor
from dashboard.health.api.grades import Graded
from dashboard.health.condition import assessment_of, findings_of
from dashboard.measurements.api.filters import Filters, Slug
from dashboard.site.api import Id, Paging, Request, found

router = Router(tags=["sensors"])


class SensorOut(Graded):
    id: int
    plant: str = Field(alias="generator.plant.slug")
    generator: str = Field(alias="generator.name")
    generator_id: int
    phase: str
    position: str
    kind: str
    interval_days: float | None
    phase_offset_deg: float
    phase_confirmed: bool
    role: Sensor.Role

    @staticmethod
    def resolve_grade(sensor: Sensor) -> int:
        return assessment_of(sensor).grade

    @staticmethod
    def resolve_reason(sensor: Sensor) -> str:
        return assessment_of(sensor).reason

    @staticmethod
    def resolve_findings(sensor: Sensor) -> list[dict[str, Any]]:
        return findings_of(assessment_of(sensor))


class SensorFilters(Filters):
    LOOKUPS = {"plant": "generator__plant__slug"}

    plant: Slug | None = None
    generator: Id | None = None
    phase: Sensor.Phase | None = None


def _sensors(request: Request) -> QuerySet[Sensor]:
    return Sensor.objects.visible_to(request.auth).with_plant().select_related("assessment")


@router.get("/sensors", response=list[SensorOut])
@paginate(Paging)
def list_sensors(request: Request, filters: Query[SensorFilters]) -> QuerySet[Sensor]:
    return _sensors(request).filter(filters.condition()).order_by("pk")


@router.get("/sensors/{int:sensor_id}", response=SensorOut)
def get_sensor(request: Request, sensor_id: int) -> Sensor:
    return found(_sensors(request), sensor_id)
