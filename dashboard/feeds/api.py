"""Receive files through the API. A client that sends one becomes a feed."""

import posixpath
from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated, Any

from django.db import transaction
from ninja import Field, Form, Router, Schema, UploadedFile
from ninja import File as Files
from ninja import Status as Reply
from ninja.errors import HttpError
from pydantic import BeforeValidator, create_model

from classifier.readers import OPTIONS, Conditions, File
from dashboard.feeds.models import Feed
from dashboard.fleet.models import Sensor
from dashboard.measurements.api.measurements import Accepted
from dashboard.measurements.api.measurements import router as measurement_routes
from dashboard.measurements.models import CONDITIONS, Measurement
from dashboard.site import audit
from dashboard.site.api import Id, Moment, Request, found
from dashboard.site.models import AuditEntry, Role, plant_ids
from dashboard.uploads.delivery import deliver
from dashboard.uploads.ingest import Receipt, ingest
from dashboard.uploads.models import BatchLine, Outcome
from dashboard.uploads.order import Order

router = Router(tags=["uploads"])

READ_ONLY = "This token is read-only. Create one that may upload."
SMALL_BYTES = 1_000_000  # To compress more inside a transaction would hold up SQLite's other writers.


_EMPTY_IS_UNKNOWN = BeforeValidator(lambda value: None if value == "" else value)


class _Target(Schema):
    sensor: Id
    measured_at: Moment = None


_OPTIONAL: dict[str, Any] = {
    **{name: (Annotated[kind, _EMPTY_IS_UNKNOWN], None) for name, kind in Conditions.__annotations__.items()},
    **{option.name: (str | None, None) for option in OPTIONS},
}
Sent: Any = create_model("Sent", __base__=_Target, **_OPTIONAL)


class _AnyTarget(Schema):
    sensor: Annotated[Id | None, _EMPTY_IS_UNKNOWN] = None
    measured_at: Moment = None
    keep_attachments: bool = False
    folder: str = Field("", max_length=4096)  # A file's name arrives without its folders.


SentBatch: Any = create_model("SentBatch", __base__=_AnyTarget, **_OPTIONAL)


def receive_record(request: Request, sent: Any, uploaded: list[UploadedFile]) -> Receipt:
    sensor, files = target(request, sent.sensor), files_of(uploaded)
    order = order_of(request, sent, sensor)
    how: dict[str, Any] = {"conditions": order.conditions, "options": order.options_at(sensor)}
    # The record, its audit entry and its count then wait for the disk once, and not three times.
    is_small = sum(len(file.data) for file in files) <= SMALL_BYTES
    with transaction.atomic() if is_small else nullcontext():
        [receipt] = ingest(sensor, files, order.measured_at, by=order.by, one_record=True, **how)
        if not receipt.repeated and (upload := receipt.measurement.upload):
            audit.record(order.by, AuditEntry.Kind.UPLOAD, upload.audit_summary, sensor.plant, about=upload)
        Feed.objects.count_for(request.auth, receipt.repeated)  # Last, since all its requests share this row.
    return receipt


def target(request: Request, sensor_id: int) -> Sensor:
    sensors = Sensor.objects.with_plant()
    try:
        return sensors.visible_to(request.auth, Role.TECHNICIAN).get(pk=sensor_id)
    except Sensor.DoesNotExist:
        found(sensors.visible_to(request.auth), sensor_id)
        raise HttpError(403, READ_ONLY) from None


def order_of(request: Request, sent: Any, sensor: Sensor | None) -> Order:
    options = {option.name: value for option in OPTIONS if (value := getattr(sent, option.name))}
    conditions = Conditions(**{name: getattr(sent, name) for name in CONDITIONS})
    return Order(request.auth, sensor, sent.measured_at, conditions, options)


def files_of(uploaded: list[UploadedFile], folder: str = "") -> list[File]:
    return [File(posixpath.join(folder, each.name or "unnamed"), each.read()) for each in uploaded]


# Routes that share a path must share a router.
@measurement_routes.post("/measurements", response={200: Accepted, 202: Accepted})
def add_measurement(
    request: Request, sent: Form[Sent], file: Files[list[UploadedFile]]
) -> Reply[Measurement]:
    """Store one record, in one file or in parts. A repeat gives 200 and the same id."""
    receipt = receive_record(request, sent, file)
    return Reply(200 if receipt.repeated else 202, receipt.measurement)


class RecordOut(Schema):
    id: int
    file: str
    status: str
    repeated: bool
    error: str | None


class OtherOut(Schema):
    file: str
    kind: str
    outcome: Outcome
    message: str


class UploadOut(Schema):
    id: int | None
    measurements: list[RecordOut]
    others: list[OtherOut]


@router.post("/uploads", response={200: UploadOut, 202: UploadOut})
def add_upload(request: Request, sent: Form[SentBatch], file: Files[list[UploadedFile]]) -> Reply[dict]:
    """Store a ZIP, a table or several files. If nothing is new, the answer is 200."""
    if sent.sensor is None and plant_ids(request.auth, Role.TECHNICIAN) == []:
        raise HttpError(403, READ_ONLY)
    order = order_of(request, sent, None if sent.sensor is None else target(request, sent.sensor))
    lines = deliver(replace(order, keep_attachments=sent.keep_attachments), files_of(file, sent.folder))
    if all(line.outcome == Outcome.REJECTED for line in lines):
        raise HttpError(422, " ".join(f"{line.name}: {line.message}" for line in lines[:5]))
    new = [line for line in lines if line.outcome == Outcome.ACCEPTED]
    Feed.objects.count_for(request.auth, repeated=not new)
    answer = {
        "id": (new or [line for line in lines if line.outcome == Outcome.REPEATED])[0].upload_id,
        "measurements": [_record(line, line.measurement) for line in lines if line.measurement],
        "others": [vars(line) | {"file": line.name} for line in lines if not line.measurement],
    }
    return Reply(202 if new else 200, answer)


def _record(line: BatchLine, row: Measurement) -> dict[str, Any]:
    repeated = line.outcome == Outcome.REPEATED
    return {
        "id": row.pk,
        "file": row.name,
        "status": row.status,
        "error": row.error or None,
        "repeated": repeated,
    }
