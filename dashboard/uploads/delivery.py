"""Hand each record to the import for its kind, and write down what became of it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import partial

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse

from classifier.readers import File, Kind, ReadError, Record, limits
from classifier.text import printable
from dashboard.fleet.models import Sensor
from dashboard.jobs import queueing
from dashboard.jobs.models import Job
from dashboard.jobs.models import Kind as JobKind
from dashboard.measurements.models import Measurement, Upload
from dashboard.site import audit
from dashboard.site.models import Role, Who
from dashboard.uploads import ingest
from dashboard.uploads.imports.assets import import_assets
from dashboard.uploads.imports.attachments import import_attachment
from dashboard.uploads.imports.conditions import import_conditions
from dashboard.uploads.imports.past_measurements import import_past_measurements
from dashboard.uploads.models import Batch, BatchLine, Outcome
from dashboard.uploads.order import Imported, Order, reason
from dashboard.uploads.read_options import remember
from dashboard.uploads.repeats import digest_of
from dashboard.uploads.sensor_matching import one_sensor
from dashboard.uploads.validation import checked_conditions, checked_options, checked_time, fit_name

_IMPORTS: dict[Kind, Callable[[Order, Record, BatchLine], Imported]] = {
    Kind.ASSETS: import_assets,
    Kind.PAST_MEASUREMENTS: import_past_measurements,
    Kind.CONDITIONS: import_conditions,
    Kind.ATTACHMENT: import_attachment,
}
_NOT_IMPORTED = {
    Kind.MANIFEST: 'This is a manifest. Put "manifest" in its name, and send it with its files.',
    Kind.LABELS: "This table holds labels, which `statorwatch train` reads. It is not imported here.",
}
_NEED_ASSETS = (Kind.PAST_MEASUREMENTS, Kind.CONDITIONS)
MOST_BYTES_AT_ONCE = 250_000  # Of such a table from a page. A larger one is imported by a job.


def deliver(
    order: Order, files: Sequence[File], batch: Batch | None = None, elsewhere: Sequence[str] = ()
) -> list[BatchLine]:
    """Store the files, and return one line for each record.

    A bad record stops no other; a bad order raises, and stores nothing.

    A folder may come in several calls: give the later ones the first's `batch`, and all of them the names
    of the files that go `elsewhere`.
    """
    if not files:
        raise ValidationError("No file was sent. Choose one.")
    check(order)
    records, alone = ingest.records_among(files, order.options_at(order.sensor), elsewhere)
    order = replace(order, alone=alone and not elsewhere)
    return Delivery(order, batch or _new_batch(order), files[0].name).take(records)


def check(order: Order) -> None:
    checked_conditions(order.conditions)
    checked_options(order.options_at(order.sensor))
    if order.sensor and order.measured_at:
        checked_time(order.measured_at, order.sensor.plant)


def _kinds(record: Record) -> list[Kind]:
    """Return a record's kinds.

    What could not be opened is listed with the ZIPs, since no option would help it.
    """
    return [Kind.ARCHIVE] if record.error else record.kinds


def _check_can_be_taken(record: Record, kind: Kind) -> None:
    if record.error:
        raise record.error
    if kind in _NOT_IMPORTED:
        raise ReadError(_NOT_IMPORTED[kind])
    if record.lost_manifest:  # It would be filed under whatever was chosen for the files that say nothing.
        raise ReadError("Its manifest cannot be read. Correct that, and send the files again.")


def _new_batch(order: Order) -> Batch:
    """Start a batch.

    A person's has a page, so it is saved at once. A script's or a feed's is saved only with a table.
    """
    batch = Batch(
        user=order.by if isinstance(order.by, User) else None,
        sensor=order.sensor,
        measured_at=order.measured_at.isoformat() if order.measured_at else "",
        conditions=asdict(order.conditions),
        read_options=dict(order.options),
    )
    if batch.user:
        batch.save()
    return batch


@dataclass
class Delivery:
    order: Order
    batch: Batch
    name: str
    lines: list[BatchLine] = field(default_factory=list)
    uploads: dict[datetime | None, Upload] = field(default_factory=dict)

    def take(self, records: Iterable[Record], only: Kind | None = None) -> list[BatchLine]:
        after_assets = []
        for record in records:
            for kind in [only] if only else _kinds(record):
                if kind in _NEED_ASSETS:
                    after_assets.append((record, kind))
                else:
                    self._take(record, kind)
        for record, kind in after_assets:
            self._take(record, kind)
        if self.batch.user_id:  # Together, which spares each measurement a second write to the disk.
            BatchLine.objects.bulk_create(line for line in self.lines if line.pk is None)
        return self.lines

    def _take(self, record: Record, kind: Kind) -> None:
        name = fit_name(record.name)
        line = BatchLine(batch=self.batch, name=name, kind=kind, record=len(self.lines))
        try:
            _check_can_be_taken(record, kind)
            if kind is Kind.MEASUREMENT:
                self._measure(record, line)
            else:
                self._import(record, line)
        except (ReadError, ValidationError) as error:
            line.outcome, line.message = Outcome.REJECTED, printable(reason(error))
            if record.error and self._was_told(line):
                return
            self._reject(record, line)
        self.lines.append(line)

    def _was_told(self, line: BatchLine) -> bool:
        """Return whether the batch has this line.

        A manifest comes with each part of a folder, and its faults are told once.
        """
        return bool(self.batch.pk) and self.batch.lines.filter(name=line.name, message=line.message).exists()

    def _reject(self, record: Record, line: BatchLine) -> None:
        """Store a rejection.

        A person can try the files again from the batch's page. A script or a feed has its own copy.
        """
        if self.batch.user_id:
            self._keep(record, line)
        elif line.pk:
            line.originals().delete()
        if line.pk:
            line.save()

    def _measure(self, record: Record, line: BatchLine) -> None:
        sensor = self._sensor(record)
        options = self.order.options_at(sensor)
        new = Measurement(
            sensor=sensor,
            record=line.record,
            read_options=options.to_dict(),
            simulated=self.order.simulated,
            **vars(self.order.conditions),
        )
        receipt = ingest.store_record(record, self._upload(sensor), new, self.order.alone)
        stored = line.measurement = receipt.measurement
        line.upload_id, line.record = stored.upload_id, stored.record
        line.outcome = Outcome.REPEATED if receipt.repeated else Outcome.ACCEPTED
        if self.order.remember and not receipt.repeated:
            remember(sensor, options)

    def _sensor(self, record: Record) -> Sensor:
        order = self.order
        if order.sensor is None:
            return one_sensor(order.hint(record), order.sensors)
        if record.manifest:
            with suppress(ReadError):  # The worker then rejects it, knowing what the file itself says too.
                return one_sensor(record.manifest[0].sensor_hint, order.sensors, order.sensor)
        return order.sensor

    def _import(self, record: Record, line: BatchLine) -> None:
        line.outcome, line.digest = Outcome.REJECTED, digest_of(record)
        line.message = "The import did not finish. Send the file again."
        self._keep(record, line)
        is_large = sum(len(file.data) for file in record.files) > MOST_BYTES_AT_ONCE
        if self.order.may_defer and is_large and line.kind in _NEED_ASSETS:
            _defer(self.order, line)
        else:
            _apply(self.order, record, line)

    def _keep(self, record: Record, line: BatchLine) -> None:
        if line.pk is None:
            originals = ingest.originals_of(record, line.record)
            line.manifest = ingest.MANIFEST.dump_python(record.manifest, mode="json")
            with transaction.atomic():
                ingest.keep(originals, upload := self._upload(self.order.sensor))
                if self.batch.pk is None:
                    self.batch.save()
                line.upload = upload
                line.save()

    def _upload(self, sensor: Sensor | None) -> Upload:
        """Return the upload for a sensor.

        There is one for each moment that the given time means: plants may lie in different zones.
        """
        given = self.order.measured_at
        moment = checked_time(given, sensor.plant) if given and sensor else None
        if moment not in self.uploads:
            self.uploads[moment] = ingest.new_upload(self.name, moment, self.order.by)
        return self.uploads[moment]


def _apply(order: Order, record: Record, line: BatchLine) -> None:
    imported = _IMPORTS[Kind(line.kind)](order, record, line)
    line.outcome = Outcome.ACCEPTED if imported.changed else Outcome.REPEATED
    line.message = printable(imported.message)
    if not imported.changed:
        _share_earlier_copy(line, order.by)
    line.save()


def _share_earlier_copy(line: BatchLine, by: Who) -> None:
    """Point a repeat at the upload that it repeats, so that its file is not kept twice."""
    sender = ingest.new_upload("", None, by)
    same = BatchLine.objects.filter(digest=line.digest, kind=line.kind, outcome=Outcome.ACCEPTED)
    earlier = same.filter(upload__isnull=False, upload__user=sender.user, upload__token=sender.token).last()
    if earlier and earlier.originals().exists():
        line.originals().delete()
        line.upload_id, line.record = earlier.upload_id, earlier.record


def _defer(order: Order, line: BatchLine) -> None:
    said = {
        "sensor": order.sensor and order.sensor.pk,
        "options": dict(order.options),
        "simulated": order.simulated,
    }
    page = {"name": line.name, "back": reverse("upload_batch", args=[line.batch_id])}
    queueing.start_once(JobKind.TABLE_IMPORT, line.pk, line.batch.user, said | page)


def import_later(job: Job, user: User, progress: Callable[[float, str], None]) -> BatchLine:
    """Import a table that was left to a job, with the access that its sender has now."""
    line, said = BatchLine.objects.filter(pk=job.key).first(), job.options
    sensor = Sensor.objects.visible_to(user, Role.TECHNICIAN).filter(pk=said["sensor"]).first()
    if line is None or not line.originals().exists() or (said["sensor"] and sensor is None):
        raise ReadError("The file or its sensor is no longer there. Send it again.")
    progress(0, "Reading the table")
    order = Order(user, sensor, options=said["options"], simulated=said["simulated"], progress=progress)
    with audit.trail(user):
        try:
            _apply(order, stored_record(line), line)
        except (ReadError, ValidationError) as error:
            line.message = printable(reason(error))
            line.save()
            raise ReadError(line.message) from error
        if line.outcome == Outcome.ACCEPTED and line.upload_id:
            audit.record_later(line, partial(ingest.audit_entries, line.upload_id))
    return line


def note_cancelled(job: Job) -> None:
    """Let the sender take back the rows that a cancelled import had stored."""
    message = "You cancelled this import part of the way. Send the file again to finish it, or take it back."
    BatchLine.objects.filter(pk=job.key).update(outcome=Outcome.ACCEPTED, message=message)


def stored_record(of: BatchLine | Measurement) -> Record:
    files = tuple(original.load() for original in of.originals())
    return Record(of.name, files, ingest.MANIFEST.validate_python(of.manifest))


def refuse_too_large(batch: Batch, names: Sequence[str]) -> list[BatchLine]:
    """Add lines for the files that a browser held back."""
    message = f"The file is over the limit of {limits.FILE_BYTES // limits.MB} MB. Export less, or split it."
    refused = {"batch": batch, "kind": Kind.ARCHIVE, "outcome": Outcome.REJECTED, "message": message}
    return BatchLine.objects.bulk_create(BatchLine(name=fit_name(name), **refused) for name in names)
