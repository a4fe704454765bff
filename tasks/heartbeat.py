"""Show in the database that this process is alive, for the operations page, metrics and health checks."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from classifier.text import printable
from dashboard.jobs import claims
from dashboard.jobs.models import Process
from dashboard.jobs.queueing import stall_after

TICK_S = 0.5
BEAT_S = 5.0
FORGET_AFTER = timedelta(hours=1)

logger = logging.getLogger(__name__)
claimed_s: dict[str, float] = {}  # When this process last claimed from each queue, by `time.monotonic`.


@dataclass
class Heartbeat:
    roles: Sequence[str]
    problem: str = ""  # Set by whatever does the work, and cleared when it works again.
    started_at: datetime = field(default_factory=timezone.now)

    def beat(self) -> None:
        now, lately_s = timezone.now(), time.monotonic() - stall_after().total_seconds()
        moving = [queue for queue, at_s in claimed_s.copy().items() if at_s > lately_s]
        state = {"seen_at": now, "problem": self.problem, "moving": moving}
        if not Process.objects.filter(**self._key).update(**state):
            Process.objects.exclude(seen_at__range=(now - FORGET_AFTER, now + FORGET_AFTER)).delete()
            Process.objects.bulk_create(Process(role=role, **self._key, **state) for role in self.roles)

    def stop(self) -> None:
        Process.objects.filter(**self._key).delete()

    @property
    def _key(self) -> dict[str, object]:
        return {"host": socket.gethostname(), "pid": os.getpid(), "started_at": self.started_at}


@contextmanager
def beating(*roles: str, is_worker: bool = False) -> Iterator[Heartbeat]:
    """Beat around a block. A worker's leases are renewed too, however busy the block is."""
    heartbeat, stop = Heartbeat(roles), threading.Event()
    thread = threading.Thread(target=_keep_beating, args=(heartbeat, is_worker, stop), daemon=True)
    thread.start()
    try:
        yield heartbeat
    finally:
        stop.set()
        thread.join(BEAT_S)


def _keep_beating(heartbeat: Heartbeat, is_worker: bool, stop: threading.Event) -> None:
    due, failing = 0.0, False
    while not stop.is_set():
        try:
            if is_worker:
                claims.tend()
            if time.monotonic() >= due:
                if is_worker and settings.REDIS_URL:
                    from dashboard.jobs import broker

                    heartbeat.problem = printable(broker.problem())
                heartbeat.beat()
                due, failing = time.monotonic() + BEAT_S, False
        except DatabaseError as error:
            if not failing:
                logger.warning("The database cannot be written, and will be tried again: %r", error)
            failing = True
            connection.close()
        stop.wait(TICK_S)
    with suppress(DatabaseError):
        heartbeat.stop()
    connection.close()
