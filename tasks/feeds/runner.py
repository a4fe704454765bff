"""Run each configured feed in a thread. A lease keeps it to one process, and lets another take over."""

import logging
import threading
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from classifier.text import printable
from dashboard.feeds.models import Feed
from dashboard.jobs.models import Process
from tasks import heartbeat
from tasks.feeds.broker import Subscriber
from tasks.feeds.folder import Watcher

LOOK_S = 1.0
RETRY_S = 2.0
GRACE_S = 10.0

logger = logging.getLogger(__name__)


class _Run(threading.Thread):
    def __init__(self, feed: Feed) -> None:
        super().__init__(daemon=True)  # A share that hangs must not keep the process from ending.
        self.feed, self.stop, self.lease = feed, threading.Event(), uuid.uuid4().hex

    def run(self) -> None:
        source = (Watcher if self.feed.kind == Feed.Kind.FOLDER else Subscriber)(self.feed, self.stop)
        while not self.stop.is_set():
            try:
                source.run()
            except Exception as error:  # Whatever went away, be it the broker or the database, may come back.
                self._report(error)
                self.stop.wait(RETRY_S)
        connection.close()

    def _report(self, error: Exception) -> None:
        problem = printable(str(error) or repr(error))
        if problem != self.feed.problem:
            unforeseen = not isinstance(error, OSError | DatabaseError)
            logger.warning("Feed %s will be tried again: %s", self.feed, problem, exc_info=unforeseen)
        connection.close()
        with suppress(DatabaseError):
            self.feed.report(problem)

    def hold(self, feed: Feed) -> bool:
        """Take or renew the lease, unless someone has changed it since `feed` was read."""
        now, term = timezone.now(), timedelta(seconds=settings.JOB_LEASE_S)
        if feed.runner == self.lease and feed.lease_end and feed.lease_end > now + term * 2 / 3:
            return True
        unchanged = Feed.objects.filter(pk=feed.pk, runner=feed.runner, lease_end=feed.lease_end)
        return bool(unchanged.update(runner=self.lease, lease_end=now + term))


@contextmanager
def running(names: Collection[str] = ()) -> Iterator[None]:
    """Run the named feeds, or all, around a block. New and changed feeds are picked up."""
    stop = threading.Event()
    keeper = threading.Thread(target=_keep, args=(names, stop), daemon=True)
    keeper.start()
    try:
        with heartbeat.beating(Process.Role.FEEDS):
            yield
    finally:
        stop.set()
        keeper.join(GRACE_S)


def _keep(names: Collection[str], stop: threading.Event) -> None:
    runs: dict[str, _Run] = {}
    while not stop.is_set():
        try:
            _reconcile(runs, names)
        except DatabaseError as error:
            logger.warning("The feeds cannot be read, and will be tried again: %r", error)
            connection.close()
        stop.wait(LOOK_S)
    for run in runs.values():
        run.stop.set()
    for run in runs.values():
        run.join()
    with suppress(DatabaseError):
        Feed.objects.filter(runner__in=runs).update(runner="", lease_end=None)
    connection.close()


def _reconcile(runs: dict[str, _Run], names: Collection[str]) -> None:
    feeds = [feed for feed in Feed.objects.configured() if not names or feed.token.name in names]
    for lease in runs.keys() - {feed.runner for feed in feeds}:
        runs.pop(lease).stop.set()
    for feed in feeds:
        if feed.runner in runs:
            runs[feed.runner].hold(feed)
        elif not feed.is_running and (run := _Run(feed)).hold(feed):
            runs[run.lease] = run
            run.start()
