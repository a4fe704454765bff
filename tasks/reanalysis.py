"""Have the analysis workers go through the history with the active model, newest first.

It is queued a batch at a time, so that no statement locks many rows, and cancelling soon takes effect.
"""

import time

from dashboard.jobs.models import TrainingJob
from dashboard.learning import versions
from dashboard.learning.versions import active_model
from dashboard.measurements import jobs
from dashboard.measurements.models import Measurement
from tasks.training import Progress, Store

BATCH = 1000
POLL_S = 0.2


def reanalyse(job: TrainingJob, progress: Progress) -> Store:
    while not _go_through(active_model().name, progress):
        pass
    return lambda: None  # The workers have stored each result.


def _go_through(model: str, progress: Progress) -> bool:
    """False if another model became active meanwhile."""
    outdated = versions.outdated(model).order_by("-pk").values_list("pk", flat=True)
    total, queued, batch = outdated.count(), 0, list(outdated[:BATCH])
    waiting: list[int] = []
    while batch or waiting:
        if active_model().name != model:
            return False
        progress(
            min((queued - len(waiting)) / max(total, 1), 1), f"Analysing {total:,} readings with {model}"
        )
        if batch and len(waiting) < BATCH / 2:
            jobs.requeue(Measurement.objects.filter(pk__in=batch))
            queued, waiting = queued + len(batch), waiting + batch
            batch = list(outdated.filter(pk__lt=batch[-1])[:BATCH])
        else:
            _wait()
        waiting = list(
            Measurement.objects.filter(pk__in=waiting).exclude(due_at=None).values_list("pk", flat=True)
        )
    return active_model().name == model


def _wait() -> None:
    time.sleep(POLL_S)
