"""Move what an import gave to other sensors or generators, and correct times that were read in a wrong zone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Case, Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, When

from classifier.readers.kinds import IMPORTED_TABLES
from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.jobs.queueing import note_change
from dashboard.measurements.models import Measurement, OriginalFile, Status
from dashboard.measurements.models.measurements import SUMMARY_ONLY
from dashboard.uploads import bulk, corrections
from dashboard.uploads.bulk import Pace
from dashboard.uploads.models import (
    LIVE,
    Answer,
    Attachment,
    Batch,
    BatchLine,
    Contribution,
    LoggedConditions,
    Outcome,
    mirrored,
)
from dashboard.uploads.stores import figures, logs


def measurements_of(batch: Batch) -> QuerySet[Measurement]:
    """Return all that an import gave something to, with or without a pattern."""
    own = _given_by(batch, Measurement.objects.all()).values_list("pk")
    shared = _given_by(batch, Contribution.objects.all()).values_list("measurement")
    return Measurement.objects.filter(pk__in=own.union(shared))


def _given_by(batch: Batch, rows: QuerySet[Any]) -> QuerySet[Any]:
    lines, record = batch.lines.filter(outcome__in=LIVE), OuterRef("record")
    own = BatchLine.objects.filter(Q(record=record) | Q(record=mirrored(record)), upload=OuterRef("upload"))
    # As a sum, so that SQLite goes by the index of records and not by the batch's.
    own = own.alias(its_batch=F("batch") + 0).filter(its_batch=batch.pk, outcome__in=LIVE)
    return rows.filter(Exists(own), upload__in=lines.values("upload"))


def _of_generators(batch: Batch) -> list[QuerySet[Any]]:
    attached = Attachment.objects.filter(
        original__in=_given_by(batch, OriginalFile.objects.all()).values("pk")
    )
    return [*(model.objects.filter(line__batch=batch) for model in logs.MODELS.values()), attached]


def counts(batch: Batch) -> tuple[Counter[int], Counter[int]]:
    """Return how many things an import gave to each sensor, and to each generator."""
    by_sensor = Counter(dict(measurements_of(batch).values_list("sensor").annotate(Count("pk"))))
    by_generator = (
        dict(rows.order_by().values_list("generator").annotate(Count("pk"))) for rows in _of_generators(batch)
    )
    return by_sensor, sum(map(Counter, by_generator), Counter())


@transaction.atomic
def move(batch: Batch, sensors: Mapping[int, Sensor], generators: Mapping[int, Generator]) -> None:
    """Move all at once, so that two may swap. The keys are ids, and the caller has checked access."""
    measurements, pace = measurements_of(batch).filter(sensor__in=sensors), Pace()
    for each in list(measurements.exclude(SUMMARY_ONLY)):
        _move_pattern(each, sensors[each.sensor_id])
    _move_figures(batch, measurements.filter(SUMMARY_ONLY), sensors)
    target = Case(
        *(When(generator=pk, then=new.pk) for pk, new in generators.items()),
        default=F("generator"),
        output_field=Generator._meta.pk,
    )
    *logged, attached = _of_generators(batch)
    for rows in logged if generators else ():
        with logs.joined_afterwards(rows):
            rows.filter(generator__in=generators).update(generator=target)
            for generator in generators.values():
                _shift(rows.filter(generator=generator), "at", generator.plant, pace)
        logs.join(rows, pace)
    for each in list(attached.filter(generator__in=generators)):
        if not generators[each.generator_id].attachments.filter(digest=each.digest).exists():
            each.generator = generators[each.generator_id]
            each.save(update_fields=["generator"])
    batch.plants.add(
        *(each.plant for each in sensors.values()), *(each.plant for each in generators.values())
    )
    Batch.objects.filter(pk=batch.pk).update(moves=F("moves") + 1)
    Answer.objects.filter(batch=batch).delete()  # They led to the wrong place.


def _move_figures(batch: Batch, measurements: QuerySet[Measurement], sensors: Mapping[int, Sensor]) -> None:
    uploads = set(batch.lines.filter(kind__in=IMPORTED_TABLES).values_list("upload", flat=True)) - {None}
    shared, pace = measurements.filter(contributions__isnull=False).distinct(), Pace()
    ids = list(shared.values_list("pk", flat=True))
    rows = [
        row
        for part in pace.over(ids)
        for row in figures.withdraw(part, lambda row: row["upload_id"] in uploads)
    ]
    own = Measurement.objects.filter(SUMMARY_ONLY, upload__in=uploads)
    target = Case(
        *(When(sensor=pk, then=new.pk) for pk, new in sensors.items()),
        default=F("sensor"),
        output_field=Sensor._meta.pk,
    )
    if sensors and uploads:
        own.filter(sensor__in=sensors).update(sensor=target, delivery="", best_range_id=None)
    for sensor in set(sensors.values()):
        _shift_figures(own.filter(sensor=sensor), sensor.plant, pace)
    for row in rows:
        sensor = sensors[row["sensor_id"]]
        at, zone = _in_zone(row["measured_at"], row["read_in_zone"], sensor.plant)
        row |= {"sensor_id": sensor.pk, "measured_at": at, "read_in_zone": zone, "delivery": ""}
    figures.give_all(rows)
    figures.merge_twins(own.filter(sensor__in=sensors.values()), pace)
    _join_again(own.filter(sensor__in=sensors.values()), pace)
    note_change([*sensors, *(each.pk for each in sensors.values())] if uploads else [])


def _move_pattern(measurement: Measurement, sensor: Sensor) -> None:
    """Move it, and keep the time that it shows. If the file is there already, one copy stays."""
    at, zone = measurement.measured_at, measurement.read_in_zone
    at, zone = _in_zone(at, zone, sensor.plant) if at else (None, zone)
    twins = Measurement.objects.filter(**measurement.identity | {"sensor_id": sensor.pk, "measured_at": at})
    twin = twins.exclude(pk=measurement.pk).exclude(status=Status.REJECTED).first() if at else None
    if twin and not measurement.label_id:
        lines = BatchLine.objects.filter(measurement=measurement, outcome__in=LIVE)
        lines.update(outcome=Outcome.REPEATED, measurement=twin, upload=twin.upload_id, record=twin.record)
        return corrections.remove(measurement)
    with suppress(ValidationError):  # A labelled copy stays as it is, for a person to remove.
        corrections.correct(measurement, sensor=sensor, measured_at=at)
        Measurement.objects.filter(pk=measurement.pk).update(read_in_zone=zone)
    return None


def _in_zone(at: datetime, read_in: str, plant: Plant) -> tuple[datetime, str]:
    """Return the time at which the plant's clocks showed what `at` shows in the zone that it was read in."""
    if read_in in ("", plant.time_zone):
        return at, read_in
    return at.astimezone(ZoneInfo(read_in)).replace(tzinfo=plant.zone).astimezone(UTC), plant.time_zone


