"""What the two routes that take files share."""

from datetime import datetime
from typing import Annotated, Any

from django.utils.dateparse import parse_datetime
from ninja import Schema, UploadedFile
from ninja.errors import HttpError
from pydantic import BeforeValidator, create_model

from classifier.readers import OPTIONS, Conditions, File, ReadOptions
from dashboard.api.access import Id, Request, found
from dashboard.ingest import Receipt, ingest
from dashboard.models import CONDITIONS, Role, Sensor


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


def receive(request: Request, sent: Any, uploaded: list[UploadedFile], one_record: bool) -> list[Receipt]:
    sensors = Sensor.objects.with_plant()
    sensor = sensors.visible_to(request.auth, Role.TECHNICIAN).filter(pk=sent.sensor).first()
    if sensor is None:
        found(sensors.visible_to(request.auth), sent.sensor)
        raise HttpError(403, "This token is read-only. Create one that may upload.")
    overrides = {option.name: value for option in OPTIONS if (value := getattr(sent, option.name))}
    return ingest(
        sensor,
        [File(each.name or "unnamed", each.read()) for each in uploaded],
        sent.measured_at,
        conditions=Conditions(**{name: getattr(sent, name) for name in CONDITIONS}),
        options=ReadOptions.from_dict(sensor.read_options | overrides),
        by=request.auth,
        one_record=one_record,
    )
