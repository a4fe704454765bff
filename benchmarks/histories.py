"""Simulate generators' PD figures and verdicts, and grade each by its true level, free of noise and gain."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from classifier.sources import MAIN_SOURCES, Source

YEAR, MONTH, MINUTE = 365.25, 365.25 / 12, 1 / 1440
SPAN_DAYS, FLEET_MEDIAN_MV = 5 * YEAR, float(np.exp(4))
RATES = {"hourly": 1 / 24, "daily": 1.0, "weekly": 7.0, "monthly": MONTH, "six-monthly": 6 * MONTH}
# A sick shape is "course/layout": what the level does, and how it is measured. A healthy one is a layout.
_LAYOUTS = ("plain", "gap", "rate-change", "retests", "points", "ranges", "young", "new-instrument")
HEALTHY = (*_LAYOUTS, "burst-ending")
SICK = (
    *(f"doubling/{layout}" for layout in (*_LAYOUTS, "quiet-ending")),
    *("low-doubling/plain", "hidden-rise/gap", "jump/new-instrument", "rise-from/new-instrument"),
    *("slow-climb/plain", "slow-climb/points", "slow-climb/ranges", "old-rise/plain", "steady-high/plain"),
)
POSITIVE_OVER_NEGATIVE = {Source.DCI: (0.3, 0.67), Source.SLOT: (1.5, 4), Source.CORONA: (1.5, 3.5)}
LOOK_ALIKE = {"InV": "InD", "InD": "InV", "Slot": "Corona", "Corona": "Slot"}
NO_LOAD_COLD, FULL_LOAD_COLD, FULL_LOAD_HOT = range(3)


@dataclass(frozen=True)
class History:
    """One sensor's measurements, as equal-length arrays in order of time. NaN is unknown."""

    days: np.ndarray
    qm_positive: np.ndarray
    qm_negative: np.ndarray
    raw_qm: np.ndarray
    full_scale: np.ndarray
    voltage_kv: np.ndarray
    load_mw: np.ndarray
    winding_temperature_c: np.ndarray
    online: np.ndarray | None  # None where conditions are not logged.
    instrument: np.ndarray
    source: np.ndarray | None  # "" for Und; None where there are figures only.


@dataclass(frozen=True)
class Case:
    """One 100 MVA generator, and the range of grades that it deserves just after its last measurement."""

    rate: str
    shape: str
    sensors: list[History]  # A defect is on the first.
    interval_days: float
    least: str
    most: str
    healthy: bool
    tripled: bool  # At least 3 times its lowest true level, for two visits and two weeks.
    onset_day: float
    doubled_day: float


@dataclass(frozen=True)
class Rise:
    onset_day: float = np.inf
    doubling_days: float = 1.0
    factor: float = 1.0

    def growth(self, days):
        return 2 ** np.clip((days - self.onset_day) / self.doubling_days, 0, np.log2(self.factor))


def shapes_for(rate: str) -> tuple[str, ...]:
    """Return the shapes that make sense at a rate: a monitor has no visits, and a visit no last minutes."""
    unfit = ("points", "ranges", "retests") * (RATES[rate] < 7) + ("ending",) * (rate != "hourly")
    return tuple(shape for shape in HEALTHY + SICK if not shape.endswith(unfit))


def simulate(rng: np.random.Generator, rate: str, shape: str) -> Case:
    """Simulate one generator with three sensors."""
    course, _, layout = shape.rpartition("/")
    visits, running, held_from = _schedule(rng, rate, layout, bool(course))
    rise = _plant_rise(rng, course, layout, visits[running][0], held_from)
    if layout == "gap":
        ends = min(rise.onset_day, held_from) + (YEAR if course == "hidden-rise" else -rng.uniform(0, 300))
        kept = (visits < ends - rng.uniform(1, 1.5) * YEAR) | (visits >= ends)
        visits, running = visits[kept], running[kept]
    change_day = rng.uniform(YEAR, visits[-1]) if layout == "new-instrument" else np.inf
    if course and layout == "new-instrument":
        change_day = rise.onset_day + (course == "doubling") * rng.uniform(0.2, 1.2) * rise.doubling_days
    start_mv, ageing = rng.lognormal(4, 0.6, (3, 1)), rng.uniform(-0.03, 0.1, (3, 1))
    # Ageing stops at the onset, so that a planted rise has exactly its stated size and speed.
    levels = start_mv * np.exp(ageing * np.minimum(visits, [[rise.onset_day], [np.inf], [np.inf]]) / YEAR)
    levels[0] *= rise.growth(visits)
    if course in ("steady-high", "low-doubling"):
        medians = rng.uniform(10, 40) / levels[0].min() if course == "steady-high" else 0.45 / levels[0, -1]
        levels[0] *= medians * FLEET_MEDIAN_MV
    sensors = _measure(rng, layout, visits, running, levels, change_day, bool(course), rise)
    days, level = visits[running], levels[0, running]
    most = "act" if course else "baseline" if layout == "young" else "normal"
    least = _least_grade(course, days, level, rise, change_day, held_from) if course else most
    high = days[level >= 3 * level.min()]
    tripled = bool(len(high) >= 2 and high[-1] - high[0] >= 14)
    timing = rise.onset_day, rise.onset_day + rise.doubling_days
    return Case(rate, shape, sensors, RATES[rate], least, most, most == "normal", tripled, *timing)


