from django.db.models import QuerySet
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.api.access import Id, Request, found
from dashboard.api.filters import Filters, Slug
from dashboard.api.paging import Paging
from dashboard.models import Sensor

router = Router(tags=["sensors"])


class SensorOut(Schema):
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


class SensorFilters(Filters):
    LOOKUPS = {"plant": "generator__plant__slug"}

    plant: Slug | None = None
    generator: Id | None = None
    phase: Sensor.Phase | None = None


@router.get("/sensors", response=list[SensorOut])
@paginate(Paging)
def list_sensors(request: Request, filters: Query[SensorFilters]) -> QuerySet[Sensor]:
    return Sensor.objects.visible_to(request.auth).filter(filters.condition()).with_plant().order_by("pk")


@router.get("/sensors/{int:sensor_id}", response=SensorOut)
def get_sensor(request: Request, sensor_id: int) -> Sensor:
    return found(Sensor.objects.visible_to(request.auth).with_plant(), sensor_id)
