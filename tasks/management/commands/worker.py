import argparse
import time
from collections import Counter
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from dashboard.site import setup
from tasks import supervisor


class Command(BaseCommand):
    help = "Run the workers. Start as many as you like, on any host that reaches the database."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--workers",
            type=int,
            default=supervisor.default_count(),
            help="analysis processes (default: %(default)s)",
        )
        parser.add_argument(
            "--no-training", action="store_false", dest="training", help="leave training to other hosts"
        )
        parser.add_argument("--supervised", nargs=2, help=argparse.SUPPRESS)

    def handle(self, *, workers: int, training: bool, supervised: list[str] | None, **options: Any) -> None:
        if supervised:
            from tasks.worker import work

            return work(role=supervised[1], supervisor_pid=int(supervised[0]))
        if workers < 0 or not (workers or training):
            raise CommandError("--workers must be at least 1, or 0 on a host that only trains.")
        setup.require_migrated_database()
        counts = Counter(supervisor.roles_of(workers, training))
        started = ", ".join(f"{count} for {role}" for role, count in counts.items())
        self.stdout.write(f"Workers: {started}. Stop with Ctrl-C.")
        self.stdout.flush()
        with supervisor.workers(workers, training):
            while True:
                time.sleep(3600)
