"""Try a rejected record again with what it lacked, or take back the import of a table."""

from django.db import transaction
from django.db.models import Max, Min, QuerySet

from classifier.readers import Kind
from dashboard.fleet.models import Generator
from dashboard.measurements.models import Measurement, note_measurements
from dashboard.site.models import Role, Who
from dashboard.uploads import corrections, historian
from dashboard.uploads.bulk import PacedChunks
from dashboard.uploads.delivery import Delivery, check, stored_record
from dashboard.uploads.imports.past_measurements import record_without_files
from dashboard.uploads.models import BatchLine, Outcome
from dashboard.uploads.order import Order
from dashboard.uploads.read_options import remember


def settle(subject: BatchLine | Measurement, order: Order) -> None:
    """Try a record again. If that raises `ValidationError`, nothing has changed."""
    check(order)
    if isinstance(subject, Measurement):
        _settle_measurement(subject, order)
    else:
        _settle_line(subject, order)


@transaction.atomic
def _settle_measurement(measurement: Measurement, order: Order) -> None:
    sensor = order.sensor or measurement.sensor
    options = order.options_at(sensor)
    corrections.correct(measurement, sensor=order.sensor, measured_at=order.measured_at)
    corrections.read_again(measurement, options)
    if order.remember:
        remember(sensor, options)


def _settle_line(line: BatchLine, order: Order) -> None:
    """Try again for a record that became no measurement. Its new line takes the place of this one."""
    record = stored_record(line)
    if not record.files:
        return
    Delivery(order, line.batch, line.name).take([record], only=Kind(line.kind))
    with transaction.atomic():
        line.originals().delete()
        line.delete()


def undo(line: BatchLine, by: Who) -> None:
    """Remove the past measurements or the logged conditions that a line added, wherever `by` may."""
    chunks = PacedChunks()
    if line.kind == Kind.PAST_MEASUREMENTS:
        measurements = Measurement.objects.visible_to(by, Role.TECHNICIAN).filter(
            pattern=None, has_result=True
        )
        records = line.record, record_without_files(line)
        _delete(measurements.filter(upload=line.upload_id, record__in=records), chunks)
    logged_for = line.logged_conditions.values("generator")
    for generator in Generator.objects.visible_to(by, Role.TECHNICIAN).filter(pk__in=logged_for):
        logged = line.logged_conditions.filter(generator=generator)
        period = logged.aggregate(first=Min("at"), last=Max("at"))
        _delete(logged, chunks)
        historian.join(generator, period["first"], period["last"], chunks)
    line.outcome, line.message = Outcome.REJECTED, "You took this import back."
    line.save()


def _delete(rows: QuerySet, chunks: PacedChunks) -> None:
    for ids in chunks.over(list(rows.values_list("pk", flat=True))):
        part = rows.model.objects.filter(pk__in=ids)
        with transaction.atomic():
            if rows.model is Measurement:
                note_measurements(part)
            part.delete()
