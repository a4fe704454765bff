"""Publish whatever is unfinished. Every worker sweeps, so no single process is needed for recovery."""

import logging
import time
from collections.abc import Callable

from django.db import connection
from kombu import Connection

from classifier.text import printable
from dashboard.celery import app
from dashboard.learning import training_jobs
from tasks import analysis, health, leases, training
from tasks.heartbeat import Heart

INTERVAL_S = 0.1
RETRY_S = 1.0
# Batches enough to keep a worker busy until the next sweep. The backlog itself stays in the database.
QUEUE_DEPTH = 3
# While analyses wait, assessments get a slice only this seldom, so that ingest keeps its pace.
SLICE_EVERY_S = 1.0

logger = logging.getLogger(__name__)
_last_slice = 0.0


def sweep(broker: Connection) -> None:
    backlog = 0
    for priority, queue in analysis.QUEUES.items():
        backlog += (waiting := _waiting(broker, queue))
        for batch in leases.offer(priority, QUEUE_DEPTH - waiting):
            app.send_task(analysis.ANALYSE, batch, queue=queue)
    _sweep_health(broker, SLICE_EVERY_S if backlog else 0)


def _sweep_health(broker: Connection, pause_s: float) -> None:
    global _last_slice
    if time.monotonic() >= _last_slice + pause_s and health.has_work() and not _waiting(broker, health.QUEUE):
        _last_slice = time.monotonic()
        app.send_task(health.ASSESS, queue=health.QUEUE)


def sweep_training(broker: Connection) -> None:
    """A busy worker only keeps its job. The next one stays in the database, for whichever is free first."""
    if not training.renew_leases() and (job_id := training.offer()):
        app.send_task(training_jobs.TRAIN, (job_id,), queue=training_jobs.QUEUE)


def _waiting(broker: Connection, queue: str) -> int:
    return app.amqp.queues[queue].bind(broker.default_channel).queue_declare().message_count


def sweep_forever(sweep: Callable[[Connection], None], heart: Heart) -> None:
    while True:
        try:
            with app.connection_for_write() as broker:
                while True:
                    sweep(broker)
                    heart.problem = ""
                    time.sleep(INTERVAL_S)
        except Exception as error:
            # Whatever went away, be it the database or Redis, nothing would run again if this thread ended.
            if (problem := printable(str(error) or repr(error))) != heart.problem:
                logger.warning("The sweep failed, and will be tried again: %r", error)
            heart.problem = problem
            connection.close()
            time.sleep(RETRY_S)
