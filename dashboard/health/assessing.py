"""Judge one sensor from its rows, and store the outcome: its assessment and its alerts."""

from datetime import UTC, datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.health import columns, peers
from dashboard.health.cadence import Cadence
from dashboard.health.findings import Setting, Threshold, Work
from dashboard.health.grading import judge
from dashboard.health.history import readings_of
from dashboard.health.quality import overdue_at
from dashboard.health.readings import Reading, common_unit
from dashboard.health.reconciling import reconcile
from dashboard.health.thinning import worth_reading
from dashboard.models import Assessment, Limit, Sensor
from dashboard.models.changes import note_change
from dashboard.rates import recount

RENEW_AFTER = timedelta(days=1)  # Like sensors move, and dated maintenance comes due.
REST = timedelta(seconds=2)
FREQUENT = timedelta(minutes=5)
NEVER = datetime.max.replace(tzinfo=UTC)


def assess(row: Assessment) -> None:
    """`row` is as it was claimed. If a change has made it due again since, it stays due."""
    now, sensor = timezone.now(), row.sensor
    setting, readings = setting_of(sensor), readings_of(worth_reading(sensor))
    alone = judge(readings, setting, now)
    group = peers.group_of(sensor, alone.level_from)
    like = peers.levels_in(group, sensor, alone.level)
    judgement, latest = alone.with_peers(like), readings[-1] if readings else None
    outcome = columns.of_grade(judgement) | columns.of_level(judgement, setting, like)
    outcome |= {
        "peers": group,
        "latest_at": latest and latest.at,
        "assessed_at": now,
        "rests_until": now + REST,
    }
    counts_wait_until = _counts_wait_until(row, judgement.cadence, now)
    if row.counts_are_stale and not counts_wait_until:
        outcome["counts_rest_until"] = now + recount(sensor.pk, row.counts_stale_from)
    due_at = min(_next_look(latest, judgement.cadence, now), counts_wait_until or NEVER)
    stored = Assessment.objects.filter(pk=row.pk)
    with transaction.atomic():
        # The update locks the row, and a slower worker with an older history finds nothing to update.
        if stored.exclude(assessed_at__gt=now).update(**outcome):
            unchanged = stored.filter(due_at=row.due_at)
            unchanged.update(due_at=due_at, counts_are_stale=counts_wait_until is not None)
            reconcile(sensor, judgement, now)
        elif "counts_rest_until" in outcome:
            note_change([sensor.pk])  # These counts may have overwritten newer ones.
    if group != row.peers:
        peers.renew({group, row.peers}, len(like), but=sensor)


def _counts_wait_until(row: Assessment, cadence: Cadence, now: datetime) -> datetime | None:
    """When to come back, if the monthly counts are stale and still resting."""
    if not (row.counts_are_stale and row.counts_rest_until and row.counts_rest_until > now):
        return None
    interval = timedelta(days=cadence.interval_days)
    # A frequent sensor's next reading brings an assessment anyway, so the counts need none of their own.
    return max(row.counts_rest_until, now + 2 * interval) if interval <= FREQUENT else row.counts_rest_until


def _next_look(latest: Reading | None, cadence: Cadence, now: datetime) -> datetime:
    """If nothing changes: when the sensor falls overdue, or else in a day."""
    overdue = latest and overdue_at(latest, cadence)
    return overdue if overdue and now < overdue < now + RENEW_AFTER else now + RENEW_AFTER


def setting_of(sensor: Sensor) -> Setting:
    return Setting(
        place=f"phase {sensor.phase} ({sensor.position})" if sensor.position else f"phase {sensor.phase}",
        interval_days=sensor.interval_days,
        work=_work(sensor),
        limits=[_threshold(limit) for limit in sorted(_limits(sensor), key=_breadth)],
        zone=sensor.plant.zone,
    )


def baselines_of(sensor: Sensor) -> list[datetime]:
    """When a new winding or a new sensor started a new series, oldest first."""
    return Setting(work=_work(sensor)).baselines


def _work(sensor: Sensor) -> list[Work]:
    events = sensor.maintenance.order_by("date", "kind").values_list("date", "kind")
    return [Work(datetime.combine(day, time(), sensor.plant.zone), kind) for day, kind in events]


def _limits(sensor: Sensor) -> list[Limit]:
    plant = Q(plant=None) | Q(plant=sensor.generator.plant_id)
    generator = Q(generator=None) | Q(generator=sensor.generator_id)
    return list(Limit.objects.filter(plant, generator, sensor_kind__in=("", sensor.kind)))


def _breadth(limit: Limit) -> tuple[Any, ...]:
    """Of equally narrow limits, the lower applies."""
    scope = limit.generator_id, limit.plant_id, limit.sensor_kind, limit.qm_method
    return *(not each for each in scope), _threshold(limit).warning


def _threshold(limit: Limit) -> Threshold:
    unit, factor = common_unit(limit.unit)
    return Threshold(
        unit, limit.warning * factor, limit.action and limit.action * factor, limit.basis, limit.qm_method
    )
