"""What must never improve a grade, on seeded random histories."""

import os
import re
from dataclasses import dataclass

import numpy as np
import pytest

from classifier.sources import Source
from dashboard.health.assessing import sparkline
from dashboard.health.findings import Threshold
from dashboard.health.models import Grade
from tests.dashboard.health.histories import HALF_YEAR, MINUTE, MONTH, grade, judged, peers, row, work

YEAR = 365.25
# Set it higher for a longer search.
SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", 30)))


@dataclass
class Case:
    """A level that is flat, rises at some pace to some height, and may then stay there."""

    rng: np.random.Generator
    days: np.ndarray
    every: float
    onset: float
    top_day: float
    factor: float
    scatter: float
    source: str | None
    setting: dict

    def level(self, day):
        return 100 * self.factor ** float(np.clip((day - self.onset) / (self.top_day - self.onset), 0, 1))

    def measured(self, days, times=1, **columns):
        noise = self.rng.lognormal(0, self.scatter, len(days))
        return [
            row(day, times * self.level(day) * each, self.source, **columns)
            for day, each in zip(days, noise, strict=True)
        ]

    def grade(self, rows, **setting):
        return grade(rows, **self.setting | setting)


@pytest.fixture(params=SEEDS)
def case(request):
    rng = np.random.default_rng(request.param)
    every = rng.choice([2, 7, MONTH, 3 * MONTH, HALF_YEAR])
    onset = rng.uniform(0.6, 3) * YEAR
    top_day = onset + rng.choice([1, 90, 250, 4 * YEAR])
    days = np.arange(0, top_day + 2 * every + rng.choice([20, 200, 900]), every)
    setting = rng.choice([{}, {"peers": peers(60, 90, 130, 170)}, {"limits": [Threshold("mV", 180, 650)]}])
    factor, source = rng.choice([1, 2.3, 3.3, 4, 9]), rng.choice([None, None, Source.INV, Source.CORONA])
    return Case(rng, days, every, onset, top_day, factor, rng.choice([0, 0.03, 0.06]), source, setting)


@pytest.fixture
def history(case):
    return case.measured(case.days)


def test_a_level_that_has_tripled_is_never_normal_and_a_flat_one_is(case, history):
    if case.factor >= 3:
        assert case.grade(history) >= Grade.INVESTIGATE
    elif case.factor == 1:
        assert case.grade(history) == (Grade.WATCH if case.source == Source.CORONA else Grade.NORMAL)


def test_measuring_more_often(case, history):
    between = np.arange(
        case.rng.uniform(0, case.days[-1]), case.days[-1], case.every / case.rng.integers(2, 9)
    )
    retests = case.days[-1] + np.arange(1, case.rng.integers(2, 60)) * case.rng.choice([MINUTE, 1, 7])
    for more in (between, retests):
        assert case.grade(history + case.measured(more)) >= case.grade(history)