def _regular_days(rng, end, step):
    days = np.arange(rng.uniform(0.1, 0.9) * step, end, step)
    return days + rng.uniform(-0.1, 0.1, len(days)) * step


def _schedule(rng, rate, layout, sick):
    """Return the visits' days, whether the unit runs at each, and the day from which a rise must hold."""
    interval, needed = RATES[rate], 2 if rate == "six-monthly" else 3
    visits = _regular_days(rng, SPAN_DAYS, interval)
    if layout == "young":
        count = int(rng.uniform(60 if sick else 10, 135) / interval) + rng.integers(1, needed + 1)
        visits = visits[: max(count, needed + 1)] if sick else visits[: count - (rate == "monthly") or 1]
        visits = visits[visits <= visits[0] + max(145, 2.5 * interval)]
    if layout == "rate-change":
        earlier = rng.choice([step for step in RATES.values() if 0 < abs(np.log(step / interval)) < 3.5])
        switch = SPAN_DAYS - 3 * interval - rng.uniform(30, 700)
        visits = np.unique(np.r_[_regular_days(rng, switch, earlier), visits[visits > switch]])
    last_planned = visits[-1]
    if layout == "retests":
        step = rng.choice([step for step in (1, 7, MONTH) if step < interval])
        visits = np.r_[visits, last_planned + step * np.arange(1, max(3, 15 // step) + rng.integers(1, 4))]
    if layout.endswith("ending"):
        visits = np.r_[visits, last_planned + MINUTE * np.arange(1, rng.integers(60, 600))]
    running = np.zeros(len(visits), bool)
    while not running[(visits >= last_planned) | (layout == "young")].all():
        running = (visits + rng.uniform(0, YEAR)) % YEAR >= 21
    latest = min(visits[running][-needed:][0], visits[-1] - 14, last_planned)
    return visits, running, visits[running & (visits <= latest)].max(initial=visits[0])


def _plant_rise(rng, course, layout, first_day, held_from) -> Rise:
    if course in ("", "steady-high"):
        return Rise()
    if course == "slow-climb":
        onset = first_day + rng.uniform(0, 180)
        return Rise(onset, max(1.1 * YEAR, (held_from - onset) / np.log2(rng.uniform(3.6, 10))), np.inf)
    if course == "old-rise":
        return Rise(first_day + rng.uniform(200, 330), rng.uniform(3, 4) * MONTH, rng.uniform(3.2, 6))
    if course == "hidden-rise":
        return Rise(held_from - YEAR - rng.uniform(1, 120), rng.uniform(3, 4) * MONTH, rng.uniform(4, 8))
    # 4.5 times is still 3 times on a new instrument with the lowest gain.
    least, most = (4.5, 8) if layout == "new-instrument" else (2.55, rng.uniform(2.55, 8))
    if course == "jump":
        return Rise(held_from - rng.uniform(1, 120), 1e-9, rng.uniform(least, most))
    doubling_days, reached = rng.uniform(3, 12) * MONTH, held_from - rng.uniform(0, 45)
    if layout == "young":
        reached, doubling_days = held_from, rng.uniform(0.5, 1) * (held_from - first_day) / np.log2(least)
    return Rise(reached - doubling_days * np.log2(least), doubling_days, most)


def _least_grade(course, days, level, rise, change_day, held_from) -> str:
    if course in ("slow-climb", "steady-high", "old-rise"):
        return "watch" if course == "old-rise" else "investigate"
    # Instruments do not compare, so only the part of a rise that the new one saw counts as a doubling.
    if change_day < np.inf and rise.growth(held_from) < 2.5 * rise.growth(days[days >= change_day][0]):
        return "check"
    if_low = "investigate" if rise.growth(days[-1]) >= 4 else "watch"
    return "act" if level[-1] >= FLEET_MEDIAN_MV / 2 else if_low


def _measure(rng, layout, visits, running, levels, change_day, sick, rise) -> list[History]:
    """Return what the three sensors record under the same operating conditions."""
    taken = np.tile([layout == "points", layout == "points", True], (len(visits), 1))
    single = (layout == "points") & (rng.random(len(visits)) < 0.25)
    taken[single] = np.eye(3, dtype=bool)[rng.choice(3, single.sum(), p=[0.25, 0.15, 0.6])]
    visit, point = np.nonzero(taken)
    days, count = visits[visit] + (layout == "points") * np.array([0, 60, 300])[point] * MINUTE, len(visit)
    season, online = np.sin(2 * np.pi * (days / YEAR + rng.random())), running[visit]
    swing = rng.uniform(0.03, 0.2) * (0.6 * season + rng.standard_normal(len(visits))[visit])
    load = np.clip((0.95 if layout == "points" else 0.8) + swing, 0.3, 1)
    cold, unloaded = point != FULL_LOAD_HOT, point == NO_LOAD_COLD
    celsius = np.where(cold, 30 + 5 * point, 40 + 50 * load**2) + 4 * season
    conditions = np.array([rng.normal(13.8, 0.08, count), 100 * load * ~unloaded, celsius])
    logged, has_verdicts, has_scale = rng.random(3) < [0.8, 0.5, 0.5]
    conditions = np.where(online, conditions, [[0], [0], [25]]) if logged else conditions * np.nan
    instrument, sensors = np.where(days < change_day, "first", "second"), []
    for number, level in enumerate(levels[:, visit]):
        ailing = sick and number == 0
        source = MAIN_SOURCES[rng.integers(5)] if ailing else Source.INV if rng.random() < 0.6 else ""
        cold_gain = rng.uniform(0.6, 1) if source in (Source.SLOT, Source.CORONA) else rng.uniform(1, 1.7)
        no_load_gain = rng.uniform(0.3, 0.65) if source == Source.SLOT else rng.uniform(0.7, 1)
        floor_mv = min(rng.lognormal(2, 0.4), level.min() / 3)
        level = level * load ** rng.uniform(0, 0.75) * cold_gain**cold * no_load_gain**unloaded
        if layout == "quiet-ending" and ailing:
            level[-rng.integers(10, 41) :] /= rise.growth(days[-1])
        if layout == "burst-ending" and number == 0:
            level[-rng.integers(2, 11) :] *= rng.uniform(3, 8)
        level = np.where(online & bool(source), level, floor_mv) * _noise(rng, visits, visit)
        level *= rng.uniform(0.7, 1.5) ** (days >= change_day)
        ratio = rng.uniform(*POSITIVE_OVER_NEGATIVE.get(source, (0.8, 1.25)))
        row, minutes, top = _gain_ranges(rng, level) if layout == "ranges" else (np.arange(count), 0, np.nan)
        qm = level[row] * rng.lognormal(0, 0.04, (2, len(row))) * [[min(1, ratio)], [min(1, 1 / ratio)]]
        qm, raw_qm, named = np.where(qm < top / 17, 0, np.fmin(qm, top)), np.full(len(row), np.nan), None
        if has_verdicts:
            raw_qm = qm.max(0)
            named = np.where(online[row] & (raw_qm > 0), _verdicts(rng, source, len(row)), "")
            qm = np.where(named == "", np.nan, qm)
        figures = *qm, raw_qm, np.full(len(row), top if has_scale else np.nan)
        context = *conditions[:, row], online[row] if logged else None, instrument[row]
        sensors.append(History(days[row] + minutes * MINUTE, *figures, *context, named))
    return sensors


def _noise(rng, visits, visit):
    """Return each measurement's factor for seasons of up to ±20%, weather, scatter and 3% outliers."""
    seasons = rng.uniform(0, 0.2) * np.sin(2 * np.pi * (visits / YEAR + rng.random()))
    hours, memory, count = (24 * visits).astype(int), np.exp(-1 / 72), len(visit)
    weather = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(0, 0.08, hours[-1] + 1))[hours]
    outliers = (rng.random(count) < 0.03) * rng.choice([-1, 1, 1], count) * rng.uniform(0.7, 1.6, count)
    return np.exp((seasons + weather)[visit] + rng.normal(0, rng.uniform(0.05, 0.15), count) + outliers)


def _gain_ranges(rng, level):
    """Return each row's measurement, minutes and full scale, on ranges such as 20–340 and 50–850 mV."""
    steps = np.array([-1, 0, 1, 3])  # One that clips, the best, a coarser one, and one that mostly gives 0.
    choices = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 1, 0, 1], [1, 1, 1, 0], [1, 1, 0, 1]])
    order = rng.permutation(4)
    row, column = np.nonzero(choices[:, order][rng.integers(5, size=len(level))])
    best = np.ceil(np.log(1.15 * level / 340) / np.log(2.5))
    return row, 3 * column, 340 * 2.5 ** (best[row] + steps[order][column])


def _verdicts(rng, source, count):
    """Return verdicts of which 2% miss the source, 3% name any main source, and 15% name its look-alike."""
    mistake, wrong = rng.random(count), ["", rng.choice(MAIN_SOURCES, count), LOOK_ALIKE.get(source, source)]
    return np.select([mistake < 0.02, mistake < 0.05, mistake < 0.2], wrong, source)
