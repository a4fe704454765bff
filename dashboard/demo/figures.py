"""Simulate what a technician's spreadsheet holds: ±Qm and ±NQN at visits, and off-line tests."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from numpy.random import Generator, default_rng

from classifier.readers import Conditions
from dashboard.demo import levels
from dashboard.demo.fleet import CHANNELS, MONTH, Channel
from dashboard.demo.levels import OfflineTest, Qm
from dashboard.demo.occasions import occasion_of
from dashboard.fleet.models import Sensor
from dashboard.uploads.models import OfflineResult
from dashboard.uploads.stores.figure_rows import Row
from dashboard.uploads.summaries import Summary, summary_row

RANGES_MV = (85, 170, 340, 850, 1700)
HEADROOM = 1.3
NQN_PER_MV = 2.1
SCATTER = 0.04
SILENT_VISITS = 2
STEP_KV, STEPS = 0.5, range(4, 14)  # Up to 6.5 kV, which is an 11 kV winding's voltage to ground.
# How far each phase's inception lies above the worst phase's, and its last burning step below its inception.
MARGIN_KV, HYSTERESIS_KV = {"A": 0.0, "B": 1.0, "C": 0.5}, 0.5


def visit_rows(sensor: Sensor, channel: int, today: date) -> Iterator[Row]:
    """Simulate every visit to the sensor at index `channel` of CHANNELS."""
    unit, place = CHANNELS[channel].unit, (sensor.phase, sensor.position)
    usual_mv = default_rng(channel).uniform(32, 68) / (3 if sensor.role == Sensor.Role.SYSTEM else 1)
    level = unit.figures.get(place, levels.low(usual_mv))
    for rounds_ago in reversed(range(SILENT_VISITS * (place == unit.silent), unit.routine.rounds)):
        for point in unit.routine.points:
            at = occasion_of(channel, rounds_ago, point, today)
            summary = _summary(at.moment.rng, level(at.moment), point.value)
            yield summary_row(sensor, summary, at.measured_at, at.conditions)


def offline_rows(sensor: Sensor, channel: int, today: date) -> Iterator[Row]:
    """Simulate the voltage steps, up and down, of each off-line test on a phase's first coupler."""
    rising = [(step * STEP_KV, 0.0) for step in STEPS]
    steps = rising + [(voltage_kv, HYSTERESIS_KV) for voltage_kv, _ in reversed(rising[:-1])]
    rng = default_rng([channel, 2])
    for test in _tests_on(CHANNELS[channel]):
        for number, (voltage_kv, lower_kv) in enumerate(steps):
            qm_mv = levels.off_line(voltage_kv, _inception_kv(test, sensor) - lower_kv)
            summary = _summary(rng, Qm(qm_mv, qm_mv), full_scale=RANGES_MV[2])
            conditions = Conditions(online=False, voltage_kv=voltage_kv, winding_temperature_c=22)
            at = _start(test, sensor, today) + timedelta(minutes=2 * number)
            yield summary_row(sensor, summary, at, conditions)


def offline_results(sensor: Sensor, channel: int, today: date) -> Iterator[OfflineResult]:
    """Simulate the results of the same tests. Extinction is the first step down without PD."""
    rng = default_rng([channel, 3])
    for test in _tests_on(CHANNELS[channel]):
        figures = {
            "inception_kv": _inception_kv(test, sensor),
            "extinction_kv": _inception_kv(test, sensor) - HYSTERESIS_KV - STEP_KV,
            "resistance_mohm": round(test.resistance_mohm * rng.lognormal(0, SCATTER), -1),
            "polarisation_index": round(test.polarisation_index * rng.lognormal(0, SCATTER), 1),
            "tip_up_percent": round(test.tip_up_percent / (1 + MARGIN_KV[sensor.phase] / 3), 2),
        }
        at = _start(test, sensor, today)
        yield OfflineResult(
            generator=sensor.generator, phase=sensor.phase, at=at, comment="Simulated.", **figures
        )


def _tests_on(channel: Channel) -> tuple[OfflineTest, ...]:
    return channel.unit.offline_tests if channel.position == channel.site.couplers[0] else ()


def _inception_kv(test: OfflineTest, sensor: Sensor) -> float:
    return test.inception_kv + MARGIN_KV[sensor.phase]


def _start(test: OfflineTest, sensor: Sensor, today: date) -> datetime:
    hour = 9 + 2 * Sensor.Phase.values.index(sensor.phase)
    return datetime.combine(today - test.months_ago * MONTH, time(hour), sensor.plant.zone)


def _summary(rng: Generator, qm: Qm, point: str | None = None, full_scale: float | None = None) -> Summary:
    """Read a Qm with scatter, on the narrowest range that holds it unless one is given."""
    positive, negative = (round(each * rng.lognormal(0, SCATTER)) for each in qm)
    nqn = [round(NQN_PER_MV * each * rng.lognormal(0, SCATTER)) for each in (positive, negative)]
    full_scale = full_scale or next(each for each in RANGES_MV if each >= HEADROOM * max(positive, negative))
    return Summary("mV", positive, negative, nqn[0], nqn[1], full_scale, operating_point=point)
