"""Choose and fit the level curves that one chart overlays: a generator's phases, or its sister units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from dashboard.fleet.models import Generator, Sensor
from dashboard.health.assessing import setting_of
from dashboard.health.points import points_of, this_winding
from dashboard.health.trends import as_frame
from dashboard.measurements.models import OperatingPoint
from dashboard.measurements.values import Values

RECENT_VALUES = 3  # A unit is shown by the sensor whose last so many values are highest.


@dataclass(frozen=True)
class Level:
    """The level curve of all PD of one sensor at one operating point."""

    name: str
    sensor: Sensor
    curve: pl.DataFrame  # As `trends.as_frame`. Empty where there is no PD.
    is_quiet: bool  # Now.

    @property
    def unit(self) -> str:
        return self.curve["unit"][-1] if len(self.curve) else ""

    @property
    def now(self) -> float | None:
        return None if self.is_quiet or self.curve.is_empty() else self.curve["level"][-1]

    @property
    def last(self) -> datetime | None:
        return None if self.now is None else self.curve["time"][-1]


def points_in(frames: Sequence[pl.DataFrame]) -> list[str]:
    """Return the on-line operating points that have values, the usual one first."""
    taken = {point for frame in frames for point in frame.filter("sound")["point"].unique()}
    return [point for point in OperatingPoint.values if point in taken]


def of_phases(sensors: Sequence[Sensor], frames: Mapping[int, pl.DataFrame], point: str) -> list[Level]:
    levels = (_level(str(each), each, frames[each.pk], point) for each in sensors if each.pk in frames)
    return [each for each in levels if each]


def of_sisters(
    generator: Generator, sensors: Sequence[Sensor], frames: Mapping[int, pl.DataFrame], point: str
) -> list[Level]:
    """Return each unit's highest winding sensor, that of `generator` first."""
    by_unit: dict[Generator, list[Sensor]] = {generator: []}
    for sensor in sensors:
        if sensor.pk in frames and sensor.role == Sensor.Role.WINDING:
            by_unit.setdefault(sensor.generator, []).append(sensor)
    highest = [max(own, key=lambda each: _recent(frames[each.pk], point)) for own in by_unit.values() if own]
    levels = (_level(f"{each.generator} ({each})", each, frames[each.pk], point) for each in highest)
    return [each for each in levels if each]


def _recent(frame: pl.DataFrame, point: str) -> tuple[bool, float]:
    last = frame.filter("sound", point=point).tail(RECENT_VALUES)
    qm = last.select(pl.max_horizontal("qm_positive", "qm_negative").median()).item()
    return bool(len(last)), float("-inf") if qm is None else qm


def _level(name: str, sensor: Sensor, frame: pl.DataFrame, point: str) -> Level | None:
    """Fit all the points as the grade does, since a rise at one can confirm a jump at another."""
    setting = setting_of(sensor)
    fitted = points_of(this_winding(Values.from_frame(frame), setting), setting)
    curve = next((each.whole for each in fitted if each.values.point[0] == point), None)
    return Level(name, sensor, as_frame(curve), curve.is_quiet) if curve else None
