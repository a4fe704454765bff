"""The rules of growth and repairs, on histories whose answer follows from arithmetic."""

import numpy as np
import pytest

from dashboard.health.findings import Setting
from dashboard.health.growth import trend_of
from dashboard.health.models import Grade
from tests.dashboard.health.histories import (
    DOUBLING,
    HALF_YEAR,
    MONTH,
    STEP,
    alerts,
    grade,
    half_yearly,
    judged,
    monitor,
    reason,
    row,
    rows,
    work,
)


def test_a_rise_is_one_alert_with_its_real_factor_and_date():
    history = rows(DOUBLING, source="Slot")
    assert (grade(history), alerts(history)) == (Grade.ACT, ["fast_rise"])
    assert (
        reason(history)
        == "Slot discharge on phase A has risen fourfold since January 2021, to 400 mV (full load, hot)."
    )
    assert trend_of(judged(history).main, Setting()).doubling_months == pytest.approx(6, rel=0.01)


@pytest.mark.parametrize(
    ("history", "least"),
    [
        (rows([100] * 24) + rows([400] * 6, after=36 * MONTH), Grade.ACT),
        (rows([100] * 24) + rows([400] * 6, after=120 * MONTH), Grade.ACT),
        (rows([20] * 6 + [42], HALF_YEAR) + rows([44, 46, 48, 50], after=37 * MONTH), Grade.ACT),
        (rows([20] * 6 + [100] * 4), Grade.ACT),
        (rows([100] * 60 + [300] * 340, 7), Grade.ACT),
        ([*rows([100] * 5 + [300], HALF_YEAR), row(5 * HALF_YEAR + 7, 300)], Grade.ACT),
        (rows(np.geomspace(100, 1750, 72).tolist()), Grade.INVESTIGATE),
        (rows([100, 135, 180, 245, 330, 440], HALF_YEAR), Grade.INVESTIGATE),
        (rows([100, 100, 250, 620], 4 * HALF_YEAR), Grade.INVESTIGATE),
        (rows([100, 300, 900]), Grade.INVESTIGATE),
        (rows([100] + [500] * 8), Grade.INVESTIGATE),
        (rows([None] * 8 + [841] * 2, source="InV"), Grade.INVESTIGATE),
        (rows([200, None] * 6, source="Slot", load_mw=[85, 40] * 6), Grade.INVESTIGATE),
        (rows([100] * 14 + [300] * 4, qm_positive=400, qm_negative=[100] * 14 + [300] * 4), Grade.ACT),
        (rows([100, 105, 98, 220], HALF_YEAR), Grade.WATCH),
        (rows(np.geomspace(100, 230, 96).tolist()), Grade.WATCH),
    ],
)
def test_awkward_histories_of_a_sick_winding(history, least):
    assert least <= grade(history) <= max(least, Grade.ACT if least > Grade.WATCH else least)


def test_slow_growth_says_how_far_it_has_come():
    history = rows([100 * 1.3 ** (half / 2) for half in range(20)], HALF_YEAR)
    assert (grade(history), alerts(history)) == (Grade.INVESTIGATE, ["slow_rise"])
    assert (
        "has risen 12-fold since January 2020, to 1,209 mV (full load, hot), and is still rising"
        in reason(history)
    )


def test_a_rise_long_ago_says_since_when_it_has_stayed_high():
    assert (
        "tripled since July 2021, to 300 mV (full load, hot), and has stayed high since December 2021"
        in reason(rows([100] * 4 + [300] * 10, HALF_YEAR))
    )


@pytest.mark.parametrize("until", [0, 15 * 60])  # The minutes start at 09:00, or at midnight.
def test_minutes_on_a_monitor_change_nothing(until):
    risen = (100, 30 * 1440), (250, 30 * 1440 + until)
    assert grade(monitor(*risen, (100, 40))) == grade(monitor(*risen)) == Grade.ACT
    assert grade(monitor((100, 160 * 1440 + until), (600, 6))) == Grade.NORMAL


def test_a_new_instrument_neither_fakes_a_rise_nor_clears_one():
    methods = ["one"] * 26 + ["two"] * 20
    assert grade(rows([100] * 26 + [150] * 20, qm_method=methods)) == Grade.NORMAL
    assert grade(rows(DOUBLING + [100] * 20, qm_method=methods)) == Grade.ACT
    assert grade(rows([100] * 26 + [100] * 2, unit=["mV"] * 26 + ["pC"] * 2)) == Grade.BASELINE


def test_six_db_is_a_doubling_and_three_is_not():
    assert alerts(rows([-40] * 14 + [-34] * 4, unit="dBm", qm_negative=None)) == ["fast_rise"]
    assert alerts(rows([-40] * 14 + [-37] * 4, unit="dBm", qm_negative=None)) == []


def test_a_rise_without_conditions_is_provisional():
    assert judged(rows(DOUBLING, load_mw=None)).findings[0].provisional
    assert not judged(rows(DOUBLING)).findings[0].provisional


