"""Define the demo's plants and generators, and what each of their sensors has to tell."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from django.db import transaction
from django.utils.text import slugify

from classifier.sources import Source
from dashboard.demo import stories
from dashboard.demo.stories import Story
from dashboard.fleet.models import Generator, MaintenanceEvent, Plant, Sensor, note_asset

MONTH = timedelta(days=365.25 / 12)
CLEANED_MONTHS_AGO = 8.5


@dataclass(frozen=True)
class Unit:
    name: str
    rating_mva: float
    voltage_kv: float
    phases: dict[str, Story] = field(default_factory=dict)  # The others are quiet.
    is_story: bool = False
    cleaned: bool = False


@dataclass(frozen=True)
class Site:
    name: str
    time_zone: str
    line_hz: float
    units: tuple[Unit, ...]


_SLOT: dict[str, Story] = {"B": stories.growing_slot_discharge}
_TRACKING = {"A": stories.tracking_until(CLEANED_MONTHS_AGO)}
_VOIDS = {
    phase: stories.steady(Source.INV, height) for phase, height in zip("ABC", (34, 40, 31), strict=True)
}

SITES = (
    Site(
        "Alder Falls",
        "America/Toronto",
        60,
        (
            Unit("Alder 1", 120, 13.8),
            Unit("Alder 2", 120, 13.8, _SLOT, is_story=True),
            Unit("Alder 3", 120, 13.8),
            Unit("Alder 4", 135, 13.8, {"C": stories.ageing_voids}),
            Unit("Alder 5", 135, 13.8),
        ),
    ),
    Site(
        "Birch Gorge",
        "Europe/Oslo",
        50,
        (
            Unit("Birch 1", 310, 18, _TRACKING, is_story=True, cleaned=True),
            Unit("Birch 2", 310, 18),
            Unit("Birch 3", 310, 18, _VOIDS),
            Unit("Birch 4", 310, 18),
        ),
    ),
    Site(
        "Cedar Lake",
        "America/Vancouver",
        60,
        (
            Unit("Cedar 1", 48, 11),
            Unit("Cedar 2", 48, 11),
            Unit("Cedar 3", 62, 11, {"C": stories.noisy_sensor}, is_story=True),
        ),
    ),
)
# One entry a sensor, in the order in which `create` makes them.
CHANNELS = tuple((unit, phase) for site in SITES for unit in site.units for phase in Sensor.Phase.values)


@transaction.atomic
def create(today: date) -> None:
    for site in SITES:
        about = {"name": site.name, "time_zone": site.time_zone, "line_hz": site.line_hz}
        plant = Plant.objects.create(slug=slugify(site.name), simulated=True, **about)
        for number, unit in enumerate(site.units):
            _create_unit(plant, unit, today, next_outage=today + (4 + 3 * number) * MONTH)
        note_asset(plant)


def _create_unit(plant: Plant, unit: Unit, today: date, next_outage: date) -> None:
    generator = plant.generators.create(
        name=unit.name,
        rating_mva=unit.rating_mva,
        voltage_kv=unit.voltage_kv,
        cooling=Generator.Cooling.AIR,
        insulation="Epoxy-mica",
        next_outage=next_outage,
    )
    for phase in Sensor.Phase.values:
        generator.sensors.create(phase=phase, kind=Sensor.Kind.COUPLER, interval_days=31)
    if unit.cleaned:
        generator.events.create(
            date=today - CLEANED_MONTHS_AGO * MONTH,
            kind=MaintenanceEvent.Kind.CLEANING,
            note="Oil and brake dust cleaned from the end windings, and the winding dried (simulated).",
        )
