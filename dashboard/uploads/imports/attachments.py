"""Keep a screenshot or a PDF with its generator if the sender asks, or else refuse it."""

from datetime import date

from classifier.readers import AttachmentError, ReadError, Record, SensorHint, names
from dashboard.fleet.models import Generator
from dashboard.uploads.models import Attachment, BatchLine
from dashboard.uploads.order import Imported, Order
from dashboard.uploads.sensor_matching import one_generator
from dashboard.uploads.validation import checked_time, fit_name


def import_attachment(order: Order, record: Record, line: BatchLine) -> Imported:
    try:
        record.read()  # It says what to export instead, and holds an image to the limits.
    except AttachmentError:
        if not order.keep_attachments:
            raise
    hint = order.hint(record) if record.manifest or not order.sensor else SensorHint()
    generator, file = one_generator(hint, order.sensors, order.sensor), record.files[0]
    attachment, is_new = Attachment.objects.get_or_create(
        generator=generator,
        digest=line.digest,
        defaults={
            "date": _date(order, record, generator),
            "name": fit_name(file.path.name),
            "size": len(file.data),
            "original_id": line.originals().values_list("pk", flat=True).get(),
        },
    )
    kept = "Kept" if is_new else "Here already"
    return Imported(is_new, f"{kept} as an attachment of {generator}, dated {attachment.date}.")


def _date(order: Order, record: Record, generator: Generator) -> date:
    moment = order.measured_at if order.alone else None
    moment = moment or next((entry.measured_at for entry in record.manifest if entry.measured_at), None)
    moment = moment or names.measured_at(record.files[0].path.name, order.table_options) or order.measured_at
    if moment is None:
        raise ReadError("An attachment needs a date, and its name gives none. Enter when it was measured.")
    return checked_time(moment, generator.plant).astimezone(generator.plant.zone).date()
