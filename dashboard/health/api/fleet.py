"""List plants, and their generators and sensors with their grades."""

from datetime import date
from typing import Annotated, Any, Literal

from django.db.models import Prefetch, QuerySet
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate
from pydantic import BeforeValidator

from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.health.condition import GeneratorCondition, LikelyMechanism, assessment_of, findings_of
from dashboard.health.findings import Kind
from dashboard.health.models import Cause, Grade, SignedAssessment
from dashboard.measurements.api.filters import Filters, Slug
from dashboard.site.api import Id, Paging, Request, found

GradeName = Annotated[
    Literal["normal", "baseline", "check", "watch", "investigate", "act"],
    BeforeValidator(lambda grade: grade if isinstance(grade, str) else Grade(grade).name.lower()),
]


class FindingOut(Schema):
    kind: Kind
    sensor: int
    summary: str
    grade: GradeName


class Graded(Schema):
    grade: GradeName = Field(description="`baseline` is too early to tell.")
    reason: str
    findings: list[FindingOut]


plant_routes = Router(tags=["plants"])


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


class MechanismOut(Schema):
    cause: Cause
    name: str
    grade: GradeName
    phases: list[str] = Field(description="One empty name stands for the whole winding.")
    sensor: int | None = Field(None, alias="sensor.pk", description="Where it is gravest.")
    supports: list[str]
    against: list[str]
    test: str = Field(description="The one that would settle it. Empty if all are done.")
    work: str


def _condition(generator: Any) -> GeneratorCondition:
    return GeneratorCondition.of(generator.sensors.all(), next(iter(generator.latest_signed), None))


class GeneratorOut(Graded):
    id: int
    plant: str = Field(alias="plant.slug")
    name: str
    rating_mva: float | None
    voltage_kv: float | None
    cooling: str
    insulation: str
    winding_year: int | None
    manufacturer: str
    criticality: str
    next_outage: date | None
    maintenance: list[MaintenanceOut] = Field(alias="events")
    engineer_grade: GradeName | None = Field(description="Of the latest assessment. `grade` stays automatic.")
    review_again: bool = Field(description="The evidence has got worse since that assessment.")
    mechanisms: list[MechanismOut]

    @staticmethod
    def resolve_engineer_grade(generator: Any) -> int | None:
        return next((each.grade for each in generator.latest_signed), None)

    @staticmethod
    def resolve_review_again(generator: Any) -> bool:
        return any(each.lapse for each in generator.latest_signed)

    @staticmethod
    def resolve_mechanisms(generator: Generator) -> list[LikelyMechanism]:
        return _condition(generator).mechanisms

    @staticmethod
    def resolve_grade(generator: Generator) -> int:
        return _condition(generator).grade

    @staticmethod
    def resolve_reason(generator: Generator) -> str:
        return _condition(generator).reason

    @staticmethod
    def resolve_findings(generator: Generator) -> list[dict[str, Any]]:
        return _condition(generator).findings


@plant_routes.get("/plants", response=list[PlantOut])
@paginate(Paging)
def list_plants(request: Request) -> QuerySet[Plant]:
    return Plant.objects.visible_to(request.auth).order_by("pk")


@plant_routes.get("/plants/{int:plant_id}", response=PlantOut)
def get_plant(request: Request, plant_id: int) -> Plant:
    return found(Plant.objects.visible_to(request.auth), plant_id)


def _generators(request: Request) -> QuerySet[Generator]:
    sensors = Prefetch("sensors", Sensor.objects.select_related("assessment"))
    latest = SignedAssessment.objects.filter(is_latest=True)
    generators = Generator.objects.visible_to(request.auth).select_related("plant")
    signed = Prefetch("signed_assessments", latest, "latest_signed")
    return generators.prefetch_related("events", sensors).prefetch_related(signed)


@plant_routes.get("/generators", response=list[GeneratorOut])
@paginate(Paging)
def list_generators(request: Request, plant: Slug | None = None) -> QuerySet[Generator]:
    generators = _generators(request).order_by("pk")
    return generators.filter(plant__slug=plant) if plant else generators


@plant_routes.get("/generators/{int:generator_id}", response=GeneratorOut)
def get_generator(request: Request, generator_id: int) -> Generator:
    return found(_generators(request), generator_id)


sensor_routes = Router(tags=["sensors"])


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


@sensor_routes.get("/sensors", response=list[SensorOut])
@paginate(Paging)
def list_sensors(request: Request, filters: Query[SensorFilters]) -> QuerySet[Sensor]:
    return _sensors(request).filter(filters.condition()).order_by("pk")


@sensor_routes.get("/sensors/{int:sensor_id}", response=SensorOut)
def get_sensor(request: Request, sensor_id: int) -> Sensor:
    return found(_sensors(request), sensor_id)
