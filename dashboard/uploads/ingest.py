"""Store and queue the files from pages, the API and feeds. A worker reads them later."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain, islice

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from pydantic import TypeAdapter

from classifier.readers import Conditions, File, ManifestEntry, ReadOptions, Record, unpack
from classifier.text import printable
from dashboard.fleet.models import Sensor
from dashboard.jobs.models import Kind, Queue
from dashboard.jobs.queueing import enqueue
from dashboard.measurements.models import Measurement, OriginalFile, Status, Upload, note_measurements
from dashboard.site import audit
from dashboard.site.models import AuditEntry, Token, Who
from dashboard.uploads import repeats
from dashboard.uploads.models import LoggedConditions
from dashboard.uploads.read_options import options_for
from dashboard.uploads.validation import checked_conditions, checked_options, checked_time, fit_name

MANIFEST = TypeAdapter(tuple[ManifestEntry, ...])


@dataclass(frozen=True)
class Receipt:
    """What became of one record. A repeat is answered with the measurement that it repeats."""

    measurement: Measurement
    repeated: bool


def ingest(
    sensor: Sensor,
    files: Sequence[File],
    measured_at: datetime | None = None,
    *,
    conditions: Conditions | None = None,
    options: ReadOptions | None = None,
    by: Who | None = None,
    one_record: bool = False,
    simulated: bool = False,
) -> list[Receipt]:
    """Store each record among `files` and queue it. Once this returns, nothing of it can be lost.

    ZIPs are opened and parts are paired by name, unless `one_record` says that all belong together.
    `measured_at` overrides a single record's own time; among several, it serves those that state none.
    `options` replace the sensor's. A bad file becomes a rejected measurement. A bad time or condition
    raises `ValidationError`, and nothing is stored.
    """
    if not files:
        raise ValidationError("No file was sent. Choose one.")
    measured_at = checked_time(measured_at, sensor.plant) if measured_at else None
    options = options or options_for(sensor)
    shared = checked_conditions(conditions or Conditions()) | {
        "sensor": sensor,
        "read_options": checked_options(options),
        "simulated": simulated,
    }
    upload = new_upload(files[0].name, measured_at, by)
    whole = Record(files[0].name, tuple(files))
    records, alone = ([whole], True) if one_record else records_among(files, options)
    return [
        store_record(record, upload, Measurement(record=number, **shared), alone)
        for number, record in enumerate(records)
    ]


def records_among(
    files: Sequence[File], options: ReadOptions, elsewhere: Sequence[str] = ()
) -> tuple[Iterable[Record], bool]:
    """Return the records, and whether there is only one.

    A file that cannot be opened is kept with its error.
    """
    sent = {file.name: (file,) for file in files}
    unpacked = unpack(files, options, elsewhere)
    records = (replace(each, files=each.files or sent.get(each.name, ())) for each in unpacked)
    first_two = list(islice(records, 2))  # The rest of a large ZIP is unpacked a record at a time.
    if not first_two:
        raise ValidationError("The upload holds no measurement file. Check what the ZIP contains.")
    return chain(first_two, records), len(first_two) == 1


def new_upload(name: str, measured_at: datetime | None, by: Who | None) -> Upload:
    """Make an upload. It is saved with its first file."""
    token, user = by if isinstance(by, Token) else None, by if isinstance(by, User) else None
    return Upload(name=fit_name(name), measured_at=measured_at, token=token, user=user)


def originals_of(record: Record, number: int) -> list[OriginalFile]:
    """Return the files, compressed, but not saved: that is slow, and needs no transaction."""
    return [OriginalFile.from_file(replace(file, name=fit_name(file.name)), number) for file in record.files]


def audit_entries(upload_id: int) -> list[AuditEntry]:
    """Return one entry for each plant that an upload brought something for."""
    measured = Measurement.objects.filter(upload=upload_id).values_list(Measurement.PLANT_PATH, flat=True)
    logged = LoggedConditions.objects.filter(line__upload=upload_id).values_list(
        "generator__plant", flat=True
    )
    plant_ids = [*measured.distinct()] or [*logged.distinct()]
    return [
        AuditEntry(kind=AuditEntry.Kind.UPLOAD, summary=upload.audit_summary, plant_id=plant_id)
        for upload in Upload.objects.filter(pk=upload_id)  # Its transaction may have been rolled back.
        for plant_id in plant_ids or [None]
    ]


def keep(originals: Sequence[OriginalFile], upload: Upload) -> None:
    if upload.pk is None:
        upload.save()
        audit.record_later(upload, partial(audit_entries, upload.pk))
    for original in originals:
        original.upload = upload
        original.save()


def store_record(record: Record, upload: Upload, new: Measurement, alone: bool) -> Receipt:
    """Store and queue `new`. The upload's time overrides the record's own only if it came `alone`."""
    new.name, new.measured_at = fit_name(record.name), upload.measured_at if alone else None
    new.manifest = MANIFEST.dump_python(record.manifest, mode="json")
    new.digest = repeats.digest_of(record)
    new.delivery = repeats.delivery_of(new)
    if record.error:
        new.status, new.error = Status.REJECTED, printable(str(record.error))
    originals = originals_of(record, new.record)
    with transaction.atomic(savepoint=False):
        repeats.lock(new.sensor_id)
        if earlier := repeats.earlier_copy(new, upload.measured_at):
            return Receipt(earlier, repeated=True)
        keep(originals, upload)
        new.upload = upload
        new.save()
        if record.error:
            note_measurements([new])  # It counts among the rejected files.
        else:
            enqueue(Kind.ANALYSIS, [new.pk], Queue.ANALYSIS if alone else Queue.BULK)
    return Receipt(new, repeated=False)
