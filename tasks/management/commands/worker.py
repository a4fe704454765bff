import argparse
import time
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from tasks import supervisor


class Command(BaseCommand):
    help = "Run analysis workers. Start as many as you like, on any host that reaches the database."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--workers", type=int, default=supervisor.default_count(), help="processes (default: %(default)s)"
        )
        parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    def handle(self, *, workers: int, supervised: bool, **options: Any) -> None:
        if supervised:
            from tasks.worker import work

            return work()
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        self.stdout.write(f"Running {workers} worker{'s' * (workers > 1)}. Stop with Ctrl-C.")
        self.stdout.flush()
        with supervisor.workers(workers):
            while True:
                time.sleep(3600)
