"""Show in the database that this process is alive, for the operations page, metrics and health checks."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from dashboard.jobs.models import Process

TICK_S = 0.5
BEAT_S = 5.0
FORGET_AFTER = timedelta(hours=1)

logger = logging.getLogger(__name__)


@dataclass
class Heart:
    role: str
    problem: str = ""  # Set by whatever does the work, and cleared when it works again.
    started_at: datetime = field(default_factory=timezone.now)

    def beat(self) -> None:
        now = {"seen_at": timezone.now(), "problem": self.problem}
        if not Process.objects.filter(**self._key).update(**now):
            Process.objects.filter(seen_at__lt=timezone.now() - FORGET_AFTER).delete()
            Process.objects.create(**self._key, **now)

    def stop(self) -> None:
        Process.objects.filter(**self._key).delete()

    @property
    def _key(self) -> dict[str, object]:
        return {"role": self.role, "host": socket.gethostname(), "pid": os.getpid()} | {
            "started_at": self.started_at
        }


@contextmanager
def beating(role: str, chore: Callable[[], object] = lambda: None) -> Iterator[Heart]:
    """Beat around a block. `chore` runs every tick, however busy the block is."""
    heart, stop = Heart(role), threading.Event()
    thread = threading.Thread(target=_keep_beating, args=(heart, chore, stop), daemon=True)
    thread.start()
    try:
        yield heart
    finally:
        stop.set()
        thread.join(BEAT_S)


def _keep_beating(heart: Heart, chore: Callable[[], object], stop: threading.Event) -> None:
    due, failing = 0.0, False
    while not stop.is_set():
        try:
            chore()
            if time.monotonic() >= due:
                heart.beat()
                due, failing = time.monotonic() + BEAT_S, False
        except DatabaseError as error:
            if not failing:
                logger.warning("The database cannot be written, and will be tried again: %r", error)
            failing = True
            connection.close()
        stop.wait(TICK_S)
    with suppress(DatabaseError):
        heart.stop()
    connection.close()
