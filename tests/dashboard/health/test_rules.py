"""The rules alone, on histories whose answer follows from arithmetic."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from classifier.sources import Source
from dashboard.health import Figures, Method, Reading, fit_trend, percentile, series_of
from dashboard.health.columns import sparkline
from dashboard.health.findings import Setting, Threshold, Work
from dashboard.health.grading import judge
from dashboard.models import Grade

START, MONTH = datetime(2020, 1, 1, tzinfo=UTC), 365.25 / 12
MV = Method("mV", "cumulative", "one")
DOUBLING = [100] * 14 + [100 * 2 ** (month / 6) for month in range(1, 10)]


def history(levels, every=MONTH, source=Source.SLOT, **more):
    """A level of None is Und. Any other argument may be a list, with one value a reading."""
    given = {"source": source, "method": MV, "load_mw": 100} | more
    readings = []
    for at, level in enumerate(levels):
        own = {name: value[at] if isinstance(value, list) else value for name, value in given.items()}
        named, figures = own.pop("source"), Figures(level, level and level / 2, pulses_per_s=500)
        said = {"sources": {named: figures}, "verdict": "sources"} if level else {"verdict": "und"}
        readings.append(Reading(at, START + timedelta(days=at * every), whole=figures, **said, **own))
    return readings


def judged(readings, late_days=0, **setting):
    return judge(readings, Setting(**setting), readings[-1].at + timedelta(days=late_days))


def kinds(readings, **setting):
    return [each.kind for each in judged(readings, **setting).alerts.values()]


def work(month, kind):
    return [Work(START + timedelta(days=month * MONTH), kind)]


def test_a_doubling_is_one_alert_and_says_how_fast():
    judgement = judged(history(DOUBLING))
    assert (judgement.grade, kinds(history(DOUBLING))) == (Grade.ACT, ["fast_rise"])
    assert judgement.findings[0].sentence == "Slot discharge on phase A has doubled in 6 months at like load."


def test_a_doubling_without_conditions_alerts_as_provisional():
    [alert] = judged(history(DOUBLING, load_mw=None)).alerts.values()
    assert alert.provisional


@pytest.mark.parametrize("flat", [0, 13])
def test_a_steady_climb_alerts_as_soon_as_it_has_doubled(flat):
    levels = [100] * flat + [100 * 2 ** (fortnight / 13) for fortnight in range(26 - flat + bool(flat))]
    [alert] = judged(history(levels, 14, load_mw=None)).alerts.values()
    assert "has doubled in 6 months" in alert.sentence


def test_a_season_in_the_first_year_is_no_climb():
    levels = 100 * (1 - 0.25 * np.cos(2 * np.pi * np.arange(26) / 26))
    assert not any(kinds(history(levels[:count].tolist(), 14)) for count in range(1, 27))


def test_six_db_is_a_doubling_and_three_is_not():
    in_db = {"method": MV._replace(unit="dBm")}
    assert kinds(history([-40] * 14 + [-34] * 4, **in_db)) == ["fast_rise"]
    assert kinds(history([-40] * 14 + [-37] * 4, **in_db)) == []


@pytest.mark.parametrize(
    "change",
    [
        {"load_mw": [50] * 14 + [100] * 6},
        {"method": [MV] * 14 + [MV._replace(qm_method="by window")] * 6},
        {"method": [MV] * 14 + [MV._replace(model="two")] * 6},
        {"method": [MV] * 14 + [MV._replace(unit="pC")] * 6},
    ],
)
def test_a_step_that_comes_with_another_change_raises_nothing(change):
    assert kinds(history([100] * 14 + [210] * 6)) == ["fast_rise"]
    assert kinds(history([100] * 14 + [210] * 6, **change)) == []


@pytest.mark.parametrize("kind", ["rewind", "new_sensor"])
def test_a_new_winding_or_sensor_starts_a_new_baseline(kind):
    assert kinds(history([100] * 14 + [300] * 6), work=work(13.5, kind)) == []


def test_a_new_sensor_clears_no_rise_but_work_on_the_winding_does():
    readings, after = history(DOUBLING + [120] * 5), len(DOUBLING) - 0.5
    assert kinds(readings, work=work(after, "new_sensor")) == ["fast_rise"]
    assert kinds(readings, work=work(after, "new_sensor") + work(after, "rewedge")) == []


def test_readings_that_cannot_be_compared_do_not_rule_out_a_rise():
    figures = [replace(each, verdict="", sources={}) for each in history([100] * 12)]
    assert "no fast rise" in judged(figures).findings[0].sentence
    figures[-1] = replace(figures[-1], method=MV._replace(qm_method="another instrument's"))
    assert "too few" in judged(figures).findings[0].sentence


def test_one_doubling_means_retest_on_a_test_and_nothing_yet_on_a_monitor():
    retest = judged(history([100, 105, 98, 220], 183))
    assert retest.grade == Grade.INVESTIGATE
    assert retest.alerts["positive"].sentence.endswith("Retest now.")
    assert judged(history([100, 105, 98, 220, 240], 183)).grade == Grade.ACT
    assert kinds(history([100, 105, 98, 220, 101], 183)) == []
    assert kinds(history([100] * 50 + [250] * 3, 1 / 24)) == []
    assert kinds(history([100] * 50 + [250] * 6, 1 / 24)) == ["fast_rise"]


def test_a_flicker_within_a_family_is_no_new_source_and_breaks_no_trend():
    flicker = [Source.SLOT] * 12 + [Source.CORONA, Source.CORONA, Source.CORONA, Source.SLOT] * 3
    assert kinds(history([100] * 23, source=flicker)) == []
    assert list(judged(history(DOUBLING, source=flicker)).alerts) == ["positive"]


def test_a_new_source_takes_confirming_readings_by_the_same_model():
    assert kinds(history([None] * 8 + [100] * 3)) == ["new_source"]
    assert kinds(history([None] * 8 + [100, None, None])) == []
    assert judged(history([None] * 8 + [100])).grade == Grade.WATCH
    assert kinds(history([None] * 8 + [100] * 3, method=[MV] * 8 + [MV._replace(model="two")] * 3)) == []


def test_only_a_person_makes_a_steady_source_the_worst_grade():
    readings = history([100] * 12)
    assert judged(readings).grade == Grade.INVESTIGATE
    assert judged([*readings[:-1], replace(readings[-1], labelled=True)]).grade == Grade.ACT
    voids = {"sources": {Source.INV: readings[-1].whole}, "overruled": frozenset([Source.SLOT])}
    assert judged([*readings[:-1], replace(readings[-1], labelled=True, **voids)]).sources == (Source.INV,)


@pytest.mark.parametrize("method", [MV, MV._replace(offline=True)])
def test_a_dead_sensor_or_a_stopped_unit_improves_nothing(method):
    for months in (1, 3, 30):
        readings = history(DOUBLING + [None] * months, method=[MV] * len(DOUBLING) + [method] * months)
        assert (judged(readings).grade, kinds(readings)) == (Grade.ACT, ["fast_rise"])


def test_a_fall_after_maintenance_clears_the_alert():
    readings = history(DOUBLING + [None] * 4)
    judgement = judged(readings, work=work(len(DOUBLING) - 0.5, "rewedge"))
    assert (judgement.grade, judgement.alerts) == (Grade.NORMAL, {})


def test_a_level_hovering_at_its_limit_does_not_flap():
    levels, limits = [90] * 6 + [110] * 3 + [95, 96, 104, 92, 93, 94] + [75] * 4, [Threshold("mV", 100)]
    alerting = [bool(kinds(history(levels[:count]), limits=limits)) for count in range(1, len(levels) + 1)]
    assert alerting == [False] * 8 + [True] * 10 + [False]
    assert kinds(history([110] * 9), limits=[Threshold("pC", 100)]) == []


def test_a_rise_that_fell_back_returns_only_with_its_level():
    fallen = [100] * 14 + [200] * 4 + [110] * 6
    assert kinds(history(fallen)) == kinds(history(fallen + [140] * 4)) == []
    assert kinds(history(fallen + [200] * 4)) == ["fast_rise"]


def test_a_long_stop_on_an_hourly_monitor_is_no_silence():
    hourly = history([None] * 600, 1 / 24, method=[MV] * 48 + [MV._replace(offline=True)] * 552)
    as_read = [each for each in hourly[:-300] if each.at.hour % 10 == 0] + hourly[-300:]
    assert kinds(as_read, interval_days=1 / 24) == []
    assert kinds(as_read[:10] + as_read[16:], interval_days=1 / 24) == ["silent_sensor"]


def test_doubt_and_silence_are_never_green():
    quiet = history([None] * 6)
    assert judged(quiet).grade == Grade.NORMAL
    assert judge([], Setting(), START).grade == judged(quiet, late_days=60).grade == Grade.CHECK
    assert kinds(quiet, late_days=60) == []
    assert kinds(quiet, late_days=60, interval_days=31) == ["silent_sensor"]
    for change in ({"fault": "is inconclusive"}, {"doubt": "is odd"}, {"method": MV._replace(offline=True)}):
        assert judged([*quiet[:-1], replace(quiet[-1], **change)]).grade == Grade.CHECK


@pytest.mark.parametrize("hidden", [{"doubt": "is odd"}, {"sources": {Source.SLOT: Figures(100)}}])
def test_a_quiet_reading_hides_no_other_of_the_same_time(hidden):
    *earlier, quiet = history([None] * 6)
    other = replace(quiet, **hidden)
    assert judged([*earlier, other, quiet]).grade == judged([*earlier, quiet, other]).grade > Grade.NORMAL


def test_the_doubling_time_ignores_outliers_and_load():
    loads = [60, 100, 100] * 4
    levels = [load * 2 ** (month / 7) * (5 if month == 10 else 1) for month, load in enumerate(loads)]
    trend = fit_trend(*series_of(history(levels, load_mw=loads), "qm"))
    assert (trend.doubling_months, trend.provisional) == (pytest.approx(7), False)
    assert "Too few readings" in fit_trend(*series_of(history(levels[:3]), "qm")).sentence


def test_the_range_of_a_slope_holds_the_truth_nine_times_in_ten():
    rng, held = np.random.default_rng(0), 0
    for _ in range(200):
        levels = 100 * 2 ** (np.arange(40) * 7 / MONTH / 8 + rng.normal(0, 0.2, 40))
        low, high = fit_trend(
            *series_of(history(levels, 7, load_mw=[*rng.uniform(60, 100, 40)]), "qm")
        ).slope_range
        held += low < 1 / 8 < high
    assert 168 <= held <= 194


def test_a_percentile_takes_ten_generators():
    peers = [(number, 10.0 * number) for number in range(10)]
    assert percentile(90, peers) == 90
    assert percentile(80, peers[:9] * 3) is None


@pytest.mark.parametrize("seed", range(4))
def test_any_history_gets_a_grade_and_a_stopped_unit_never_improves_it(seed):
    rng = np.random.default_rng(seed)

    def some(count, *choices):
        runs = rng.integers(len(choices), size=count).repeat(rng.choice([1, 5, 12]))
        return [choices[at] for at in runs[:count]]

    for _ in range(60):
        count, every = int(rng.integers(1, 60)), rng.choice([0, 1 / 24, 7, 30, 183, 700])
        readings = history(
            some(count, None, 1e-6, 40, 100, 300, 1e9),
            every,
            some(count, *Source),
            method=some(count, MV, MV, MV, MV._replace(unit="dB"), MV._replace(offline=True)),
            load_mw=some(count, None, 0, -50, 100),
            fault=some(count, "", "", "", "is odd"),
            labelled=some(count, False, False, False, True),
            raw_qm=some(count, None, 5, 500),
        )
        setting = {
            "interval_days": every or 1,
            "limits": [Threshold("mV", 90, 200)],
            "work": work(3, "repair"),
        }
        stopped = replace(history([None])[0], at=readings[-1].at, method=MV._replace(offline=True))
        before, after = judged(readings, **setting), judged([*readings, *[stopped] * 8], **setting)
        assert after.grade >= max(before.grade, Grade.CHECK)
        assert after.alerts.keys() >= before.alerts.keys()
        assert all(0 <= share <= 1 for point in sparkline(before) for share in point)
