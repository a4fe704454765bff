"""Show how a record would be read, for a person to check before or after it is stored."""

from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from classifier import readers
from classifier.readers import AmbiguousError, Kind, Option, ReadError, Record, Recording, SensorHint, limits
from dashboard.fleet.models import Sensor
from dashboard.measurements.charts.patterns import as_measured
from dashboard.site.charts import INK, Json
from dashboard.uploads.order import Order, counted
from dashboard.uploads.read_options import with_line_frequency
from dashboard.uploads.sensor_matching import one_sensor

MOST_BYTES = 50 * limits.MB  # A preview is made in the web process, which must stay small and quick.
TOO_LARGE = f"A record of over {MOST_BYTES // limits.MB} MB has no preview. It is read once it is uploaded."
_OPTIONS = {option.name: option for option in readers.OPTIONS}
_TABLES: dict[Kind, tuple[Callable[..., Sized], str]] = {
    Kind.PAST_MEASUREMENTS: (readers.read_past_measurements, "past measurement"),
    Kind.ASSETS: (readers.read_assets, "row"),
    Kind.CONDITIONS: (readers.read_conditions, "row"),
}


@dataclass(frozen=True)
class Preview:
    name: str
    kind: Kind = Kind.MEASUREMENT
    recordings: tuple[Recording, ...] = ()
    sensor: Sensor | None = None  # The chosen one, or else the one that the file names.
    named_sensor: Sensor | None = None
    remark: str = ""
    error: str = ""
    doubts: tuple[str, ...] = ()
    offset_deg: float = 0

    @property
    def recording(self) -> Recording:
        return self.recordings[0]

    @property
    def questions(self) -> list[Option]:
        return [_OPTIONS[name] for name in dict.fromkeys(self.doubts)]

    @property
    def is_bipolar(self) -> bool:
        pattern = self.recording.pattern
        low, high = pattern.amplitude_range
        return not pattern.in_decibels and low < -pattern.level_step and high > 0

    @property
    def measured_at(self) -> datetime | None:
        """In the plant's time, as the form has it."""
        moment = self.recording.measured_at if self.recordings else None
        if moment and moment.tzinfo:
            with suppress(OverflowError):
                return moment.astimezone(self.sensor.plant.zone).replace(tzinfo=None) if self.sensor else None
        return moment

    @property
    def remembered(self) -> list[tuple[str, float | str]]:
        options = self.sensor.read_options if self.sensor else {}
        return [(_OPTIONS[name].label.lower(), value) for name, value in options.items() if name in _OPTIONS]

    @property
    def figure(self) -> Json:
        drawn = as_measured(self.recording.pattern, self.offset_deg)
        if self.is_bipolar:
            zero = {"type": "line", "x0": 0, "x1": 360, "y0": 0, "y1": 0}
            drawn["layout"]["shapes"].append(zero | {"line": {"color": INK, "width": 1.5, "dash": "dash"}})
        return drawn


def preview(record: Record, order: Order, offset_deg: float | None = None, channel: str = "") -> Preview:
    if sum(len(file.data) for file in record.files) > MOST_BYTES:
        return Preview(record.name, remark=TOO_LARGE)
    shown = Preview(record.name, record.kind, sensor=order.sensor)
    try:
        if record.kind in _TABLES:
            read, noun = _TABLES[record.kind]
            rows = counted(len(read(record.files[0], order.table_options)), noun)
            return replace(shown, remark=f"A table of {record.kind}: {rows}. It needs no time.")
        named = _named_sensor(record, order)
        sensor = order.sensor or named
        shown = replace(shown, sensor=sensor, named_sensor=named)
        found = record.read(with_line_frequency(order.options_at(sensor), sensor))
    except ReadError as error:
        return replace(
            shown, error=str(error), doubts=(error.option,) if isinstance(error, AmbiguousError) else ()
        )
    found = [each for each in found if each.channel == channel] or found
    offset_deg = (sensor.phase_offset_deg if sensor else 0) if offset_deg is None else offset_deg
    return replace(shown, recordings=tuple(found), doubts=found[0].doubts, offset_deg=offset_deg)


def _named_sensor(record: Record, order: Order) -> Sensor | None:
    hint = order.hint(record)
    with suppress(ReadError):
        return one_sensor(hint, order.sensors, order.sensor if hint != SensorHint() else None)
    return None
