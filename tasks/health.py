"""The assessment and notice jobs. As with analyses, the rows are the jobs, and any worker may take one."""

import logging
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import Case, QuerySet, Value, When
from django.db.models.functions import Coalesce, Greatest, Least
from django.utils import timezone

from dashboard.fleet.models import Sensor
from dashboard.health import notices
from dashboard.health.assessing import assess
from dashboard.health.models import Assessment, Grade
from dashboard.health.rates import month_of
from dashboard.jobs.models import Change
from tasks.leases import OUTAGES

ASSESS, QUEUE = "statorwatch.assess", "health"
SLICE_S = 0.1  # Then a worker looks at the other queues again.
LEASE, AFTER_A_BUG = timedelta(seconds=60), timedelta(minutes=10)
CHANGES_AT_ONCE = 5000
BUG = "StatorWatch failed to assess {sensor}. Tell your admin."

logger = logging.getLogger(__name__)


def due() -> QuerySet[Assessment]:
    return Assessment.objects.filter(due_at__lte=timezone.now())


def has_work() -> bool:
    return Change.objects.exists() or due().exists() or notices.due().exists()


def run() -> None:
    collect_changes()
    for recipient in notices.due()[:1]:
        notices.send_waiting(recipient)
    until = time.monotonic() + SLICE_S
    while (row := _claim()) is not None:
        _assess(row)
        if time.monotonic() > until:
            return


def run_due() -> None:
    """Work off every change in this process, without waiting for more to gather."""
    while Change.objects.exists() or due().exists():
        collect_changes(rested=True)
        run()


def collect_changes(rested: bool = False) -> None:
    """However many changes a sensor has had, it is assessed once."""
    if not Change.objects.exists():
        return
    now = timezone.now()
    with transaction.atomic():
        oldest = Change.objects.order_by("pk").select_for_update(skip_locked=True)
        changes = list(oldest.values_list("pk", "sensor_id", "since", named=True)[:CHANGES_AT_ONCE])
        changed = {each.sensor_id for each in changes}
        sensors = Sensor.objects.filter(pk__in=changed).order_by("pk")
        new = sensors.filter(assessment=None).values_list("pk", flat=True)
        Assessment.objects.bulk_create((Assessment(pk=pk, due_at=now) for pk in new), ignore_conflicts=True)
        # Even those that are due are locked: a claim must not slip in unseen. They keep their turn.
        rows = Assessment.objects.filter(pk__in=changed)
        list(rows.order_by("pk").select_for_update().values_list("pk"))
        soon = Value(now) if rested else Greatest(Coalesce("rests_until", Value(now)), Value(now))
        rows.filter(due_at__gt=now).update(due_at=soon)
        _mark_stale((each.sensor_id, each.since) for each in changes)
        Change.objects.filter(pk__in=[each.pk for each in changes]).delete()


def _mark_stale(sensors_and_times: Iterable[tuple[int, datetime]]) -> None:
    firsts: dict[datetime, list[int]] = {}
    for pk, since in dict(sorted(sensors_and_times, reverse=True)).items():
        firsts.setdefault(since, []).append(pk)
    for since, ids in firsts.items():
        month = Value(month_of(since.astimezone(UTC)))
        Assessment.objects.filter(pk__in=ids).update(
            values_stale_from=Least(Coalesce("values_stale_from", Value(since)), Value(since)),
            counts_stale_from=Case(
                When(counts_are_stale=True, then=Least("counts_stale_from", month)), default=month
            ),
            counts_are_stale=True,
        )


def _claim() -> Assessment | None:
    for pk, due_at in due().order_by("due_at").values_list("pk", "due_at")[:3]:
        row, lease_end = Assessment.objects.filter(pk=pk), timezone.now() + LEASE
        if row.filter(due_at=due_at).update(due_at=lease_end):
            # Read only now: a change that came before the claim will not make it due a second time.
            return row.filter(due_at=lease_end).select_related("sensor__generator__plant").first()
    return None


def _assess(row: Assessment) -> None:
    try:
        assess(row)
    except OUTAGES:
        raise  # The lease brings it back.
    except Exception:
        logger.exception("Sensor %s could not be assessed.", row.pk)
        # An old grade must not stand as if it were fresh, nor a bad one be lost.
        Assessment.objects.filter(pk=row.pk).update(
            grade=Greatest("grade", Value(Grade.CHECK.value)),
            reason=BUG.format(sensor=row.sensor),
            assessed_at=timezone.now(),
            due_at=timezone.now() + AFTER_A_BUG,
        )
