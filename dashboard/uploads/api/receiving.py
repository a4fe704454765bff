"""What the two routes that take files share."""

import posixpath
from contextlib import nullcontext
from datetime import datetime
from typing import Annotated, Any

from django.db import transaction
from django.utils.dateparse import parse_datetime
from ninja import Field, Schema, UploadedFile
from ninja.errors import HttpError
from pydantic import BeforeValidator, create_model

from classifier.readers import OPTIONS, Conditions, File
from dashboard.feeds.models import Feed
from dashboard.fleet.models import Sensor
from dashboard.measurements.models import CONDITIONS
from dashboard.site import audit
from dashboard.site.api import Id, Request, found
from dashboard.site.models import Role
from dashboard.uploads.ingest import Receipt, ingest
from dashboard.uploads.order import Order

READ_ONLY = "This token is read-only. Create one that may upload."
SMALL_BYTES = 1_000_000  # To compress more inside a transaction would hold up SQLite's other writers.


def _iso_8601(text: Any) -> datetime | None:
    """Pydantic alone would take 20260304 for a count of seconds since 1970."""
    if not text:
        return None
    if moment := parse_datetime(str(text)):
        return moment
    raise ValueError("give the time in ISO 8601, such as 2026-03-04T12:00:00+01:00")


Moment = Annotated[datetime | None, BeforeValidator(_iso_8601)]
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
            audit.record_upload(order.by, upload, sensor.plant)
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
