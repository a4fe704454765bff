"""Run a job of the training queue. It is leased as a measurement is, but renews its lease as it goes.

A runner is `run(job, progress) -> store`. It does the work and writes nothing of its own. `store()` then
saves the outcome, in the transaction that finishes the job, so a cancelled or repeated run leaves nothing.
It raises `ModelError`, with the cause and the cure, for what the user can mend.
"""

import logging
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from classifier.model import ModelError
from dashboard.jobs.models import TrainingJob
from dashboard.learning.training_jobs import ended
from tasks.leases import MOST_ATTEMPTS, OFFER_AGAIN_AFTER, OUTAGES, lease

Progress = Callable[[float, str], None]  # The share done, and the step at hand. It raises to end the run.
Store = Callable[[], object]
State = TrainingJob.State

# By path, so that a worker imports PyTorch and the like only when a job needs them.
RUNNERS: dict[str, str] = {
    TrainingJob.Kind.RETRAINING: "tasks.retraining.retrain_from_labels",
    TrainingJob.Kind.COMPARISON: "tasks.retraining.compare_with_active",
    TrainingJob.Kind.REANALYSIS: "tasks.reanalysis.reanalyse",
    TrainingJob.Kind.AGEING: "tasks.ageing.train_from_stages",
}
REPORT_EVERY_S = 0.5
BUG = "StatorWatch failed on this job, through no fault of yours. Nothing has changed."
GAVE_UP = (
    f"The worker stopped each of the {MOST_ATTEMPTS} times that it took this job. It may need more memory."
)

logger = logging.getLogger(__name__)
stopping = threading.Event()  # Set when this worker must end. Its job then goes back in the queue.
_in_hand: list[TrainingJob] = []


class ClaimLostError(Exception):
    """The job was cancelled, or given to another worker. Raising this undoes the transaction."""


def offer() -> int | None:
    """The id to publish now. If its message is lost, it soon falls due again."""
    due = TrainingJob.objects.filter(due_at__lte=timezone.now())
    if (job := due.order_by("pk").first()) is None:
        return None
    if job.attempts >= MOST_ATTEMPTS:
        due.filter(pk=job.pk).update(**ended(State.FAILED), error=GAVE_UP)
        return offer()
    again = timezone.now() + OFFER_AGAIN_AFTER
    return job.pk if due.filter(pk=job.pk).update(state=State.QUEUED, due_at=again) else None


def run(job_id: int) -> None:
    """Safe to call twice, or at once: only the holder of the claim stores anything."""
    if (job := _claim(job_id)) is None:
        return
    _in_hand.append(job)
    try:
        with suppress(ClaimLostError):
            _run_claimed(job)
    finally:
        _in_hand.remove(job)


def run_due() -> None:
    """Work the queue off in this process."""
    while job_id := offer():
        run(job_id)


def renew_leases() -> bool:
    """For another thread, since one step of a job may outlast a lease. Says whether a job is in hand."""
    for job in (jobs := _in_hand.copy()):
        ending = _mine(job).filter(due_at__lt=_lease_end(share=2 / 3))
        if ending.exists():  # Looking first spares SQLite's write lock.
            ending.update(state=State.RUNNING, due_at=_lease_end())
    return bool(jobs)


def _run_claimed(job: TrainingJob) -> None:
    try:
        store = import_string(RUNNERS[job.kind])(job, _reporter(job))
        with transaction.atomic():
            _update(job, **ended(State.DONE), share=1)
            store()
    except ModelError as error:
        _update(job, **ended(State.REJECTED), error=str(error))
    except (ClaimLostError, *OUTAGES):
        raise  # After an outage, its lease brings it back.
    except Exception:
        _update(job, **ended(State.FAILED), error=BUG, traceback=traceback.format_exc())
        logger.exception("Training job %s failed.", job.pk)


def _claim(job_id: int) -> TrainingJob | None:
    now = timezone.now()
    free = Q(state=State.QUEUED) | Q(due_at__lte=now)
    job = TrainingJob.objects.filter(free, pk=job_id, attempts__lt=MOST_ATTEMPTS)
    job.update(state=State.RUNNING, claimed_at=now, due_at=_lease_end(), attempts=F("attempts") + 1, share=0)
    return TrainingJob.objects.filter(pk=job_id, claimed_at=now).first()


def _reporter(job: TrainingJob) -> Progress:
    reported_at = -REPORT_EVERY_S

    def report(share: float, step: str) -> None:
        nonlocal reported_at
        if stopping.is_set():
            back = {"claimed_at": None, "due_at": timezone.now(), "attempts": F("attempts") - 1}
            _update(job, state=State.QUEUED, share=0, step="", **back)
            raise ClaimLostError
        if step != job.step or time.monotonic() - reported_at >= REPORT_EVERY_S:
            job.step, reported_at = step, time.monotonic()
            _update(job, state=State.RUNNING, due_at=_lease_end(), share=share, step=step)

    return report


def _update(job: TrainingJob, **columns: Any) -> None:
    if not _mine(job).update(**columns):
        raise ClaimLostError


def _mine(job: TrainingJob) -> QuerySet[TrainingJob]:
    return TrainingJob.objects.filter(pk=job.pk, claimed_at=job.claimed_at)


def _lease_end(share: float = 1) -> datetime:
    return timezone.now() + share * lease()
