"""Hold what a sender says of the files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from classifier.readers import Conditions, ReadOptions
from dashboard.fleet.models import Sensor
from dashboard.site.models import Token, Who
from dashboard.uploads.read_options import options_for
from dashboard.uploads.validation import checked_conditions, checked_options, checked_time

_FLAGS = ("force_sensor", "afresh", "remember", "keep_attachments", "simulated", "one_record", "alone")


@dataclass(frozen=True)
class Sending:
    by: Who | None  # None is StatorWatch itself, which reaches only the plant of `sensor`.
    sensor: Sensor | None = None  # For files that name none. The caller has checked access.
    measured_at: datetime | None = None
    conditions: Conditions = field(default_factory=Conditions)
    options: Mapping[str, Any] = field(default_factory=dict)  # Over those that the sensor remembers.
    force_sensor: bool = False  # `sensor` outranks what a file's name, folders and titles say.
    afresh: bool = False  # Leave out the options that the sensor remembers.
    remember: bool = False
    keep_attachments: bool = False
    simulated: bool = False
    one_record: bool = False  # The files are the parts of one pattern, whatever their names.
    alone: bool = False  # There is only one record, so `measured_at` overrides its own time.
    sent_by_token: int | None = None  # Where `by` is now the person who settles it.

    @property
    def feed(self) -> int | None:
        return self.by.pk if isinstance(self.by, Token) else self.sent_by_token

    def check(self) -> None:
        """Raise `ValidationError` or `ReadError` for a time, a condition or an option that cannot be."""
        checked_conditions(self.conditions)
        checked_options(self.options_at(self.sensor))
        if self.sensor and self.measured_at:
            checked_time(self.measured_at, self.sensor.plant)

    def options_at(self, sensor: Sensor | None) -> ReadOptions:
        return options_for(None if self.afresh else sensor, self.options)

    def to_json(self) -> dict[str, Any]:
        said = {
            "sensor": self.sensor and self.sensor.pk,
            "measured_at": self.measured_at and self.measured_at.isoformat(),
            "conditions": {name: value for name, value in vars(self.conditions).items() if value is not None},
            "options": dict(self.options),
            "token": self.feed,
            **{name: getattr(self, name) for name in _FLAGS},
        }
        return {name: value for name, value in said.items() if value}

    @classmethod
    def from_json(cls, said: Mapping[str, Any], by: Who | None, sensor: Sensor | None) -> Self:
        moment = datetime.fromisoformat(said["measured_at"]) if "measured_at" in said else None
        conditions, flags = Conditions(**said.get("conditions", {})), {name: name in said for name in _FLAGS}
        return cls(
            by, sensor, moment, conditions, said.get("options", {}), **flags, sent_by_token=said.get("token")
        )
