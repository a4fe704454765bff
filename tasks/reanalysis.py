"""Have the analysis workers go through the history with the active model, newest first.

Each run only tops their queue up and puts itself back, so that it holds no worker while it waits.
"""

from datetime import timedelta
from typing import Any

from django.db import transaction

from dashboard.jobs.claims import Claim
from dashboard.jobs.models import Job, Kind, Queue, State
from dashboard.jobs.queueing import drop, ended, enqueue
from dashboard.learning import versions
from dashboard.learning.versions import active_model
from tasks.runner import recording_failure

BATCH = 2000
LOOK_AGAIN = timedelta(seconds=0.5)


@recording_failure
def run(claim: Claim) -> None:
    job, model = claim.job, active_model().name
    own = Job.objects.filter(kind=Kind.ANALYSIS, parent_id=job.pk)
    outdated = versions.outdated(model).order_by("-pk").values_list("pk", flat=True)
    is_new = job.options.get("model") != model  # Another model may have become active meanwhile.
    place: dict[str, Any] = (
        {"model": model, "total": outdated.count(), "queued": 0} if is_new else job.options
    )
    waiting = 0 if is_new else own.count()
    rest = outdated.filter(pk__lt=place["last"]) if "last" in place else outdated
    if batch := list(rest[: BATCH - waiting]):
        place |= {"queued": place["queued"] + len(batch), "last": batch[-1]}
    with transaction.atomic():
        if batch or waiting:
            share = min((place["queued"] - len(batch) - waiting) / max(place["total"], 1), 1)
            step = f"Analysing {place['total']:,} measurements with {model}"
            claim.postpone(LOOK_AGAIN, options=place, share=max(share, 0), step=step, state=State.RUNNING)
        else:
            claim.update(**ended(State.DONE), options={}, share=1)
        if is_new:
            drop(own)
        enqueue(Kind.ANALYSIS, batch, Queue.BULK, parent_id=job.pk)
