"""Store an MQTT message. The feeds page uses this too, to try a refused one again."""

import json
import re
from base64 import b64decode
from dataclasses import fields
from datetime import datetime
from typing import Annotated, Any, Literal

import pydantic
from django.core.exceptions import ValidationError

from classifier.readers import OPTIONS, Conditions, File, ReadError
from classifier.text import printable
from dashboard.feeds import refusals
from dashboard.feeds.models import Feed
from dashboard.fleet.models import Sensor
from dashboard.measurements.models import CONDITIONS
from dashboard.site import audit
from dashboard.site.api import Moment
from dashboard.site.models import AuditEntry, Role
from dashboard.uploads.delivery import deliver, told
from dashboard.uploads.models import QUEUED, Outcome
from dashboard.uploads.sending import Sending
from dashboard.uploads.summaries import Summary, store_summary

ROOT = "statorwatch"
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_TOPIC = re.compile(rf"{ROOT}/([-\w]+)/(\d{{1,18}})", re.ASCII)


class RefusedError(Exception):
    """Sending it again would not help. The text gives the cause and the cure."""


class _Message(pydantic.BaseModel, extra="forbid"):
    """A misspelt field is refused, since it would otherwise be dropped unnoticed."""

    version: Annotated[Literal["1"], pydantic.BeforeValidator(str)] = "1"
    measured_at: Moment = None
    simulated: bool = False


_CONDITIONS: dict[str, Any] = {name: (kind, None) for name, kind in Conditions.__annotations__.items()}
_OPTIONS: dict[str, Any] = {option.name: (str | float | None, None) for option in OPTIONS}
_FIGURES: dict[str, Any] = {
    each.name: (each.type, ... if each.name == "unit" else None) for each in fields(Summary)
}
_AboutFile = pydantic.create_model(
    "AboutFile",
    __base__=_Message,
    name=(str, "message"),
    force_sensor=(bool, False),
    **_CONDITIONS,
    **_OPTIONS,
)
_Measurement = pydantic.create_model("Measurement", __base__=_Message, **_CONDITIONS, **_FIGURES)


def topic_of(sensor: Sensor) -> str:
    return f"{ROOT}/{sensor.plant.slug}/{sensor.pk}"


def store(feed: Feed, topic: str, payload: bytes, properties: dict[str, str]) -> bool:
    """Store a message, and return whether any of it was new.

    After a `RefusedError`, it can be tried again.
    """
    sensor = _sensor(feed, topic)
    try:
        with audit.trail(feed.token):
            if not _JSON_START.match(payload):
                return _store_file(feed, sensor, payload, properties)
            said = properties | _json(payload)
            if "file" in said:
                return _store_file(feed, sensor, _base64(said.pop("file")), said)
            return _store_summary(feed, sensor, said)
    except pydantic.ValidationError as error:
        raise RefusedError(printable(refusals.of_fields(error.errors()))) from error
    except ValidationError as error:
        raise RefusedError(" ".join(error.messages)) from error
    except ReadError as error:
        raise RefusedError(printable(str(error))) from error


def _sensor(feed: Feed, topic: str) -> Sensor:
    sensors = Sensor.objects.visible_to(feed.token, Role.TECHNICIAN).with_plant()
    match = _TOPIC.fullmatch(topic)
    if match and (sensor := sensors.filter(generator__plant__slug=match[1], pk=match[2]).first()):
        return sensor
    raise RefusedError("No sensor of this feed has that topic. Use one of those on the feeds page.")


def _json(payload: bytes) -> dict[str, Any]:
    try:
        return json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"The message is not valid JSON: {error}.") from error


def _base64(text: Any) -> bytes:
    try:
        return b64decode("".join(text.split()), validate=True)
    except (ValueError, AttributeError) as error:
        raise RefusedError("file: give the file's bytes in Base64.") from error


def _store_file(feed: Feed, sensor: Sensor, data: bytes, said: dict[str, Any]) -> bool:
    about = _AboutFile.model_validate(said).model_dump()
    files, at, simulated = [File(about["name"], data)], about["measured_at"], about["simulated"]
    conditions = Conditions(**{name: about[name] for name in CONDITIONS})
    overrides = {name: about[name] for name in _OPTIONS if about[name] is not None}
    said_of = {"force_sensor": about["force_sensor"], "simulated": simulated}
    lines = deliver(Sending(feed.token, sensor, at, conditions, overrides, **said_of), files)
    if rejected := [line for line in lines if line.outcome == Outcome.REJECTED]:
        raise RefusedError(" ".join(map(told, rejected[:5])))
    for line in lines:  # Its file is kept with its import, so the message need not be.
        if line.outcome == Outcome.HELD and line.code != QUEUED:
            feed.refuse(topic_of(sensor), told(line))
    return not all(line.repeated for line in lines)


def _store_summary(feed: Feed, sensor: Sensor, said: dict[str, Any]) -> bool:
    measurement = _Measurement.model_validate(said).model_dump()
    if not isinstance(measurement["measured_at"], datetime):
        raise RefusedError("measured_at: a summary measurement needs its time, in ISO 8601.")
    is_new = store_summary(
        sensor,
        Summary(**{name: measurement[name] for name in _FIGURES}),
        measurement["measured_at"],
        conditions=Conditions(**{name: measurement[name] for name in CONDITIONS}),
        simulated=measurement["simulated"],
    )
    if is_new:
        summary = f"Sent a summary measurement for sensor {sensor.pk} ({sensor.generator}, {sensor})"
        audit.record(feed.token, AuditEntry.Kind.UPLOAD, summary, sensor.plant)
    return is_new
