"""Import a historian's export into the generators' logs, and from there into their measurements."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache

from django.core.exceptions import ValidationError
from django.db import transaction

from classifier.readers import ReadError, Record, SensorHint, read_conditions
from dashboard.fleet.models import Generator
from dashboard.measurements.models import CONDITIONS
from dashboard.uploads import bulk, historian
from dashboard.uploads.historian import Log
from dashboard.uploads.models import BatchLine, LoggedConditions
from dashboard.uploads.order import Imported, Order, counted, in_row, reason
from dashboard.uploads.sensor_matching import one_generator, path_hint
from dashboard.uploads.validation import checked_conditions, checked_time

MOST_ROWS_NAMED, MOST_REASONS = 50, 2


def import_conditions(order: Order, record: Record, line: BatchLine) -> Imported:
    logs, faults = _logs(order, record)
    if not logs:
        raise ReadError(_told(faults) or "No row of the table has a condition. Fill them in.")
    stored, joined, chunks = 0, 0, bulk.PacedChunks(order.progress)
    for generator, log in logs.items():
        moments = sorted(log)
        stored += sum(_store(generator, part, log, line) for part in chunks.over(moments))
        joined += historian.join(generator, moments[0], moments[-1], chunks)
    repeated = sum(map(len, logs.values())) - stored
    sentences = [
        f"{counted(stored, 'row')} of conditions stored for {', '.join(map(str, logs))}, "
        f"and joined to {counted(joined, 'measurement')}.",
        f"Here already: {repeated:,}." if repeated else "",
        _told(faults),
    ]
    return Imported(stored > 0, " ".join(filter(None, sentences)))


def _logs(order: Order, record: Record) -> tuple[dict[Generator, Log], dict[int, str]]:
    """Sort the rows by generator.

    Any year's log has a change of clocks or a faulty probe, so such rows are named and left out.
    """
    by_name = SensorHint() if order.sensor else path_hint(record.name, order.sensors)

    @cache
    def generator_of(plant: str | None, name: str | None) -> Generator:
        return one_generator(SensorHint(plant, name) | by_name, order.sensors, order.sensor)

    logs: dict[Generator, Log] = defaultdict(dict)
    faults = {}
    for sample in read_conditions(record.files[0], order.table_options):
        with in_row(sample.row):
            generator = generator_of(sample.plant, sample.generator)
        try:
            at, values = checked_time(sample.at, generator.plant), checked_conditions(sample.conditions)
        except ValidationError as error:
            faults[sample.row] = reason(error)
        else:
            if known := historian.known(values.items()):
                logs[generator].setdefault(at.astimezone(UTC), {}).update(known)
    return logs, faults


@transaction.atomic
def _store(generator: Generator, moments: Sequence[datetime], log: Log, line: BatchLine) -> int:
    """Store a log.

    A later file replaces the values that it has, and leaves the others. Returns the rows that changed.
    """
    before = historian.log_between(generator, moments[0], moments[-1])
    blank = dict.fromkeys(CONDITIONS) | {"generator_id": generator.pk, "line_id": line.pk}
    rows = [
        blank | after | {"at": at}
        for at in moments
        if (after := before.get(at, {}) | log[at]) != before.get(at)
    ]
    bulk.insert(LoggedConditions, rows, replace_on=("generator_id", "at"))
    return len(rows)


def _told(faults: dict[int, str]) -> str:
    if not faults:
        return ""
    rows = ", ".join(map(str, list(faults)[:MOST_ROWS_NAMED])) + ", …" * (len(faults) > MOST_ROWS_NAMED)
    reasons = " ".join(f"Row {row}: {fault}" for row, fault in list(faults.items())[:MOST_REASONS])
    return f"{counted(len(faults), 'row')} left out ({rows}). {reasons}"
