"""One worker process: Celery with its tasks, and a sweeper beside it."""

import faulthandler
import gc
import os
import signal
import sys
import threading

from celery.worker import state
from django.db import close_old_connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from classifier.model import starter_model
from dashboard.celery import app
from dashboard.jobs.models import Process
from dashboard.learning import training_jobs
from tasks import analysis, health, heartbeat, leases, training
from tasks.sweeper import sweep, sweep_forever, sweep_training

TIME_LIMIT_S = 600
# A tenth of a busy core. With less, it would hold SQLite's write lock too long while it waits for its turn.
TRAINING_NICENESS = 10
# Only an upload must be on disk at once. A result that a power cut takes is worked out again.
# The keepalives free the rows that a worker had locked when its host lost power.
SESSION = {
    "sqlite": "PRAGMA synchronous=NORMAL",
    "postgresql": (
        "SET synchronous_commit=off; "
        "SET tcp_keepalives_idle=10; SET tcp_keepalives_interval=5; SET tcp_keepalives_count=3"
    ),
}


@app.task(name=analysis.ANALYSE)
def analyse(*measurement_ids: int) -> None:
    # This ends the process even from inside a C library. The supervisor then starts another.
    faulthandler.dump_traceback_later(TIME_LIMIT_S, exit=True)
    try:
        analysis.run(*measurement_ids)
    finally:
        faulthandler.cancel_dump_traceback_later()
        close_old_connections()


@app.task(name=health.ASSESS)
def assess() -> None:
    try:
        health.run()
    finally:
        close_old_connections()


@app.task(name=training_jobs.TRAIN)
def train(job_id: int) -> None:
    try:
        training.run(job_id)
    finally:
        close_old_connections()


def work(trains: bool) -> None:
    """Run until SIGTERM, or until the supervisor dies. It finishes an analysis, and puts training back."""
    if trains:
        os.nice(TRAINING_NICENESS)  # Before any thread starts, since each has its own.
    signal.signal(signal.SIGTERM, _stop)
    connection_created.connect(_tune)
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    if not trains:
        starter_model().network.check()  # So that the first upload does not wait for it to load.
    gc.freeze()  # What is loaded by now stays, so no collection need look through it.
    with heartbeat.beating(Process.Role.TRAINING if trains else Process.Role.ANALYSIS, leases.tend) as heart:
        sweeping = (sweep_training if trains else sweep, heart)
        threading.Thread(target=sweep_forever, args=sweeping, daemon=True).start()
        app.WorkController(
            pool="solo",
            queues=[training_jobs.QUEUE] if trains else [*analysis.QUEUES.values(), health.QUEUE],
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        ).start()


def _tune(connection: BaseDatabaseWrapper, **signalled: object) -> None:
    with connection.cursor() as cursor:
        cursor.execute(SESSION[connection.vendor])


def _stop(*signalled: object) -> None:
    training.stopping.set()
    state.should_stop = 0  # The exit status. Celery looks for it between jobs.


def _stop_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)  # The supervisor never writes, so this returns when it has gone.
    _stop()
