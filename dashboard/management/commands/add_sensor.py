import argparse
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from dashboard.fleet.models import Generator, Plant, Sensor, note_asset
from dashboard.site import audit, setup

M = TypeVar("M", Plant, Generator, Sensor)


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
            site = self._find_or_add(Plant, {"slug": plant}, name=plant, **given)
            if any(getattr(site, name) != value for name, value in given.items()):
                raise CommandError(f"Plant {plant} already has other settings. Change them on its page.")
            unit = self._find_or_add(Generator, {"plant": site, "name": generator})
            sensor = self._find_or_add(Sensor, {"generator": unit, "phase": phase, "position": position})
        self.stdout.write(str(sensor.pk))

    def _find_or_add(self, model: type[M], key: dict[str, Any], **more: Any) -> M:
        if found := model.objects.filter(**key).first():
            return found
        row = model(**key, **more)
        try:
            row.full_clean()
        except ValidationError as error:
            field, messages = next(iter(error.message_dict.items()))
            raise CommandError(f"{model.__name__} {field.replace('_', ' ')}: {messages[0]}") from error
        row.save()
        note_asset(row)
        return row
