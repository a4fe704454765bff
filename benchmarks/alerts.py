"""How soon the health rules catch a doubling, and how often they cry wolf, on a simulated fleet.

    python -m benchmarks.alerts [--seed N] [--generators N] [weekly hourly monthly six-monthly]

The readings are simulated figures and verdicts, not patterns. Each sensor's history is replayed through the
same `judge` that the workers call. Set the rules on seeds from 100 up, and report on the default one.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import django
import numpy as np
from scipy.signal import lfilter

os.environ["DJANGO_SETTINGS_MODULE"] = "dashboard.settings"
HOME = tempfile.TemporaryDirectory()
os.environ["STATORWATCH_HOME"] = HOME.name
django.setup()

from classifier.sources import MAIN_SOURCES  # noqa: E402
from dashboard.health.findings import Setting  # noqa: E402
from dashboard.health.grading import judge  # noqa: E402
from dashboard.health.readings import FAMILY_OF, MONTH_DAYS, Figures, Method, Reading  # noqa: E402
from dashboard.health.thinning import LOOK_BACK, NEWEST  # noqa: E402

INTERVAL_DAYS = {"weekly": 7, "hourly": 1 / 24, "monthly": MONTH_DAYS, "six-monthly": 6 * MONTH_DAYS}
YEARS, START = 5, datetime(2020, 1, 1, tzinfo=UTC)
DAYS = 365.25 * YEARS
LOOK_EVERY_DAYS = 28
GRACE_DAYS = 3 * MONTH_DAYS
METHOD = Method("mV", "cumulative", "simulated")


@dataclass(frozen=True)
class Case:
    readings: list[Reading]
    onset: float = np.inf  # The day on which it starts to grow.
    doubled: float = np.inf


def simulate_generator(rng: np.random.Generator, interval: float, ailing: bool) -> list[Case]:
    days = np.arange(rng.uniform(0, interval), DAYS, interval)
    days += rng.uniform(-0.1, 0.1, len(days)) * interval
    season = np.sin(2 * np.pi * (days / 365.25 + rng.random()))
    swing = rng.uniform(0.03, 0.2)
    load = np.clip(0.8 + swing * (0.6 * season + rng.standard_normal(len(days))), 0.3, 1)
    conditions = np.stack([rng.normal(13.8, 0.08, len(days)), 100 * load, 40 + 50 * load**2 + 4 * season], 1)
    stopped = (days + rng.uniform(0, 365)) % 365.25 < 21
    logged = rng.random() < 0.8
    return [
        _simulate_sensor(rng, days, load, conditions if logged else None, stopped, ailing and phase == 0)
        for phase in range(3)
    ]


def _simulate_sensor(rng, days, load, conditions, stopped, ailing) -> Case:
    source = MAIN_SOURCES[rng.integers(5)] if ailing or rng.random() < 0.6 else None
    onset, months = (rng.uniform(90, DAYS - 480), rng.uniform(3, 12)) if ailing else (np.inf, 1)
    level = 2 ** np.clip((days - onset) / (months * MONTH_DAYS), 0, 3) * _healthy_level(rng, days, load)
    scatter = rng.lognormal(0, 0.04, (len(days), 2)) * [1, rng.uniform(0.5, 1)]
    readings = []
    for at, (day, mistake) in enumerate(zip(days, rng.random(len(days)), strict=True)):
        named = None if stopped[at] else _verdict(rng, source, mistake)
        figures = Figures(*(level[at] * scatter[at]).tolist(), pulses_per_s=800.0) if named else Figures()
        kv, mw, celsius = (None,) * 3 if conditions is None else conditions[at].tolist()
        method = METHOD._replace(offline=bool(stopped[at] and conditions is not None))
        said = ({named: figures}, "sources") if named else ({}, "und")
        known = {"voltage_kv": kv, "load_mw": mw, "winding_temperature_c": celsius}
        readings.append(Reading(at, START + timedelta(days=day), method, figures, *said, **known))
    return Case(readings, onset, onset + months * MONTH_DAYS)


def _healthy_level(rng, days, load):
    """Up to 1.7 times from half to full load, ±20% by season, ageing of up to 10% a year, and weather."""
    seasons = rng.uniform(0, 0.2) * np.sin(2 * np.pi * (days / 365.25 + rng.random()))
    memory = np.exp(-np.diff(days).mean() / 3)
    weather = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(0, 0.08, len(days)))
    scatter = rng.normal(0, rng.uniform(0.05, 0.15), len(days))
    outliers = (
        (rng.random(len(days)) < 0.03) * rng.choice([-1, 1, 1], len(days)) * rng.uniform(0.7, 1.6, len(days))
    )
    ageing = rng.uniform(-0.03, 0.1) * days / 365.25
    return (
        rng.lognormal(4, 0.6)
        * load ** rng.uniform(0, 0.75)
        * np.exp(seasons + weather + scatter + outliers + ageing)
    )


def _verdict(rng, source, mistake):
    """2% miss the source, 3% name any main source, and 15% flicker within the family."""
    if mistake < 0.02:
        return None
    if mistake < 0.05:
        return MAIN_SOURCES[rng.integers(5)]
    return (
        FAMILY_OF[source].value[::-1][FAMILY_OF[source].value.index(source)]
        if source and mistake < 0.2
        else source
    )


def _as_loaded(readings: list[Reading]) -> list[Reading]:
    """What `worth_reading` takes from the database."""
    older, newest = readings[: -NEWEST - 1], readings[-NEWEST - 1 :]
    firsts = {(each.at.date(), each.at.hour // 10): each for each in older[::-1]}
    return [each for each in [*firsts.values()][::-1] if each.at >= newest[0].at - LOOK_BACK] + newest


def replay(case: Case, interval: float, look_every: float) -> Counter:
    """An alert before the onset, or on a sensor without one, is false each time that it is raised."""
    days = np.array([each.day for each in case.readings]) - START.timestamp() / 86_400
    deadline = case.doubled + GRACE_DAYS
    looks = [*np.arange(look_every, min(DAYS, deadline), look_every), min(DAYS, deadline)]
    tally, standing = Counter(planted=int(case.onset < np.inf)), set()
    for count in np.unique(np.searchsorted(days, looks).clip(1)):
        history = _as_loaded(case.readings[:count])
        alerts = judge(history, Setting(interval_days=interval), history[-1].at).alerts
        if days[count - 1] < case.onset:
            tally.update(f"false {alerts[defect].kind}" for defect in alerts.keys() - standing)
            standing = set(alerts)
        elif any(each.kind == "fast_rise" for each in alerts.values()):
            tally["caught"] = 1
            break
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cadences", nargs="*", default=list(INTERVAL_DAYS))
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--generators", type=int, default=100, help="half get a doubling")
    parser.add_argument("--look-every", type=float, default=LOOK_EVERY_DAYS, help="days between replays")
    options = parser.parse_args()
    print(f"Simulated: {options.generators} generators, 3 sensors each, {YEARS} years, seed {options.seed}")
    for name in options.cadences:
        interval, tally, began = INTERVAL_DAYS[name], Counter(), time.process_time()
        for number in range(options.generators):
            for case in simulate_generator(
                np.random.default_rng([options.seed, number]), interval, number % 2 == 0
            ):
                tally += replay(case, interval, options.look_every)
        false = {kind: count for kind, count in tally.items() if kind.startswith("false")}
        rate = 50 * sum(false.values()) / (options.generators * YEARS)
        print(
            f"{name:12} caught within 3 months: {tally['caught']} of {tally['planted']}; "
            f"false alerts in 50 generator-years: {rate:.1f} {false or ''} "
            f"({time.process_time() - began:.0f} s)",
            flush=True,
        )


if __name__ == "__main__":
    main()
