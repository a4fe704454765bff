"""List plants and their generators."""

from datetime import date
from typing import Any

from django.db.models import Prefetch, QuerySet
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.health.api.grades import Graded
from dashboard.health.condition import Condition
from dashboard.measurements.api.filters import Slug
from dashboard.site.api import Paging, Request, found

router = Router(tags=["plants"])


class PlantOut(Schema):
    id: int
    slug: str
    name: str
    time_zone: str
    line_hz: float | None
    simulated: bool


class MaintenanceOut(Schema):
    date: date
    kind: str
    phase: str = Field(description="Empty for all phases.")
    note: str


class GeneratorOut(Graded):
    id: int
    plant: str = Field(alias="plant.slug")
    name: str
    rating_mva: float | None
    voltage_kv: float | None
    cooling: str
    insulation: str
    next_outage: date | None
    maintenance: list[MaintenanceOut] = Field(alias="events")

    @staticmethod
    def resolve_grade(generator: Generator) -> int:
        return Condition.of(generator.sensors.all()).grade

    @staticmethod
    def resolve_reason(generator: Generator) -> str:
        return Condition.of(generator.sensors.all()).reason

    @staticmethod
    def resolve_findings(generator: Generator) -> list[dict[str, Any]]:
        return Condition.of(generator.sensors.all()).findings


@router.get("/plants", response=list[PlantOut])
@paginate(Paging)
def list_plants(request: Request) -> QuerySet[Plant]:
    return Plant.objects.visible_to(request.auth).order_by("pk")


@router.get("/plants/{int:plant_id}", response=PlantOut)
def get_plant(request: Request, plant_id: int) -> Plant:
    return found(Plant.objects.visible_to(request.auth), plant_id)


def _generators(request: Request) -> QuerySet[Generator]:
    sensors = Prefetch("sensors", Sensor.objects.select_related("assessment"))
    return (
        Generator.objects.visible_to(request.auth).select_related("plant").prefetch_related("events", sensors)
    )


@router.get("/generators", response=list[GeneratorOut])
@paginate(Paging)
def list_generators(request: Request, plant: Slug | None = None) -> QuerySet[Generator]:
    generators = _generators(request).order_by("pk")
    return generators.filter(plant__slug=plant) if plant else generators


@router.get("/generators/{int:generator_id}", response=GeneratorOut)
def get_generator(request: Request, generator_id: int) -> Generator:
    return found(_generators(request), generator_id)
