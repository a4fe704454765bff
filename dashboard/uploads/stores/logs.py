"""Store what belongs to a generator at a moment: the historian's conditions, and off-line results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet

from classifier.readers import Kind
from classifier.readers.parsing.vocabulary import OFFLINE
from dashboard.fleet.models import Generator, note_asset, note_sensors
from dashboard.measurements.models import CONDITIONS, Measurement
from dashboard.uploads import bulk, historian
from dashboard.uploads.models import BatchLine, LoggedConditions, OfflineResult

Row = dict[str, Any]
MODELS: dict[Kind, Any] = {Kind.CONDITIONS: LoggedConditions, Kind.OFFLINE_RESULTS: OfflineResult}
_OF_RESULT = (*OFFLINE, "comment")


def foresee(kind: Kind, generator: Generator, rows: Sequence[Row]) -> Counter[str]:
    """Count the rows "added" and "repeated". They come in the order of time."""
    if kind is Kind.CONDITIONS:
        log, names = historian.log_between(generator, rows[0]["at"], rows[-1]["at"]), CONDITIONS
        before = [log.get(row["at"], {}) for row in rows]
    else:
        results, names = (
            {(each["at"], each["phase"]): each for each in generator.offline_results.merged()},
            _OF_RESULT,
        )
        before = [results.get((row["at"], row["phase"]), {}) for row in rows]
    return Counter(
        "repeated" if known and all(row.get(name) in (None, known.get(name)) for name in names) else "added"
        for row, known in zip(rows, before, strict=True)
    )


@transaction.atomic
def give(kind: Kind, generator: Generator, rows: Sequence[Row]) -> Counter[str]:
    """Store the rows, repeats too: they stay if the import that they repeat is taken back."""
    tally = foresee(kind, generator, rows)
    bulk.insert(MODELS[kind], [row | {"generator_id": generator.pk} for row in rows])
    if kind is Kind.OFFLINE_RESULTS:  # No test is advised whose result is stored.
        note_asset(generator)
    return tally


def given_by(line: BatchLine) -> list[QuerySet[Any]]:
    return [model.objects.filter(line=line) for model in MODELS.values()]


def withdraw(rows: QuerySet[Any], pace: bulk.Pace) -> None:
    with joined_afterwards(rows):
        for ids in pace.over(list(rows.values_list("pk", flat=True))):
            rows.model.objects.filter(pk__in=ids).delete()


@contextmanager
def joined_afterwards(rows: QuerySet[Any]) -> Iterator[None]:
    """Update the measurements from the log where these rows lie now, once the block has changed it."""
    periods = _periods(rows)
    tested = set(rows.values_list("generator", flat=True)) if rows.model is OfflineResult else ()
    try:
        yield
    finally:
        note_sensors(generator__in=tested)
        _join(periods)


def join(rows: QuerySet[Any]) -> int:
    """Update the measurements from these rows of the log, and return how many changed."""
    return _join(_periods(rows))


def join_again(measurements: QuerySet[Measurement]) -> None:
    """Take the conditions from the log where these measurements now lie."""
    with_log = Generator.objects.filter(Exists(LoggedConditions.objects.filter(generator=OuterRef("pk"))))
    joined = measurements.filter(Q(sensor__generator__in=with_log) | ~Q(joined_conditions={}))
    timed = joined.filter(measured_at__isnull=False).values_list("sensor__generator")
    _join(list(timed.annotate(Min("measured_at"), Max("measured_at"))))


def _periods(rows: QuerySet[Any]) -> list[tuple[int, datetime, datetime]]:
    is_log = rows.model is LoggedConditions
    return list(rows.values_list("generator").annotate(Min("at"), Max("at"))) if is_log else []


def _join(periods: list[tuple[int, datetime, datetime]]) -> int:
    generators = Generator.objects.select_related("plant").in_bulk([pk for pk, _, _ in periods])
    return sum(historian.join(generators[pk], first, last, bulk.Pace()) for pk, first, last in periods)
