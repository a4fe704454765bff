"""Hold what the sender says of the files, and what each kind of import answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.template.defaultfilters import pluralize

from classifier.readers import Asset, Conditions, PastMeasurement, ReadError, ReadOptions, Record, SensorHint
from dashboard.fleet.models import Sensor
from dashboard.site.models import Role, Who
from dashboard.uploads.read_options import options_for
from dashboard.uploads.sensor_matching import path_hint

MOST_NAMED = 3


@dataclass(frozen=True)
class Order:
    by: Who
    sensor: Sensor | None = None  # Without one, each file must name its own. The caller has checked access.
    measured_at: datetime | None = None
    conditions: Conditions = field(default_factory=Conditions)
    options: Mapping[str, Any] = field(default_factory=dict)  # Over those that the sensor remembers.
    afresh: bool = False  # Leave out those that the sensor remembers.
    remember: bool = False
    keep_attachments: bool = False
    simulated: bool = False
    alone: bool = False  # It is about one record, so its time overrides the record's own.
    may_defer: bool = False  # The sender has a page on which to follow the import of a large table.
    progress: Callable[[float, str], None] | None = None  # Of that import.
    # Copies made with `replace` share this, so that a run of orders reads a large fleet once.
    loaded: dict[Who, list[Sensor]] = field(default_factory=dict, repr=False, compare=False)

    @property
    def sensors(self) -> list[Sensor]:
        """Those that the sender may file under."""
        if self.by not in self.loaded:
            self.loaded[self.by] = list(Sensor.objects.visible_to(self.by, Role.TECHNICIAN).with_plant())
        return self.loaded[self.by]

    def forget_sensors(self) -> None:
        """Drop the loaded sensors. A table of assets may have added some."""
        self.loaded.clear()

    def options_at(self, sensor: Sensor | None) -> ReadOptions:
        return options_for(None if self.afresh else sensor, self.options)

    @property
    def table_options(self) -> ReadOptions:
        """A table comes from other software than the sensor's files, so nothing remembered applies."""
        return self.options_at(None)

    def hint(self, record: Record) -> SensorHint:
        """Return where a record says that it is from, by its manifest, content, name and folders."""
        hint = record.sensor_hint(self.options_at(None))
        # A sensor that the manifest names is complete, and a guess from the path could only contradict it.
        if record.manifest and record.manifest[0].sensor_hint.sensor:
            return hint
        return hint | path_hint(record.name, self.sensors)


@dataclass(frozen=True)
class Imported:
    changed: bool  # False if all of it was here already.
    message: str


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def left_to_infer(rows: Sequence[PastMeasurement | Asset]) -> list[str]:
    """Return a sentence on the cells that were not understood, if there are any."""
    firsts = {cell: row.row for row in reversed(rows) for cell in row.unclear}
    named = [f"{cell} (row {firsts[cell]})" for cell in sorted(firsts, key=firsts.__getitem__)[:MOST_NAMED]]
    listed = ", ".join(named) + ", …" * (len(firsts) > MOST_NAMED)
    count = counted(sum(bool(row.unclear) for row in rows), "row")
    return [f"Not understood in {count}, and left to be inferred: {listed}."] if firsts else []


@contextmanager
def in_row(row: int) -> Iterator[None]:
    """Say which row of the table an error is about."""
    try:
        yield
    except (ReadError, ValidationError) as error:
        raise ReadError(f"Row {row}: {reason(error)} Nothing of this table was imported.") from error


def reason(error: ReadError | ValidationError) -> str:
    if isinstance(error, ReadError):
        return str(error)
    if hasattr(error, "error_dict"):
        name, messages = next(iter(error.message_dict.items()))
        return f"{name.strip('_').replace('_', ' ').capitalize()}: {messages[0]}"
    return error.messages[0]
