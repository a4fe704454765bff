import argparse
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from dashboard.fleet.forms import Asset, named
from dashboard.fleet.models import Generator, Plant, Sensor, note_asset
from dashboard.site import audit, setup


class Command(BaseCommand):
    help = "Add a sensor, and its plant and generator if they are new. Prints the sensor's id last."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("plant", help="the plant's slug, such as river-falls")
        parser.add_argument("generator", help="the generator's name")
        parser.add_argument("phase", type=str.upper, choices=Sensor.Phase.values, help="the stator phase")
        parser.add_argument("--position", default="", help="tells apart several sensors on one phase")
        parser.add_argument("--time-zone", help="of a new plant, such as Europe/Oslo (default: UTC)")
        parser.add_argument("--line-hz", type=float, help="of a new plant")

    def handle(self, *, plant: str, generator: str, phase: str, position: str, **options: Any) -> None:
        setup.migrate()
        given = {name: options[name] for name in ("time_zone", "line_hz") if options[name] is not None}
        with transaction.atomic(), audit.trail(audit.COMMAND_LINE):
            site = named(Plant.objects.all(), "slug", plant) or named(Plant.objects.all(), "name", plant)
            site = site or self._add(Plant(slug=plant, name=plant, **given))
            if any(getattr(site, name) != value for name, value in given.items()):
                raise CommandError(f"Plant {plant} already has other settings. Change them on its page.")
            unit = named(site.generators.all(), "name", generator)
            unit = unit or self._add(Generator(plant=site, name=generator))
            sensor = named(unit.sensors.filter(phase=phase), "position", position)
            sensor = sensor or self._add(Sensor(generator=unit, phase=phase, position=position))
        self.stdout.write(str(sensor.pk))

    def _add(self, row: Asset) -> Asset:
        try:
            row.full_clean()
        except ValidationError as error:
            field, messages = next(iter(error.message_dict.items()))
            raise CommandError(f"{type(row).__name__} {field.replace('_', ' ')}: {messages[0]}") from error
        row.save()
        note_asset(row)
        return row
