import argparse
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from dashboard.site import audit, setup
from dashboard.site.models import AuditEntry, Token
from tasks.management.commands.feeds import feed_named


class Command(BaseCommand):
    help = "Stop a watched folder or an MQTT feed for good. Its measurements stay."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *, name: str, **options: Any) -> None:
        setup.migrate()
        feed = feed_named(name)
        if feed.errors.exclude(message=None).exists():
            raise CommandError("It keeps refused messages. Store or discard those first, on the feeds page.")
        Token.objects.filter(pk=feed.token_id).update(revoked_at=timezone.now())
        audit.record(audit.COMMAND_LINE, AuditEntry.Kind.ACCESS, f"Removed feed {name}")
        self.stdout.write(f"Removed {name}.")