def _misread(rows: QuerySet[Any], plant: Plant) -> QuerySet[Any]:
    return rows.exclude(read_in_zone__in=("", plant.time_zone))


def _at_plant(plant: Plant) -> list[QuerySet[Any]]:
    logged = (model.objects.filter(generator__plant=plant) for model in logs.MODELS.values())
    return [Measurement.objects.filter(sensor__generator__plant=plant), *logged]


def misread_times(plant: Plant) -> Counter[str]:
    """Count, by zone, the plant's times that were read in another zone than its present one."""
    found = (
        _misread(rows, plant).values_list("read_in_zone").annotate(Count("pk")) for rows in _at_plant(plant)
    )
    return sum((Counter(dict(each)) for each in found), Counter())


def correct_times(plant: Plant, zones: Sequence[str], pace: Pace) -> None:
    """Read again in the plant's zone the times that were read in those. It can be stopped and run again."""
    pace.total = sum(count for zone, count in misread_times(plant).items() if zone in zones)
    measurements, *logged = (rows.filter(read_in_zone__in=zones) for rows in _at_plant(plant))
    for rows in logged:
        _shift(rows, "at", plant, pace)
    _shift_figures(measurements.filter(SUMMARY_ONLY), plant, pace)
    patterns = list(
        _misread(measurements, plant).select_related("sensor__generator__plant").order_by("measured_at")
    )
    # Each goes out of the way of the next, which may be the same bytes from a quiet monitor.
    is_later = any(
        _in_zone(each.measured_at, each.read_in_zone, plant)[0] > each.measured_at for each in patterns[:1]
    )
    for each in patterns[::-1] if is_later else patterns:
        pace.step(1)
        _move_pattern(each, each.sensor)
    everything = _at_plant(plant)[0]
    figures.merge_twins(everything.filter(read_in_zone=plant.time_zone), Pace())
    _join_again(everything, Pace())


def _shift_figures(rows: QuerySet[Measurement], plant: Plant, pace: Pace) -> None:
    sensor_ids = set(_misread(rows, plant).values_list("sensor", flat=True))
    try:
        _shift(rows, "measured_at", plant, pace)
    finally:
        note_change(sensor_ids)


def _shift(rows: QuerySet[Any], column: str, plant: Plant, pace: Pace) -> None:
    for ids in pace.over(list(_misread(rows, plant).values_list("pk", flat=True))):
        with transaction.atomic():
            stored = rows.model.objects.filter(pk__in=ids).values_list("pk", column, "read_in_zone")
            shifted = [(pk, *_in_zone(at, zone, plant)) for pk, at, zone in stored]
            bulk.update(
                rows.model, [{"id": pk, column: at, "read_in_zone": zone} for pk, at, zone in shifted]
            )


def _join_again(measurements: QuerySet[Measurement], pace: Pace) -> None:
    """Take the conditions from the log where the measurements now lie."""
    has_log = Q(
        sensor__generator__in=Generator.objects.filter(
            Exists(LoggedConditions.objects.filter(generator=OuterRef("pk")))
        )
    )
    joined = measurements.filter(has_log | ~Q(joined_conditions={}), measured_at__isnull=False)
    periods = list(joined.values_list("sensor__generator").annotate(Min("measured_at"), Max("measured_at")))
    logs.join_periods(periods, pace)
