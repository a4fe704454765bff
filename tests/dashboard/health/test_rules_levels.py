"""The rules of levels, limits and operating points, on histories whose answer follows from arithmetic."""

import numpy as np

from dashboard.health.findings import Threshold
from dashboard.health.models import Grade
from tests.dashboard.health.histories import (
    HALF_YEAR,
    alerts,
    grade,
    half_yearly,
    judged,
    peers,
    placed,
    reason,
    row,
    rows,
    values,
)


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


def test_positive_pd_that_rises_with_load_points_to_loose_bars():
    idle = rows([150] * 4, HALF_YEAR, load_mw=0, winding_temperature_c=30)
    loaded = {"after": 0.05, "winding_temperature_c": 35}
    assert "loose bars" in reason(idle + rows([450] * 4, HALF_YEAR, qm_negative=200, **loaded))
    both = judged(idle + rows([450] * 4, HALF_YEAR, **loaded))
    assert both.grade == Grade.WATCH
    assert both.mechanisms[0].against == ["+Qm and −Qm are alike, over the last 4 visits."]
    only_negative = idle + rows([150] * 4, HALF_YEAR, qm_negative=450, **loaded)
    assert grade(only_negative) == Grade.NORMAL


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


def test_the_band_holds_the_true_level_about_nine_times_in_ten():
    rng, held = np.random.default_rng(0), []
    for _ in range(20):
        curve = judged(rows((100 * 2 ** rng.normal(0, 0.25, 60)).tolist())).main
        held += list(np.abs(curve.level - np.log2(100)) < curve.band)
    assert 0.84 < np.mean(held) < 0.96


def test_an_instrument_that_reads_lower_clears_no_limit():
    history, limits = half_yearly([1000] * 6, ([100] * 4, {"qm_method": "new"})), [Threshold("mV", 500, 900)]
    assert reason(history, limits=limits) == (
        "PD on phase A is at 100 mV (full load, hot), not yet clear of the action limit of 900 mV. "
        "Earlier values are rescaled, as the instrument changed."
    )
