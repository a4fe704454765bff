"""The rules alone, on histories whose answer follows from arithmetic."""

import numpy as np
import pytest

from dashboard.health.findings import Setting, Threshold
from dashboard.health.growth import trend_of
from dashboard.health.models import Grade
from tests.dashboard.health.histories import (
    HALF_YEAR,
    MINUTE,
    MONTH,
    alerts,
    grade,
    judged,
    peers,
    placed,
    reason,
    row,
    rows,
    values,
    work,
)

DOUBLING = [100] * 14 + [100 * 2 ** (month / 6) for month in range(1, 13)]
STEP = [100] * 14 + [800] * 6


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


def monitor(*stretches):
    """Each is a level and its minutes. It measures every ten minutes until the last, and then each minute."""
    history, day = [], 0
    for level, minutes in stretches:
        every = 1 if minutes < 1440 else 30
        history += rows([level] * (minutes // every), every * MINUTE, day, full_scale=850)
        day += minutes * MINUTE
    return history


@pytest.mark.parametrize("until", [0, 15 * 60])  # The minutes start at 09:00, or at midnight.
def test_minutes_on_a_monitor_change_nothing(until):
    risen = (100, 30 * 1440), (250, 30 * 1440 + until)
    assert grade(monitor(*risen, (100, 40))) == grade(monitor(*risen)) == Grade.ACT
    assert grade(monitor((100, 160 * 1440 + until), (600, 6))) == Grade.NORMAL


def test_a_wrong_clock_hides_nothing():
    steady = monitor((100, 160 * 1440))
    reset = rows([500] * 20, 1 / 24, after=-18_262.3)
    assert (grade(steady + reset), "dated 1 Jan 1970" in reason(steady + reset)) == (Grade.CHECK, True)
    swamped = rows([900] * 600, MINUTE, after=160, full_scale=850)
    assert grade([*steady, row(160.96, 100, full_scale=850), *swamped], late_days=-0.5) >= Grade.CHECK


@pytest.mark.parametrize(
    "change",
    [
        {"qm_method": ["one"] * 14 + ["two"] * 6},
        {"model": [""] * 14 + ["one"] * 6},
        {"load_mw": [50] * 14 + [100] * 6, "winding_temperature_c": [60] * 14 + [90] * 6},
        {"load_mw": [72] * 14 + [100] * 6, "winding_temperature_c": [60] * 14 + [98] * 6},
    ],
)
def test_a_jump_across_another_change_is_check_data(change):
    levels = [100] * 14 + [330] * 6
    assert (grade(rows(levels, **change)), alerts(rows(levels, **change))) == (Grade.CHECK, [])
    assert "do not compare" in reason(rows(levels, **change))


def test_a_gradual_rise_with_load_and_temperature_is_check_data():
    conditions = {
        "load_mw": np.linspace(50, 100, 24).tolist(),
        "winding_temperature_c": np.linspace(55, 95, 24).tolist(),
    }
    assert grade(rows(np.linspace(100, 330, 24).tolist(), **conditions)) >= Grade.CHECK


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


def test_normal_takes_three_visits_over_five_months_and_says_so():
    assert grade(rows([100] * 3, HALF_YEAR)) == grade(rows([None] * 7, source="InV")) == Grade.NORMAL
    assert grade(rows([100] * 2, HALF_YEAR)) == grade(rows([100] * 500, 1 / 24)) == Grade.BASELINE
    assert reason(rows([100])).endswith("That takes two more visits, the last after 30 May 2020.")
    assert grade(rows([100, 108, 117, 126, 136, 147, 158])) > Grade.NORMAL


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


def test_the_best_range_is_the_most_sensitive_that_does_not_clip():
    test = [row(0, 560, full_scale=3400), row(0.001, 600, full_scale=850), row(0.002, 600, full_scale=170)]
    assert placed(test)["best"].to_list() == [1, None, 1]
    assert values(test).figures("qm").tolist() == [600]


def test_a_visit_has_one_value_for_each_operating_point_and_may_run_overnight():
    visit = rows([50, 150, 130, 131], 0.4, load_mw=[0, 95, 95, 95], winding_temperature_c=[30, 35, 85, 85])
    own = values(visit)
    assert (own.point.tolist(), len(set(own.visit))) == (["NLC", "FLC", "FLH"], 1)
    stated = [visit[0] | {"operating_point": "FLH", "visit_date": "2019-12-30"}, *visit[1:]]
    assert (values(stated).point.tolist(), len(set(values(stated).visit))) == (["FLH", "FLC", "FLH"], 2)


def test_visits_at_different_loads_confirm_each_other():
    loads = [90, 90, 45, 90, 90, 90, 45, 90]
    assert grade(rows([100, 100, 90, 100, 100, 100, 300, 330], HALF_YEAR, load_mw=loads)) == Grade.ACT


def test_growth_into_a_fixed_range_is_neither_steady_nor_a_gap_discharge():
    history = rows([100] * 14 + [500] * 6, source="InV", full_scale=250)
    for each in history[14:]:
        each |= {"sources": "InV+Gap", "flags": "clipping", "qm_positive of SYMMETRIC": 250}
    said = " ".join(each.summary for each in judged(history).findings)
    assert (grade(history), "at least 250 mV" in said, "gap" in said) == (Grade.ACT, True, False)


def test_positive_pd_that_rises_with_load_points_to_loose_bars():
    idle = rows([150] * 4, HALF_YEAR, load_mw=0, winding_temperature_c=30)
    loaded = {"after": 0.05, "winding_temperature_c": 35}
    assert "loose bars" in reason(idle + rows([450] * 4, HALF_YEAR, qm_negative=200, **loaded))
    assert grade(idle + rows([450] * 4, HALF_YEAR, **loaded)) == Grade.NORMAL


def test_level_counts_beside_peers_and_weighs_growth():
    assert alerts(rows([3000] * 8), peers=peers(100, 110)) == ["high_level"]
    assert grade(rows([250] * 8), peers=peers(100, 110)) == Grade.NORMAL
    doubled = rows([5] * 14 + [11] * 4)
    assert (grade(doubled), grade(doubled, peers=peers(100, 110)), alerts(doubled)) == (
        Grade.ACT,
        Grade.WATCH,
        ["fast_rise"],
    )


def test_a_level_hovering_at_its_limit_does_not_flap():
    levels, limits = [90] * 6 + [110] * 3 + [95, 96, 104, 92, 93, 94] + [75] * 4, [Threshold("mV", 100)]
    alerting = [bool(alerts(rows(levels[:count]), limits=limits)) for count in range(1, len(levels) + 1)]
    assert alerting == [False] * 7 + [True] * 10 + [False] * 2
    assert alerts(rows([110] * 9), limits=[Threshold("pC", 100)]) == []


def test_a_flicker_within_a_family_is_no_new_source_and_breaks_no_curve():
    flicker = ["Slot"] * 14 + ["Corona", "Slot", "Slot", "Corona"] * 3
    assert alerts(rows([100] * 26, source=flicker)) == []
    assert [each.defect for each in judged(rows(DOUBLING, source=flicker)).findings] == ["positive"] * 2


def test_a_new_source_must_last_and_be_new_to_the_same_model():
    assert alerts(rows([None] * 8 + [12] * 3, source="Slot")) == ["new_source"]
    assert grade(rows([None] * 8 + [12, None, None], source="Slot")) == Grade.NORMAL
    assert grade(rows([None] * 8 + [12], source="Slot")) == Grade.WATCH
    assert alerts(rows([None] * 8 + [12] * 3, source="Slot", model=["one"] * 8 + ["two"] * 3)) == []


@pytest.mark.parametrize("levels", [[100] * 12, [None] * 11 + [12]])
def test_confirming_a_source_leaves_the_grade(levels):
    history = rows(levels, source="Slot")
    assert grade(
        [*history[:-1], history[-1] | {"label__kind": "sources", "label__sources": "Slot"}]
    ) == grade(history)


def test_a_label_that_denies_a_source_outweighs_the_model():
    history = rows([100] * 12, source="Slot")
    assert (
        grade([*history[:-1], history[-1] | {"label__kind": "sources", "label__sources": "InV"}])
        == Grade.NORMAL
    )


@pytest.mark.parametrize("offline", [False, True])
def test_a_dead_sensor_or_a_stopped_unit_improves_nothing(offline):
    for months in (1, 3, 30):
        history = rows(DOUBLING + [None] * months, source="Slot", offline=[False] * 26 + [offline] * months)
        assert (grade(history), alerts(history)) == (Grade.ACT, ["fast_rise"])
    assert grade(rows([100] * 12 + [4])) == Grade.CHECK


def test_a_rise_that_fell_back_returns_only_with_its_level():
    fallen = [100] * 14 + [220] * 4 + [110] * 6
    assert alerts(rows(fallen)) == alerts(rows(fallen + [125] * 4)) == []
    assert alerts(rows(fallen + [220] * 4)) == ["fast_rise"]


def test_a_sensor_is_noisy_beside_its_past_or_its_peers():
    assert "noisy since" in reason(rows([None] * 24, source="InV", larger_raw_qm=[10] * 6 + [90] * 18))
    always = rows([None] * 24, source="InV", larger_raw_qm=90)
    assert "9 times the usual level of the sister units" in reason(always, noise_peers=peers(10, 10))
    assert grade(rows([None] * 24, source="InV", larger_raw_qm=90, flags="exciter_pulses")) == Grade.CHECK


def test_doubt_and_silence_are_never_green():
    quiet = rows([None] * 7, source="InV")
    assert (grade(quiet, late_days=60), alerts(quiet, late_days=60)) == (Grade.CHECK, [])
    assert alerts(quiet, late_days=60, interval_days=31) == ["silent_sensor"]
    for change in ({"needs_review": True}, {"flags": "clipping"}, {"flags": "phase_reference_lost"}):
        assert grade([*quiet[:-1], quiet[-1] | change]) == Grade.CHECK


def test_a_long_stop_on_a_monitor_is_no_silence_and_no_all_clear():
    stopped = rows([None] * 600, 1 / 24, source="InV", offline=[False] * 48 + [True] * 552)
    assert (grade(stopped, interval_days=1 / 24), alerts(stopped, interval_days=1 / 24)) == (Grade.CHECK, [])


def test_a_quiet_measurement_hides_no_other_of_the_same_time():
    quiet, slot = rows([None] * 7, source="InV"), row(6 * MONTH, 100, "Slot")
    assert grade([*quiet, slot]) == grade([slot, *quiet]) > Grade.NORMAL


def test_a_system_sensor_has_a_finding_of_its_own():
    assert (grade(rows(STEP), is_system=True), alerts(rows(STEP), is_system=True)) == (
        Grade.WATCH,
        ["system_activity"],
    )


def test_the_band_holds_the_true_level_about_nine_times_in_ten():
    rng, held = np.random.default_rng(0), []
    for _ in range(20):
        curve = judged(rows((100 * 2 ** rng.normal(0, 0.25, 60)).tolist())).main
        held += list(np.abs(curve.level - np.log2(100)) < curve.band)
    assert 0.84 < np.mean(held) < 0.96


def half_yearly(*stretches):
    """Join stretches, each of levels or of levels and their columns."""
    history = []
    for levels, columns in (each if isinstance(each, tuple) else (each, {}) for each in stretches):
        history += rows(levels, HALF_YEAR, len(history) * HALF_YEAR, **columns)
    return history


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


def test_an_instrument_that_reads_lower_clears_no_limit():
    history, limits = half_yearly([1000] * 6, ([100] * 4, {"qm_method": "new"})), [Threshold("mV", 500, 900)]
    assert reason(history, limits=limits) == (
        "PD on phase A is at 100 mV (full load, hot), not yet clear of the action limit of 900 mV. "
        "Earlier values are rescaled, as the instrument changed."
    )


def test_a_longer_interval_does_not_freshen_old_measurements_nor_alert_early():
    history = half_yearly([100] * 6)
    assert grade(history, late_days=400, interval_days=730) == Grade.CHECK
    assert alerts(history, late_days=400, interval_days=730) == []


def test_normal_tells_of_a_small_gain():
    assert "at 140 mV (full load, hot), and has slowly risen by 40%" in reason(rows([100] * 20 + [140] * 20))