def test_seasons_and_outliers_raise_nothing():
    levels = 100 * (1 - 0.22 * np.cos(2 * np.pi * np.arange(80) / 26))
    levels[[20, 47]] *= 4
    assert not any(alerts(rows(levels[:count].tolist(), 14)) for count in range(1, 81, 2))
    assert grade(rows(levels.tolist(), 14)) == Grade.NORMAL


@pytest.mark.parametrize("kind", ["rewind", "new_sensor"])
def test_a_new_winding_or_sensor_starts_a_new_baseline(kind):
    assert grade(rows(STEP[:16]), work=work(13.5 * MONTH, kind)) == Grade.BASELINE
    assert grade(rows(STEP), work=work(13.5 * MONTH, kind)) == Grade.NORMAL


def test_a_new_sensor_clears_no_rise_but_a_repair_that_lowers_it_does():
    day = (len(DOUBLING) - 0.5) * MONTH
    assert grade(rows(DOUBLING + [120] * 8), work=work(day, "new_sensor")) == Grade.ACT
    for level, kind, expected in (
        (120, "repair_effective", Grade.NORMAL),
        (390, "repair_not_effective", Grade.ACT),
    ):
        judgement = judged(rows([*DOUBLING, level]), work=work(day, "rewedge"))
        assert (judgement.grade, kind in [each.kind for each in judgement.findings]) == (expected, True)


def test_a_repair_counts_though_the_next_visit_is_by_another_model():
    history = rows([*DOUBLING, 120], source="InV", model=["one"] * 26 + ["two"])
    assert grade(history) == Grade.ACT
    assert grade(history, work=work(25.5 * MONTH, "rewedge")) == Grade.NORMAL


def test_a_rise_at_no_load_confirms_the_last_jump_at_full_load():
    idle = rows([100] * 6 + [240, 350], HALF_YEAR, load_mw=0, winding_temperature_c=30)
    judgement = judged(idle + rows([270] * 6 + [650], HALF_YEAR, after=0.2))
    assert (judgement.grade, round(2**judgement.level)) == (Grade.ACT, 650)


def test_visits_at_different_loads_confirm_each_other():
    loads = [90, 90, 45, 90, 90, 90, 45, 90]
    assert grade(rows([100, 100, 90, 100, 100, 100, 300, 330], HALF_YEAR, load_mw=loads)) == Grade.ACT


def test_growth_into_a_fixed_range_is_neither_steady_nor_a_gap_discharge():
    history = rows([100] * 14 + [500] * 6, source="InV", full_scale=250)
    for each in history[14:]:
        each |= {"sources": "InV+Gap", "flags": "clipping", "qm_positive of SYMMETRIC": 250}
    said = " ".join(each.summary for each in judged(history).findings)
    assert (grade(history), "at least 250 mV" in said, "gap" in said) == (Grade.ACT, True, False)


def test_a_rise_that_fell_back_returns_only_with_its_level():
    fallen = [100] * 14 + [220] * 4 + [110] * 6
    assert alerts(rows(fallen)) == alerts(rows(fallen + [125] * 4)) == []
    assert alerts(rows(fallen + [220] * 4)) == ["fast_rise"]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (half_yearly([100, 110, 121, 133, 146, 161, 177, 195, 214]), Grade.WATCH),
        (rows([100, 140, 200], 2 * HALF_YEAR), Grade.WATCH),
        (rows([300, 300, 300, 100, 100, 300, 300], 2 * HALF_YEAR), Grade.ACT),
        (half_yearly([100] * 6 + [400, 100, 600, 100]), Grade.INVESTIGATE),
        (rows([100]) + rows([220, 220], HALF_YEAR, 6 * HALF_YEAR), Grade.ACT),
        (half_yearly([100] * 6, ([1500], {"load_mw": 40})), Grade.INVESTIGATE),
        (half_yearly([100] * 6, ([900], {"winding_temperature_c": 40})), Grade.CHECK),
        (half_yearly([100] * 4, ([210] * 4, {"qm_method": "two"})), Grade.CHECK),
        (
            half_yearly([100] * 3, ([200] * 3, {"qm_method": "b"}), ([400] * 3, {"qm_method": "c"})),
            Grade.CHECK,
        ),
        (rows([100, 125, 150], 3 * MONTH), Grade.BASELINE),
        (rows([100] * 200 + [900], 1), Grade.WATCH),
        (rows([100] * 60 + [15, 15], 7), Grade.NORMAL),
        (half_yearly(([None] * 5, {"qm_positive_state": "below_floor"}), [300, 320, 310]), Grade.ACT),
    ],
)
def test_the_grade_of_an_uncommon_history(history, expected):
    assert grade(history) == expected


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_clipped_value_shows_no_fall(count):
    assert (
        grade(half_yearly([100, 104, 97, 101, 400, 420], ([420] * count, {"full_scale": 170}))) == Grade.ACT
    )


def test_normal_tells_of_a_small_gain():
    assert "at 140 mV (full load, hot), and has slowly risen by 40%" in reason(rows([100] * 20 + [140] * 20))
