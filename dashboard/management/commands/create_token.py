import argparse
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from dashboard import audit, setup
from dashboard.models import Plant, Role, Token


class Command(BaseCommand):
    help = "Create a token for the API. Prints it last, and only this once."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name", help="what will use it, such as gateway-1")
        scope = parser.add_mutually_exclusive_group(required=True)
        scope.add_argument("--plant", action="append", metavar="SLUG", help="may repeat")
        scope.add_argument("--all-plants", action="store_true")
        parser.add_argument("--read-only", action="store_true", help="the token cannot upload")

    def handle(self, *, name: str, plant: list[str] | None, read_only: bool, **options: Any) -> None:
        if not 0 < len(name) <= 100:
            raise CommandError("Give the token a name of 1 to 100 characters.")
        setup.migrate()
        plants = [plant_named(slug) for slug in plant] if plant else None
        with audit.trail(audit.COMMAND_LINE):
            secret = Token.issue(name, plants, Role.VIEWER if read_only else Role.TECHNICIAN)
        self.stdout.write(secret)


def plant_named(slug: str) -> Plant:
    try:
        return Plant.objects.get(slug=slug)
    except Plant.DoesNotExist:
        known = ", ".join(Plant.objects.values_list("slug", flat=True)) or "none yet; use add_sensor first"
        raise CommandError(f"There is no plant {slug}. The plants are: {known}.") from None
