"""Choose what to ask a person about next, and which measurements they can answer for at the same time."""

from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery

from classifier.evaluation import UND
from classifier.result import Verdict
from dashboard.fleet.models import Sensor
from dashboard.learning.labels.examples import turned
from dashboard.measurements.models import Measurement
from dashboard.measurements.models.measurements import IN_DOUBT
from dashboard.site.models import Role, Who

RUN_EACH_WAY = 20
LIKE_WITHIN = 2  # A factor, in the rate of PD pulses and in the larger Qm of all pulses.


def next_for(
    who: Who, skipped: Collection[int] = (), after_generator: int | None = None, only: str = ""
) -> int | None:
    """Return the id of the most pressing measurement.

    Generators take turns, so that no one machine fills the labels.

    `only` is a source or Und that the model must have named.
    """
    said = Q(verdict=Verdict.UND) if only == UND else Q(sources__contains=only) if only else Q()
    sensors = Sensor.objects.visible_to(who, Role.ANALYST).order_by()
    for heads in _tiers(sensors, Measurement.objects.filter(said).exclude(pk__in=skipped)):
        rows = heads.order_by("confidence", "pk").values_list("pk", "sensor__generator")
        if rows and (last := after_generator):
            return min(rows, key=lambda row: (row[1] <= last, row[1]))[0]
        if rows:
            return rows[0][0]
    return None


def pressing(who: Who) -> int:
    """Count how many are doubtful, disputed or unrecognised, or need a second look."""
    mine = Measurement.objects.filter(sensor__in=Sensor.objects.visible_to(who, Role.ANALYST))
    return mine.filter(IN_DOUBT).count() + turned(mine).count()


def _tiers(sensors: QuerySet[Sensor], rows: QuerySet[Measurement]) -> Iterator[QuerySet[Measurement]]:
    yield turned(rows.filter(sensor__in=sensors, analysis__isnull=False))
    own = rows.filter(sensor=OuterRef("pk"))
    unlabelled = own.filter(label=None, analysis__isnull=False, best_range_id=None)
    # Each sensor's first, at one index probe a sensor.
    for ordered in (own.filter(IN_DOUBT).order_by("confidence"), unlabelled.order_by("-measured_at")):
        yield Measurement.objects.filter(pk__in=sensors.values(head=Subquery(ordered.values("pk")[:1])))


def why(measurement: Measurement) -> str:
    """Return the reason that it is in the queue."""
    if measurement.label_id:
        is_turned = turned(Measurement.objects.filter(pk=measurement.pk)).exists()
        return "The phase reference has turned since it was labelled" if is_turned else "Already labelled"
    if measurement.verdict == Verdict.UNRECOGNISED:
        return "The model does not recognise it"
    if measurement.needs_review:
        return "The model is in doubt"
    return "The two recognisers disagree" if measurement.disputed else "The model is sure, so this is a check"


def run_around(measurement: Measurement) -> list[Measurement]:
    """Return its sensor's unlabelled measurements, oldest first, as far each way as they stay like it."""
    at = measurement.measured_at
    others = Measurement.objects.filter(sensor=measurement.sensor_id, analysis__isnull=False)
    others = others.exclude(pk=measurement.pk).select_related("pattern", "analysis")
    earlier, later = (
        list(takewhile(lambda other: _is_like(measurement, other), side[:RUN_EACH_WAY]))
        for side in (
            others.filter(measured_at__lte=at).order_by("-measured_at"),
            others.filter(measured_at__gt=at).order_by("measured_at"),
        )
    )
    return [each for each in (*reversed(earlier), *later) if each.label_id is None]


def _is_like(one: Measurement, other: Measurement) -> bool:
    same = all(getattr(one, name) == getattr(other, name) for name in ("verdict", "sources", "unit"))
    # The model's rates, since a row's own follows its label.
    rates = [each.analysis and each.analysis.result["pulses_per_s"] for each in (one, other)]
    levels: list[list[Any]] = [rates, [one.larger_raw_qm, other.larger_raw_qm]]
    sizes = (sorted(abs(level or 0) for level in pair) for pair in levels)
    return same and all(larger <= LIKE_WITHIN * smaller for smaller, larger in sizes)
