import numpy as np
import pytest

from classifier.canonical import canonicalise, overlaps
from classifier.pattern import Pattern


def block(rows=slice(40, 128), columns=slice(20, 60), shape=(128, 256), count=3):
    counts = np.zeros(shape, int)
    counts[rows, columns] = count
    return counts


def test_a_matrix_of_the_canonical_size_is_unchanged():
    counts = block()
    assert np.array_equal(canonicalise(Pattern.from_matrix(counts, (0, 64), "mV")).counts, counts)


def test_either_sign_and_none_give_one_image():
    counts, empty = block(), np.zeros((128, 256), int)
    for bipolar in (np.vstack([empty, counts]), np.vstack([counts[::-1], empty])):
        assert np.array_equal(canonicalise(Pattern.from_matrix(bipolar, (-64, 64), "mV")).counts, counts)


def test_a_range_that_is_too_wide_is_zoomed_to_the_pulses():
    canonical = canonicalise(Pattern.from_matrix(block(slice(0, 32), count=40), (0, 400), "mV"))
    assert canonical.full_scale == pytest.approx(100)
    assert np.array_equal(canonical.counts, block(slice(0, 128), count=10))


def test_a_speck_does_not_set_the_scale_and_is_not_lost():
    counts = block(slice(0, 16), count=40)
    counts[127, 200] = 1
    canonical = canonicalise(Pattern.from_matrix(counts, (0, 128), "mV"))
    assert 16 <= canonical.full_scale < 20
    assert canonical.counts[127, 200] == 1


def test_the_empty_rows_of_a_coarse_converter_are_filled():
    counts = block(slice(1, 128, 4), count=40)
    assert canonicalise(Pattern.from_matrix(counts, (0, 128), "mV")).counts[2:-2, 30].min() >= 9


def test_decibels_become_linear():
    counts = np.zeros((60, 256), int)
    counts[[39, 59], 10] = 1000  # 20 dB apart: a factor of ten.
    occupied = np.flatnonzero(canonicalise(Pattern.from_matrix(counts, (-60, 0), "dBm")).counts[:, 10])
    assert occupied[0] == 11
    assert occupied[-1] == 127


def test_the_offset_is_added_to_the_phase():
    canonical = canonicalise(Pattern.from_matrix(block(), (0, 64), "mV"), phase_offset_deg=90)
    assert np.array_equal(canonical.counts, block(columns=slice(84, 124)))


@pytest.mark.parametrize(("first_column", "leads"), [(10, False), (-12, True)])
def test_a_cloud_that_starts_before_the_zero_crossing_keeps_one_polarity(first_column, leads):
    counts = np.roll(block(columns=slice(0, 60)), 128 + first_column, axis=1)
    canonical = canonicalise(Pattern.from_matrix(counts, (0, 64), "mV"))
    assert (canonical.seam < 0) == leads
    assert not counts[:, ~canonical.positive_columns].any()


def test_a_cell_is_shared_by_its_overlap():
    assert overlaps(np.array([1.25]), np.array([1.0]), 3)[:, 0].tolist() == [0.25, 0.75, 0]
