"""One worker process: Celery with its tasks, and a sweeper beside it."""

import faulthandler
import os
import signal
import sys
import threading

from django.db import close_old_connections

from dashboard import jobs
from dashboard.active_model import active_model
from dashboard.celery import app
from tasks import analysis
from tasks.sweeper import sweep_forever

TIME_LIMIT_S = 600


@app.task(name=jobs.ANALYSE)
def analyse(measurement_id: int) -> None:
    # This ends the process even from inside a C library. The supervisor then starts another.
    faulthandler.dump_traceback_later(TIME_LIMIT_S, exit=True)
    try:
        analysis.run(measurement_id)
    finally:
        faulthandler.cancel_dump_traceback_later()
        close_old_connections()


def work() -> None:
    """Run until the supervisor closes this process's input, or dies."""
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    active_model()
    threading.Thread(target=sweep_forever, daemon=True).start()
    worker = app.Worker(pool="solo", queues=list(jobs.QUEUES.values()), quiet=True, **_NO_CHATTER)
    worker.start()


_NO_CHATTER = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}


def _stop_with_supervisor() -> None:
    os.read(sys.stdin.fileno(), 1)
    signal.raise_signal(signal.SIGTERM)
