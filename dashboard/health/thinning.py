"""Which of a sensor's readings the rules read. Their number does not grow with the history."""

from datetime import datetime, timedelta

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from dashboard.models import Measurement, Sensor

NEWEST = 300
LOOK_BACK = timedelta(days=3 * 365)

# A day's three parts start at 00:00, 10:00 and 20:00 UTC. In SQLite a time is text, so a part is a prefix.
_END_OF_PART = {
    "sqlite": "substr(at, 1, length('2000-01-01 0')) || '~'",
    "postgresql": (
        "date_trunc('day', at) + least(floor(extract(hour FROM at) / 10) * 10 + 10, 24) * interval '1 hour'"
    ),
}
# It hops from part to part along the index. Grouping would visit every reading, and the ORM cannot recurse.
_NEXT = """
    SELECT measured_at FROM dashboard_measurement
    WHERE sensor_id = %s AND has_result AND measured_at >= {} ORDER BY measured_at LIMIT 1
"""
_FIRSTS = """
    WITH RECURSIVE firsts(at) AS (SELECT ({first}) UNION ALL SELECT ({next}) FROM firsts WHERE at < %s)
    SELECT at FROM firsts
"""


def worth_reading(sensor: Sensor) -> QuerySet[Measurement]:
    """The newest readings and all that are labelled, and three a day of the three years before those."""
    history = Measurement.objects.filter(sensor=sensor)
    newest = history.with_results().order_by("-measured_at").values_list("measured_at", flat=True)
    cut = newest[NEWEST : NEWEST + 1].first()
    if cut is None:
        return history
    older = history.filter(measured_at__in=_three_a_day(sensor, cut - LOOK_BACK, cut))
    newer, labelled = history.filter(measured_at__gte=cut), history.filter(label__isnull=False)
    # Each part walks an index, which one query with OR between them would not.
    chosen = labelled.values("pk").union(newer.values("pk"), older.values("pk"))
    return Measurement.objects.filter(pk__in=chosen)


def _three_a_day(sensor: Sensor, start: datetime, stop: datetime) -> RawSQL:
    """The time of the first reading in each part of each day."""
    sql = _FIRSTS.format(first=_NEXT.format("%s"), next=_NEXT.format(_END_OF_PART[connection.vendor]))
    stored = connection.ops.adapt_datetimefield_value
    return RawSQL(sql, (sensor.pk, stored(start), sensor.pk, stored(stop)))
