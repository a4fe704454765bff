"""Keep what a sensor remembers of how its files are read."""

from collections.abc import Mapping
from typing import Any

from classifier.readers import ReadOptions
from dashboard.fleet.models import Sensor

# A duration would override every later file's own, and a channel would leave out its other channels.
NEVER_REMEMBERED = ("duration_s", "channel")


def options_for(sensor: Sensor | None, given: Mapping[str, Any] | None = None) -> ReadOptions:
    """Return what is given for this file, over what the sensor remembers. Raises `ReadError`."""
    return ReadOptions.from_dict(_lasting(sensor.read_options if sensor else {}) | dict(given or {}))


def with_line_frequency(options: ReadOptions, sensor: Sensor | None) -> ReadOptions:
    return ReadOptions.from_dict({"line_hz": sensor and sensor.plant.line_hz} | options.to_dict())


def remember(sensor: Sensor, options: ReadOptions) -> None:
    if (lasting := _lasting(options.to_dict())) != sensor.read_options:
        sensor.read_options = lasting
        sensor.save(update_fields=["read_options"])


def _lasting(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in NEVER_REMEMBERED}
