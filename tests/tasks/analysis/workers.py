"""Act as a worker, a step at a time."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from dashboard.jobs import claims
from dashboard.jobs.models import Job, Queue
from dashboard.measurements.models import (
    Measurement,
)
from tasks import runner

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


def statuses():
    return list(Measurement.objects.order_by("pk").values_list("status", flat=True))


def let_leases_run_out():
    Job.objects.exclude(lease_until=None).update(lease_until=timezone.now() - timedelta(seconds=1))


def take():
    """Claim a batch as a worker that then dies, and return its measurements' ids."""
    claim = claims.take(Queue.ANALYSIS)
    return [job.key for job in claim.jobs] if claim else []


def run_a_batch(queue=Queue.ANALYSIS):
    if claim := claims.take(queue):
        runner.run(claim)
