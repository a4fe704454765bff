"""Publish whatever is unfinished. Every worker sweeps, so no single process is needed for recovery."""

import logging
import time

from django.db import close_old_connections
from kombu import Connection

from dashboard import jobs
from dashboard.celery import app
from tasks import leases

INTERVAL_S = 0.1
RETRY_S = 1.0
# Enough to keep a worker busy until the next sweep. The backlog itself stays in the database.
QUEUE_DEPTH = 40

logger = logging.getLogger(__name__)


def sweep(broker: Connection) -> None:
    for priority, queue in jobs.QUEUES.items():
        waiting = app.amqp.queues[queue].bind(broker.default_channel).queue_declare().message_count
        for measurement_id in leases.offer(priority, QUEUE_DEPTH - waiting):
            jobs.publish(measurement_id, priority)


def sweep_forever() -> None:
    while True:
        try:
            with app.connection_for_write() as broker:
                while True:
                    sweep(broker)
                    time.sleep(INTERVAL_S)
        except Exception as error:
            # Whatever went away, be it the database or Redis, nothing would run again if this thread ended.
            logger.warning("The sweep failed, and will be tried again: %r", error)
            close_old_connections()
            time.sleep(RETRY_S)
