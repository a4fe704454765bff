"""What every reader owes its caller, for every form in which a measurement can be saved."""

import numpy as np
import pytest

from classifier.canonical import canonicalise
from classifier.pattern import Pattern
from classifier.pipeline import analyse
from classifier.readers import File, ReadError, read, unpack
from classifier.simulate import Scenario, simulate
from classifier.sources import Source

MILLIVOLTS = {"V": 1000, "mV": 1, "µV": 1e-3}


def test_every_form_keeps_the_pulses_their_size_and_their_phase(form, small):
    [recording] = read(*form(small))
    pattern = recording.pattern
    assert pattern.pulses == 400
    assert pattern.duration_s == pytest.approx(small.duration_s)
    magnitudes = np.repeat(abs(pattern.levels[pattern.rows]), pattern.counts) * MILLIVOLTS[pattern.unit]
    assert np.sort(magnitudes) == pytest.approx(np.sort(abs(small.amplitude_mv)), abs=small.step_mv / 2)
    phases = np.repeat((pattern.columns + 0.5) * 360 / pattern.phase_bins, pattern.counts)
    assert np.sort(phases) == pytest.approx(np.sort(small.phase_deg), abs=180 / pattern.phase_bins + 1e-4)
    assert recording.measured_at is None


def test_every_form_of_a_matrix_gives_the_same_canonical_copy(matrix_form, small):
    [recording] = read(*matrix_form(small))
    got, wanted = (
        canonicalise(recording.pattern),
        canonicalise(Pattern.from_matrix(small.counts, small.range_mv, "mV")),
    )
    assert got.full_scale == pytest.approx(wanted.full_scale)
    assert abs(got.counts - wanted.counts).sum() <= 2  # Printing an axis may tip a rounding.


@pytest.fixture(scope="module", params=[(Source.SLOT,), (Source.INV, Source.GAP), ()], ids=str)
def simulated(request, measured):
    """A simulated measurement, and the result of analysing its pulses without any file."""
    rng = np.random.default_rng(len(request.param))
    pulses = simulate(rng, Scenario(request.param, (3000, 5000), disturbed=False)).pulses
    saved = measured(rng, pulses.phase_deg.astype(float), pulses.magnitude.astype(float), (256, 128))
    return saved, analyse(Pattern.from_pulses(saved.phase_deg, saved.amplitude_mv, "mV", saved.duration_s))


def test_every_form_gives_the_same_sources_and_qm_within_one_bin(form, simulated):
    saved, wanted = simulated
    result = analyse(read(*form(saved))[0].pattern)
    assert (result.verdict, result.sources) == (wanted.verdict, wanted.sources)
    for got, clean in ((result.qm, wanted.qm), (result.qm_raw, wanted.qm_raw)):
        in_mv = [qm and qm * MILLIVOLTS[result.unit] for qm in (got.positive, got.negative)]
        assert in_mv == pytest.approx([clean.positive, clean.negative], abs=saved.step_mv)


def test_every_form_is_read_the_same_from_a_zip(form, small, save):
    files, options = form(small)
    [record] = unpack([save.zip(files)])
    assert record.read(options)[0].pattern.to_bytes() == read(files, options)[0].pattern.to_bytes()


def damaged(data, rng):
    at, length = rng.integers(len(data)) // rng.choice([1, 30]), rng.integers(1, 40)
    match rng.integers(5):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + length :]
        case 2:
            return data[:at] + rng.bytes(length) + data[at + length :]
        case 3:
            return data[:at] + rng.bytes(1) + data[at + 1 :]
    return data[:at] + rng.choice([b"nan", b"-", b"e300", b'"', b"\n", b",", b";", b"9" * 30]) + data[at:]


def test_damaged_bytes_give_a_usable_result_or_a_clear_error(form, small):
    rng = np.random.default_rng(0)
    files, options = form(small)
    messages = []
    for _ in range(20):
        broken = list(files)
        index = rng.integers(len(files))
        broken[index] = File(files[index].name, damaged(files[index].data, rng))
        try:
            for recording in read(broken, options):
                assert np.isfinite(
                    canonicalise(Pattern.from_bytes(recording.pattern.to_bytes())).counts
                ).all()
                assert (recording.pattern.counts > 0).all()
        except ReadError as error:
            messages.append(str(error))
    assert messages
    assert all(message.endswith(".") and message.isprintable() and len(message) < 400 for message in messages)


def test_an_empty_file_says_so(form, small):
    files, options = form(small)
    with pytest.raises(ReadError, match="The file is empty"):
        read([File(files[0].name, b""), *files[1:]], options)
