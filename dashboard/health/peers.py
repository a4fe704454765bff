"""The like sensors of the fleet, from their stored assessments."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from dashboard.health.levels import FEWEST_PEERS, NO_PD, Peers
from dashboard.health.readings import Reading
from dashboard.models import Assessment, Sensor

GAS_STEP_KPA = 100


def group_of(sensor: Sensor, reading: Reading | None) -> str:
    """Equal for like sensors. A machine whose voltage or cooling is unknown is like no other."""
    machine = sensor.generator
    if not (reading and machine.voltage_kv and machine.cooling):
        return ""
    gas_kpa = 0 if machine.cooling == machine.Cooling.AIR else reading.gas_pressure_kpa or 0
    gas, method = round(gas_kpa / GAS_STEP_KPA), reading.method
    return f"{machine.voltage_kv:.0f}|{machine.cooling}|{gas}|{sensor.kind}|{method.unit}|{method.qm_method}"


def levels_in(group: str, sensor: Sensor, own_level: float) -> Peers:
    """With the sensor's own new level in place of its stored one."""
    if not group:
        return []
    others = Assessment.objects.filter(peers=group).exclude(pk=sensor.pk)
    stored = others.values_list("sensor__generator", "level")
    return [
        (sensor.generator_id, own_level),
        *((pk, NO_PD if level is None else level) for pk, level in stored),
    ]


def renew(groups: set[str], size: int, but: Sensor) -> None:
    """One that joins or leaves moves the others' percentiles: the larger the group, the less."""
    soon = timezone.now() + timedelta(seconds=size if size > 4 * FEWEST_PEERS else 0)
    stale = Assessment.objects.filter(peers__in=groups - {""}, due_at__gt=soon).exclude(pk=but.pk)
    with transaction.atomic():
        free = list(stale.select_for_update(skip_locked=True).values_list("pk", flat=True))
        Assessment.objects.filter(pk__in=free).update(due_at=soon)
