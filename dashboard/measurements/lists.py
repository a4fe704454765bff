"""Ways to find a page of a list that may have millions of rows. Each reads ids from an index alone."""

from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.lookups import In

from dashboard.fleet.models import Sensor
from dashboard.site.models import Role, Who


def at_sensors(sensors: QuerySet[Sensor], via: str = "") -> Q:
    """That a measurement is of one of these sensors, as a test of rows that are found another way.

    Given the bare column, both databases would start from the sensors and read their whole histories.
    `via` leads from a row to its measurement.
    """
    if not sensors.query.has_filters():
        return Q()
    return Q(In(F(f"{via}sensor_id") + 0, sensors.order_by().values("pk")))


def seen_by(who: Who, role: Role = Role.VIEWER, via: str = "") -> Q:
    """`visible_to`, by way of `at_sensors`."""
    return at_sensors(Sensor.objects.visible_to(who, role), via)


def ids_between(rows: QuerySet[Any], start: int, stop: int, count: int) -> list[int]:
    """The ids of `rows[start:stop]`. A database skips rows one by one, so this starts at the nearer end."""
    ids, stop = rows.values_list("pk", flat=True), min(stop, count)
    if start >= stop:
        return []
    if start <= count - stop:
        return list(ids[start:stop])
    return list(ids.reverse()[count - stop : count - start])[::-1]
