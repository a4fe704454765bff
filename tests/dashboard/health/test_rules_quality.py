"""The rules of data quality, on histories whose answer follows from arithmetic."""

import numpy as np
import pytest

from dashboard.health.models import Grade
from tests.dashboard.health.histories import (
    DOUBLING,
    HALF_YEAR,
    MINUTE,
    MONTH,
    alerts,
    grade,
    half_yearly,
    monitor,
    peers,
    reason,
    row,
    rows,
)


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


def test_normal_takes_three_visits_over_five_months_and_says_so():
    assert grade(rows([100] * 3, HALF_YEAR)) == grade(rows([None] * 7, source="InV")) == Grade.NORMAL
    assert grade(rows([100] * 2, HALF_YEAR)) == grade(rows([100] * 500, 1 / 24)) == Grade.BASELINE
    assert reason(rows([100])).endswith("That takes two more visits, the last after 30 May 2020.")
    assert grade(rows([100, 108, 117, 126, 136, 147, 158])) > Grade.NORMAL


@pytest.mark.parametrize("offline", [False, True])
def test_a_dead_sensor_or_a_stopped_unit_improves_nothing(offline):
    for months in (1, 3, 30):
        history = rows(DOUBLING + [None] * months, source="Slot", offline=[False] * 26 + [offline] * months)
        assert (grade(history), alerts(history)) == (Grade.ACT, ["fast_rise"])
    assert grade(rows([100] * 12 + [4])) == Grade.CHECK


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


def test_a_longer_interval_does_not_freshen_old_measurements_nor_alert_early():
    history = half_yearly([100] * 6)
    assert grade(history, late_days=400, interval_days=730) == Grade.CHECK
    assert alerts(history, late_days=400, interval_days=730) == []