def test_more_measurements_at_the_present_level(case, history):
    later = case.measured(case.days[-1] + case.every * np.arange(1, 4 * YEAR / case.every))
    for count in (1, 2, 3, len(later) // 4, len(later)):
        assert case.grade(history + later[:count]) >= case.grade(history)


@pytest.mark.parametrize(("load_mw", "celsius"), [(0, 30), (90, 35), (45, 70)])
def test_measurements_at_another_operating_point(case, history, load_mw, celsius):
    days = np.r_[
        case.rng.choice(case.days, len(case.days) // 2, replace=False) + 0.1, case.days[-1] + [0.2, 9, 30]
    ]
    low = [row(day, 40, case.source, load_mw=load_mw, winding_temperature_c=celsius) for day in days]
    assert case.grade(history + low) >= case.grade(history)


@pytest.mark.parametrize("stated", [True, False])
def test_measurements_on_another_range(case, history, stated):
    def on(top, level, day):
        return row(day, min(level, top) if level else None, case.source, full_scale=top if stated else None)

    best = [each | {"full_scale": 1700 if stated else None} for each in history]
    clipping = [on(85, case.level(day), day + 2 * MINUTE) for day in case.days]
    too_coarse = [on(34_000, None, day + 4 * MINUTE) for day in case.days]
    assert case.grade(best + clipping + too_coarse) == case.grade(best)


def test_removing_a_stretch_from_the_middle_of_a_rise(case, history):
    first, last = np.sort(case.rng.uniform(case.onset, case.top_day, 2))
    kept = [each for day, each in zip(case.days, history, strict=True) if not first < day < last]
    assert case.grade(kept) >= case.grade(history)


def test_an_edit_of_the_interval(case, history):
    assert len({case.grade(history, interval_days=days) for days in (None, 1 / 24, 30, 365)}) == 1


def test_an_inspection(case, history):
    dead = [row(case.days[-1] + MONTH * month, 2, case.source) for month in range(1, 5)]
    for rows in (history, history + dead):
        for day in (case.top_day, case.rng.uniform(0, case.days[-1]), case.days[-1] + 1):
            assert case.grade(rows, work=work(day, "inspection")) == case.grade(rows)


def test_a_stricter_limit(case, history):
    warning, action = np.sort(case.rng.uniform(50, 900, 2))
    fleets = Threshold("mV", warning, action, breadth=(True,))
    before = case.grade(history, limits=[fleets])
    for stricter in (Threshold("mV", 0.8 * warning), Threshold("mV", warning, max(0.7 * action, warning))):
        assert case.grade(history, limits=[fleets, stricter]) >= before


def test_the_passing_of_time(case, history):
    grades = [case.grade(history, late_days=days) for days in (0, 1, 45, 400, 4000)]
    assert grades == sorted(grades)
    assert grades[-1] > Grade.BASELINE


def test_the_order_of_arrival_changes_nothing(case, history):
    rows = history + case.measured(case.days[::3] + 0.1, 0.5, load_mw=0)
    shuffled = [rows[at] for at in case.rng.permutation(len(rows))]
    assert judged(shuffled, **case.setting).findings == judged(rows, **case.setting).findings


def test_only_a_lasting_fall_or_a_repair_with_lower_values_improves_it(case, history):
    def fallen(days):
        return [row(case.days[-1] + day, 100, case.source) for day in days]

    before, healthy = case.grade(history), Grade.WATCH if case.source == Source.CORONA else Grade.NORMAL
    repair = work(case.days[-1] + 1, "rewedge")
    assert case.grade(history + fallen([case.every])) >= before
    assert case.grade(history + case.measured([case.days[-1] + 9]), work=repair) >= before
    assert case.grade(history + fallen([9]), work=repair) == healthy
    assert case.grade(history + fallen(np.arange(1, 4 + 60 / case.every) * case.every)) == healthy


@pytest.mark.parametrize("seed", SEEDS)
def test_any_history_gets_a_grade_and_a_stopped_unit_never_improves_it(seed):
    rng = np.random.default_rng(seed)
    count, every = int(rng.integers(1, 60)), rng.choice([0, 1 / 24, 1, 7, 30, 183, 700])

    def some(*choices):
        runs = rng.integers(len(choices), size=count).repeat(rng.choice([1, 5, 12]))
        return [choices[at] for at in runs[:count]]

    columns = {
        "level": some(None, 1e-6, 40, 100, 300, 1e9),
        "source": some(None, *Source),
        "unit": some("mV", "mV", "V", "dB"),
        "qm_method": some("one", "one", "two"),
        "offline": some(False, False, False, True),
        "load_mw": some(None, 0, -50, 40, 100),
        "full_scale": some(None, None, 170, 850),
        "flags": some("", "", "clipping", "phase_reference_lost"),
        "label__kind": some(None, None, None, "und", "other_pd", "interference"),
    }
    rows = [row(at * every, **{name: each[at] for name, each in columns.items()}) for at in range(count)]
    events = [each for kind in ("repair", "new_sensor") for each in work(rng.uniform(0, count * every), kind)]
    setting = {"limits": [Threshold("mV", 90, 200)], "work": sorted(events), "peers": peers(50, 80)}
    stopped = [
        row((count - 1) * every + MINUTE * at, None, "Slot", offline=True, voltage_kv=0) for at in range(1, 5)
    ]
    before = judged(rows, late_days=1, **setting)
    assert grade(rows + stopped, late_days=1, **setting) >= before.grade
    assert [each.summary for each in before.findings if re.search(r"\b(nan|inf)\b|by -", each.summary)] == []
    assert all(
        0 <= share <= 1 for point in (sparkline(before.main) if before.main else ()) for share in point
    )
