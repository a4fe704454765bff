import argparse
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from dashboard.fleet.models import Plant
from dashboard.site import audit, setup
from dashboard.site.models import Role, Token


class Command(BaseCommand):
    help = "Create a token for the API. Prints it last, and only this once."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_name_and_plants(parser)
        roles = parser.add_mutually_exclusive_group()
        roles.add_argument("--read-only", action="store_true", help="the token cannot upload")
        roles.add_argument("--analyst", action="store_true", help="it can assess, plan and acknowledge too")
        roles.add_argument("--admin", action="store_true", help="it can import plants and sensors too")

    def handle(self, *, name: str, plant: list[str] | None, read_only: bool, **options: Any) -> None:
        setup.migrate()
        named = (role for role in (Role.ANALYST, Role.ADMIN) if options[role.name.lower()])
        role = Role.VIEWER if read_only else next(named, Role.TECHNICIAN)
        with transaction.atomic(), audit.trail(audit.COMMAND_LINE):
            secret = Token.issue(name, plants_named(plant), role)
        self.stdout.write(secret)


def add_name_and_plants(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", type=_name, help="what sends, such as gateway-1")
    scope = parser.add_mutually_exclusive_group(required=True)
    scope.add_argument("--plant", action="append", metavar="SLUG", help="may repeat")
    scope.add_argument("--all-plants", action="store_true")


def plants_named(slugs: list[str] | None) -> list[Plant] | None:
    return [_plant(slug) for slug in dict.fromkeys(slugs)] if slugs else None


def _name(text: str) -> str:
    if not (0 < len(text) <= 100 and text.isprintable()):
        raise argparse.ArgumentTypeError("give a name of 1 to 100 characters")
    return text


def _plant(slug: str) -> Plant:
    try:
        return Plant.objects.get(slug=slug)
    except Plant.DoesNotExist:
        known = ", ".join(Plant.objects.values_list("slug", flat=True)) or "none yet; use add_sensor first"
        raise CommandError(f"There is no plant {slug}. The plants are: {known}.") from None
