"""The one way in for files, from pages, the API and feeds. They are stored here, and read by a worker."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import chain, islice

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from pydantic import TypeAdapter

from classifier.readers import Conditions, File, ManifestEntry, ReadOptions, Record, unpack
from classifier.text import printable
from dashboard import jobs
from dashboard.models import (
    CONDITIONS,
    Measurement,
    OriginalFile,
    Plant,
    Priority,
    Sensor,
    Status,
    Token,
    Upload,
    Who,
)
from dashboard.read_options import options_for

EARLIEST = datetime(1950, 1, 1, tzinfo=UTC)
CLOCK_SLACK = timedelta(days=1)
NAME_LENGTH = 255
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
    """The records, and whether there is only one. A file that cannot be opened is kept with its error."""
    sent = {file.name: (file,) for file in files}
    unpacked = unpack(files, options, elsewhere)
    records = (replace(each, files=each.files or sent.get(each.name, ())) for each in unpacked)
    first_two = list(islice(records, 2))  # The rest of a large ZIP is unpacked a record at a time.
    if not first_two:
        raise ValidationError("The upload holds no measurement file. Check what the ZIP contains.")
    return chain(first_two, records), len(first_two) == 1


def checked_time(moment: datetime, plant: Plant) -> datetime:
    """A reading from the future would pass for the latest until that day came."""
    moment = plant.localise(moment)
    if not EARLIEST <= moment <= timezone.now() + CLOCK_SLACK:
        side = "in the future" if moment > EARLIEST else "too long ago"
        raise ValidationError(f"{moment.date()} is {side}. Check the date, and the instrument's clock.")
    return moment


def checked_conditions(conditions: Conditions) -> dict[str, object]:
    values = dict(vars(conditions))
    for name in CONDITIONS:
        if values[name] is not None and name != "online":
            field = Measurement._meta.get_field(name)
            low, high = (validator.limit_value for validator in field.validators)  # type: ignore[union-attr]
            if not low <= values[name] <= high:
                label = field.verbose_name  # type: ignore[union-attr]
                raise ValidationError(f"The {label} cannot be {values[name]:g}. Give {low} to {high}.")
    return values


def checked_options(options: ReadOptions) -> dict[str, float | str]:
    values = options.to_dict()
    for name, value in values.items():
        if str(value) != fit_name(str(value)):
            raise ValidationError(
                f"The option {name} is too long, or has a control character. Type it again."
            )
    return values


def fit_name(name: str) -> str:
    """A long name keeps its end, which has the extension."""
    return printable(name[-NAME_LENGTH:])


def lock(sensor_id: int) -> None:
    """Until the transaction ends. It makes the same reading, sent twice at once, one measurement."""
    Sensor.objects.filter(pk=sensor_id).select_for_update(no_key=True).values_list("pk").get()


def new_upload(name: str, measured_at: datetime | None, by: Who | None) -> Upload:
    """It is saved with its first file."""
    token, user = by if isinstance(by, Token) else None, by if isinstance(by, User) else None
    return Upload(name=fit_name(name), measured_at=measured_at, token=token, user=user)


def originals_of(record: Record, number: int) -> list[OriginalFile]:
    """Compressed, but not saved: that is slow, and needs no transaction."""
    return [OriginalFile.from_file(replace(file, name=fit_name(file.name)), number) for file in record.files]


def keep(originals: Sequence[OriginalFile], upload: Upload) -> None:
    if upload.pk is None:
        upload.save()
    for original in originals:
        original.upload = upload
        original.save()


def store_record(record: Record, upload: Upload, new: Measurement, alone: bool) -> Receipt:
    """Store and queue `new`. The upload's time overrides the record's own only if it came `alone`."""
    for name, value in jobs.queued(Priority.FRESH if alone else Priority.BULK).items():
        setattr(new, name, value)
    new.name, new.measured_at = fit_name(record.name), upload.measured_at if alone else None
    new.manifest = MANIFEST.dump_python(record.manifest, mode="json")
    new.digest = digest_of(record)
    new.delivery = _delivery(new)
    if record.error:
        new.status, new.error, new.due_at = Status.REJECTED, printable(str(record.error)), None
    originals = originals_of(record, new.record)
    with transaction.atomic(savepoint=False):
        lock(new.sensor_id)
        if earlier := _earlier(new, upload.measured_at):
            return Receipt(earlier, repeated=True)
        keep(originals, upload)
        new.upload = upload
        new.save()
    return Receipt(new, repeated=False)


def digest_of(record: Record) -> str:
    """Of the contents alone: a file that was renamed, or parts in another order, are still a repeat."""
    contents = [file.data for file in record.files]
    contents += [repr((record.name, record.error)).encode()] if record.error else []
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(data).digest() for data in contents))).hexdigest()


def _delivery(new: Measurement) -> str:
    # Where the time may come from the name, two quiet readings with equal bytes are still two.
    name = "" if new.measured_at else File(new.name, b"").path.name
    said = [new.sensor_id, new.digest, new.measured_at and new.measured_at.timestamp(), name, new.manifest]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()


def _earlier(new: Measurement, given_time: datetime | None) -> Measurement | None:
    same = Q(delivery=new.delivery)
    if given_time and not new.manifest:
        same |= Q(sensor=new.sensor_id, measured_at=given_time, digest=new.digest)
    alike = Measurement.objects.filter(same)
    # Nearly every record is new, and Django builds the query for whole rows more slowly.
    for earlier in alike.order_by("pk") if alike.exists() else ():
        # A rejected file that comes again with other options deserves another try.
        retry = earlier.status == Status.REJECTED and earlier.read_options != new.read_options
        if retry or _turns_on_other_time(earlier, new, given_time):
            continue
        if earlier.sensor_id == new.sensor_id or earlier.sensor.plant == new.sensor.plant:
            return earlier
    return None


def _turns_on_other_time(earlier: Measurement, new: Measurement, given_time: datetime | None) -> bool:
    """A batch's time serves only files that state none, so it tells no others apart."""
    given_before = earlier.upload and earlier.upload.measured_at
    if new.measured_at or given_time in (None, given_before, earlier.measured_at):
        return False
    return earlier.measured_at in (None, given_before)
