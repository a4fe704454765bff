from django.db.models import QuerySet
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from dashboard.api.access import Request, found
from dashboard.api.paging import Paging
from dashboard.models import Sensor

router = Router(tags=["sensors"])


class SensorOut(Schema):
    id: int
    plant: str = Field(alias="generator.plant.slug")
    generator: str = Field(alias="generator.name")
    phase: str
    position: str
    kind: str
    interval_days: float | None
    phase_offset_deg: float
    phase_confirmed: bool


@router.get("/sensors", response=list[SensorOut])
@paginate(Paging)
def list_sensors(request: Request) -> QuerySet[Sensor]:
    return Sensor.objects.visible_to(request.auth).with_plant().order_by("pk")


@router.get("/sensors/{int:sensor_id}", response=SensorOut)
def get_sensor(request: Request, sensor_id: int) -> Sensor:
    return found(Sensor.objects.visible_to(request.auth).with_plant(), sensor_id)
