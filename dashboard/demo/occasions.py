"""Say when a demo sensor was measured, and how its unit was running. A unit's sensors share both."""

import math
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from numpy.random import Generator, default_rng

from classifier.readers import Conditions
from dashboard.demo.fleet import ALL_POINTS, CHANNELS, MONITOR, MONTH, Channel
from dashboard.demo.stories import Moment
from dashboard.measurements.models import OperatingPoint

# The winding takes hours to warm up.
HOUR_OF = {OperatingPoint.NLC: 8, OperatingPoint.FLC: 9, OperatingPoint.FLH: 14}
MINUTES_A_SENSOR = 3


@dataclass(frozen=True)
class Occasion:
    measured_at: datetime
    conditions: Conditions
    moment: Moment


def occasion_of(channel: int, rounds_ago: int, point: OperatingPoint, today: date) -> Occasion:
    """Simulate one round of the unit's routine, for the sensor at index `channel` of CHANNELS.

    The same arguments give the same occasion.
    """
    site, unit, *_ = own = CHANNELS[channel]
    first = next(index for index, each in enumerate(CHANNELS) if each.unit is unit)
    months_ago = rounds_ago * unit.routine.months + site.visited_months_ago * (unit.routine != MONITOR)
    visit = default_rng([first, rounds_ago])
    day = today - months_ago * MONTH - timedelta(days=int(visit.integers(2, 7)))
    minutes = timedelta(minutes=int(visit.integers(0, 30)) + MINUTES_A_SENSOR * (channel - first))
    load = visit.uniform(0.78, 0.9) * (point != OperatingPoint.NLC)
    rng = default_rng([channel, rounds_ago, ALL_POINTS.index(point), 1])
    moment = Moment(rng, months_ago, load, heat=float(point == OperatingPoint.FLH))
    measured_at = datetime.combine(day, time(HOUR_OF[point]), ZoneInfo(site.time_zone)) + minutes
    return Occasion(measured_at, _conditions(visit, own, day, moment), moment)


def _conditions(rng: Generator, channel: Channel, day: date, at: Moment) -> Conditions:
    summer = -math.cos(2 * math.pi * (day.timetuple().tm_yday - 20) / 365)
    warming_c = 5 * at.load + at.heat * (6 + 50 * at.load**2)
    return Conditions(
        online=True,
        voltage_kv=round(channel.site.voltage_kv * rng.normal(1, 0.006), 2),
        load_mw=round(channel.unit.rating_mva * at.load, 1),
        reactive_mvar=round(channel.unit.rating_mva * at.load * rng.uniform(0.06, 0.26), 1),
        winding_temperature_c=round(28 + warming_c + 3 * summer + rng.normal(0, 1), 1),
        humidity_percent=round(45 + 12 * summer + rng.normal(0, 4)),
    )
