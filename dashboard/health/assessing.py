"""Judge one sensor from its rows, and store the outcome: its assessment and its alerts."""

from datetime import datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from dashboard.health import levels
from dashboard.health.findings import Setting, Threshold, Work
from dashboard.health.grading import Judgement, judge, sparkline
from dashboard.health.history import readings_of
from dashboard.health.quality import overdue_at
from dashboard.health.readings import Reading, common_unit
from dashboard.health.reconciling import reconcile
from dashboard.health.thinning import worth_reading
from dashboard.models import Assessment, Grade, Limit, Sensor
from dashboard.rates import recount

RENEW_AFTER = timedelta(days=1)  # Like sensors move, and dated maintenance comes due.
REST = timedelta(seconds=2)
GAS_STEP_KPA = 100


def assess(row: Assessment) -> None:
    """`row` is as it was claimed. If a change has made it due again since, it stays due."""
    now, sensor = timezone.now(), row.sensor
    setting, readings = setting_of(sensor), readings_of(worth_reading(sensor))
    judgement = judge(readings, setting, now)
    like = peer_group(sensor, judgement.level_from)
    peers = _peers(sensor, like, judgement.level)
    judgement = judgement.with_peers(peers)
    columns = _verdict(judgement) | _level(judgement, setting, peers) | {"peers": like}
    columns |= {
        "latest_at": readings[-1].at if readings else None,
        "assessed_at": now,
        "rests_until": now + REST,
    }
    overdue = [overdue_at(each, judgement.cadence) for each in readings[-1:]]
    next_at = min(at for at in (now + RENEW_AFTER, *overdue) if at > now)
    settled: dict[str, Any] = {"due_at": next_at}  # What holds only if no change has come since the claim.
    if row.counts_are_stale and row.counts_rest_until and row.counts_rest_until > now:
        settled["due_at"] = min(next_at, row.counts_rest_until)
    elif row.counts_are_stale:
        columns["counts_rest_until"] = now + recount(sensor.pk, row.counts_stale_from)
        settled["counts_are_stale"] = False
    stored = Assessment.objects.filter(pk=row.pk)
    with transaction.atomic():
        # The update locks the row, and a slower worker with an older history finds nothing to update.
        if stored.exclude(assessed_at__gt=now).update(**columns):
            stored.filter(due_at=row.due_at).update(**settled)
            reconcile(sensor, judgement, now)
    if like != row.peers:
        _renew_peers(sensor, {like, row.peers} - {""}, len(peers))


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


def peer_group(sensor: Sensor, reading: Reading | None) -> str:
    """Equal for like sensors. A machine whose voltage or cooling is unknown is like no other."""
    machine = sensor.generator
    if not (reading and machine.voltage_kv and machine.cooling):
        return ""
    gas = (
        round((reading.gas_pressure_kpa or 0) / GAS_STEP_KPA) if machine.cooling != machine.Cooling.AIR else 0
    )
    method = reading.method
    return f"{machine.voltage_kv:.0f}|{machine.cooling}|{gas}|{sensor.kind}|{method.unit}|{method.qm_method}"


def _peers(sensor: Sensor, group: str, own: float) -> levels.Peers:
    if not group:
        return []
    others = (
        Assessment.objects.filter(peers=group).exclude(pk=sensor.pk).values_list("sensor__generator", "level")
    )
    return [(sensor.generator_id, own), *((pk, levels.NO_PD if at is None else at) for pk, at in others)]


def _renew_peers(sensor: Sensor, groups: set[str], size: int) -> None:
    """One that joins or leaves moves the others' percentiles: the larger the group, the less."""
    soon = timezone.now() + timedelta(seconds=size if size > 4 * levels.FEWEST_PEERS else 0)
    stale = Assessment.objects.filter(peers__in=groups, due_at__gt=soon).exclude(pk=sensor.pk)
    with transaction.atomic():
        free = list(stale.select_for_update(skip_locked=True).values_list("pk", flat=True))
        Assessment.objects.filter(pk__in=free).update(due_at=soon)


def _verdict(judgement: Judgement) -> dict[str, Any]:
    # Several series of one defect tell one story.
    findings = list(
        {(each.defect or each.sentence, each.kind): each for each in judgement.findings[::-1]}.values()
    )
    findings.sort(key=judgement.findings.index)
    worst = findings[0]
    return {
        "grade": worst.grade,
        "urgency": worst.urgency + (worst.grade == Grade.NORMAL and judgement.level > levels.NO_PD) / 2,
        "reason": worst.sentence,
        "trouble": next((each.trouble for each in findings if each.trouble), ""),
        "provisional": worst.provisional,
        "remarks": [each.sentence for each in findings[1:]],
        "advice": _said_once([each.advice for each in findings]),
        "outage_work": _said_once([each.outage_work for each in findings]),
        "sources": "+".join(judgement.sources),
        "spark": sparkline(judgement),
    }


def _said_once(sentences: list[str]) -> list[str]:
    """Without those that an earlier one starts with."""
    return [
        each
        for at, each in enumerate(sentences)
        if each and not any(earlier.startswith(each.removesuffix(".")) for earlier in sentences[:at])
    ]


def _level(judgement: Judgement, setting: Setting, peers: levels.Peers) -> dict[str, Any]:
    if judgement.level_from is None:
        return {"level": None, "unit": "", "level_note": "", "level_assessed": False, "percentile": None}
    level, method = judgement.level, judgement.level_from.method
    limit, rank = levels.limit_for(method, setting), levels.percentile(level, peers)
    if (
        level == levels.NO_PD
        and judgement.level_from.shows_pd
        and not judgement.level_from.whole.pulses_per_s
    ):
        note = "no Qm, so level not assessed."
        return {
            "level": None,
            "unit": method.unit,
            "level_note": note,
            "level_assessed": False,
            "percentile": None,
        }
    return {
        "level": level if level > levels.NO_PD else None,
        "unit": method.unit,
        "level_note": levels.level_note(level, method.unit, limit, rank),
        "level_assessed": limit is not None or rank is not None,
        "percentile": rank,
    }
