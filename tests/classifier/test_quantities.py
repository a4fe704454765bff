import numpy as np
import pytest

from classifier.canonical import canonicalise
from classifier.pattern import Pattern
from classifier.quantities import nqn_edges, spectrum
from classifier.result import Pair, QmState
from classifier.simulate.instrument import Instrument
from classifier.simulate.scene import Scenario, simulate
from classifier.sources import MAIN_SOURCES


def spectrum_of(pattern, shares=1.0):
    return spectrum(pattern, canonicalise(pattern), shares)


def positive_pulses(magnitudes, duration_s, unit="mV"):
    phase_deg = np.random.default_rng(0).uniform(200, 260, len(magnitudes))
    return Pattern.from_pulses(phase_deg, np.asarray(magnitudes, float), unit, duration_s)


@pytest.mark.parametrize(("line_hz", "rank"), [(60, 117), (50, 140)])
def test_qm_of_700_cycles_is_the_pulse_of_that_rank(line_hz, rank):
    qm = spectrum_of(positive_pulses(np.arange(1, 1001), 700 / line_hz)).qm
    assert qm == Pair(pytest.approx(1001 - rank), None)


def test_qm_of_exponential_magnitudes_is_the_mean_times_the_log_of_the_rate_over_ten():
    count = 5000 * 20
    magnitudes = -40 * np.log((np.arange(count) + 0.5) / count)
    assert spectrum_of(positive_pulses(magnitudes, 20)).qm.positive == pytest.approx(248.6, abs=0.5)


def test_the_half_cycle_decides_polarity_whatever_the_sign():
    assert spectrum_of(positive_pulses(-np.arange(1, 101), 1)).qm == Pair(pytest.approx(91), None)


def test_qm_lies_within_its_matrix_row():
    counts = np.zeros((10, 8), int)
    counts[9, 1], counts[5, 1] = 5, 9  # The 10th largest is the middle one of the nine between 50 and 60.
    assert spectrum_of(Pattern.from_matrix(counts, (0, 100), "mV", 1.0)).qm.negative == pytest.approx(55)


def test_qm_in_decibels_stays_in_decibels():
    assert spectrum_of(positive_pulses(np.arange(-70, -20), 1, "dBm")).qm.positive == pytest.approx(-30)


def test_without_a_duration_nothing_is_guessed():
    unknown = spectrum_of(positive_pulses(np.arange(1, 101), None))
    assert unknown.qm == unknown.nqn(100) == Pair(None, None)
    assert unknown.pulses_per_s is None
    assert unknown.qm_state(False).positive == QmState.NOT_MEASURED


def test_a_clipped_qm_is_marked_and_a_rare_source_has_none():
    clipped = spectrum_of(positive_pulses(np.minimum(np.arange(1, 131), 100), 1))
    assert clipped.is_clipped
    assert clipped.qm_state(True) == Pair(QmState.CLIPPED, QmState.BELOW_FLOOR)
    assert not spectrum_of(positive_pulses(np.arange(1, 131), 1)).is_clipped


def test_nqn_is_the_area_under_the_log_rate():
    # Windows of 10 mV: 1,000 pulses/s in one, 100 in another, and half a pulse a second in a third.
    pattern = positive_pulses([15] * 2000 + [35] * 200 + [155], 2)
    assert spectrum_of(pattern).nqn(160) == Pair(pytest.approx(10 * (3 + 2)), 0)


def test_nqn_adds_windows_past_the_span():
    # Equal windows of 10 mV reach 320 mV, and the next ends at 360 mV.
    pattern = positive_pulses([155] * 10 + [165] * 100 + [315] * 1000 + [350] * 10, 1)
    assert spectrum_of(pattern).nqn(160).positive == pytest.approx(10 * (1 + 2 + 3) + 40 * 1)


def test_a_row_wider_than_a_window_is_spread_over_its_windows():
    counts = np.zeros((4, 8), int)
    counts[1, 1] = 500  # From 50 to 100 mV: 100 pulses/s in each of five windows.
    pattern = Pattern.from_matrix(counts, (0, 200), "mV", 1.0)
    assert spectrum_of(pattern).nqn(160) == Pair(0, pytest.approx(50 * 2))


@pytest.mark.parametrize("bins", [(256, 256), (64, 64), None])
@pytest.mark.parametrize("source", MAIN_SOURCES)
def test_nqn_grows_with_the_pulses_whatever_the_first_range(source, bins):
    sample = simulate(np.random.default_rng(0), Scenario([source], disturbed=False))
    pulses, full_scale = sample.layer(source), sample.instrument.full_scale
    gains = 2.0 ** np.arange(-6, 7)
    patterns = [Instrument(full_scale * gain, bins).record(pulses.moved(gain=gain)) for gain in gains]
    steps = np.diff([spectrum_of(each).nqn(200).positive for each in patterns])
    assert (steps > -1e-6).all()  # Level while one window holds them all.
    assert (steps[4:] > 0).all()


def test_absurd_magnitudes_need_few_windows():
    # 32 equal windows reach 2e-12, and log(5e26) / log(1.125) is 522.
    edges = nqn_edges(1e-12, 1e15)
    assert edges[-1] > 1e15
    assert len(edges) < 32 + 530


def test_a_share_of_the_pulses_has_its_own_qm_and_rate():
    half = spectrum_of(positive_pulses(np.arange(1, 101), 1), shares=0.5)
    assert half.pulses_per_s == 50
    assert half.qm.positive == pytest.approx(82)
