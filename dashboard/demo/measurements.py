"""Simulate one monthly measurement of a demo sensor, as the file that an instrument would send."""

import math
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import numpy as np
from django.utils.text import slugify
from numpy.random import Generator, default_rng

from classifier.pattern import Pattern
from classifier.readers import Conditions, File, native
from classifier.simulate.instrument import Instrument
from classifier.simulate.pulses import Pulses
from dashboard.demo import stories
from dashboard.demo.fleet import CHANNELS, MONTH, Unit
from dashboard.fleet.models import Sensor

CYCLES = 700
RANGES_MV = (50, 100, 200, 400, 800)


@dataclass(frozen=True)
class Measurement:
    sensor: Sensor
    file: File
    measured_at: datetime
    conditions: Conditions


def simulate_measurement(sensor: Sensor, channel: int, months_ago: int, today: date) -> Measurement:
    """Simulate one month's file.

    `channel` is the sensor's index in CHANNELS. The same arguments give the same measurement.
    """
    unit, phase = CHANNELS[channel]
    plant = sensor.plant
    # A unit's three phases are read in one visit, under the same conditions.
    visit = default_rng([channel // 3, months_ago])
    day = today - months_ago * MONTH - timedelta(days=int(visit.integers(2, 7)))
    minutes = timedelta(minutes=int(visit.integers(0, 360)) + 4 * (channel % 3))
    measured_at = datetime.combine(day, time(9), plant.zone) + minutes
    load = visit.uniform(0.78, 0.9)
    moment = stories.Moment(default_rng([channel, months_ago, 1]), months_ago, load)
    own = unit.phases[phase](moment) if phase in unit.phases else []
    pattern = _record(Pulses.join([*stories.quiet(moment), *own]), plant.line_hz or 60)
    file = File(f"simulated-{slugify(unit.name)}-{phase}-{day}.npz", native.to_npz(pattern))
    return Measurement(sensor, file, measured_at, _conditions(visit, unit, day, load))


def _record(pulses: Pulses, line_hz: float) -> Pattern:
    """Record on the narrowest range that holds the activity, as a technician would choose."""
    triggered = pulses.where(pulses.magnitude >= stories.TRIGGER_MV)
    top = 1.1 * np.quantile(triggered.magnitude, 0.9995)
    full_scale = next((each for each in RANGES_MV if each >= top), RANGES_MV[-1])
    return Instrument(full_scale, duration_s=CYCLES / line_hz, line_hz=line_hz).record(triggered)


def _conditions(rng: Generator, unit: Unit, day: date, load: float) -> Conditions:
    summer = -math.cos(2 * math.pi * (day.timetuple().tm_yday - 20) / 365)
    return Conditions(
        online=True,
        voltage_kv=round(unit.voltage_kv * rng.normal(1, 0.006), 2),
        load_mw=round(unit.rating_mva * load, 1),
        reactive_mvar=round(unit.rating_mva * rng.uniform(0.05, 0.22), 1),
        winding_temperature_c=round(38 + 50 * load**2 + 3 * summer + rng.normal(0, 1), 1),
        humidity_percent=round(45 + 12 * summer + rng.normal(0, 4)),
    )
