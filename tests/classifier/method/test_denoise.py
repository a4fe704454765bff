import numpy as np
import pytest
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from classifier.denoise.clusters import Box, Cloud, cluster, merged
from classifier.denoise.contours import rough_contour, smooth_contour
from classifier.denoise.filters import grid_filter, noise_gap, pixel_submatrix_filter
from classifier.denoise.interference import (
    Signal,
    fill_empty_rows,
    flatten_clipping,
    noise_level,
    remove_uniform_noise,
)
from classifier.denoise.phases import delimit_phases, remove_non_dominant
from classifier.denoise.stripes import is_stripe, remove_stripes
from classifier.denoise.subpatterns import is_in_noise
from classifier.denoise.unwrap import rejoin_at_cut
from classifier.images import window_sums

POSITIVE = np.arange(256) >= 128


def test_window_sums_wrap_in_phase_but_not_in_amplitude():
    image = np.random.default_rng(0).poisson(1, (12, 20)).astype(np.float32)
    expected = ndimage.uniform_filter(image, (3, 5), mode=("constant", "wrap")) * 15
    assert window_sums(image, 3, 5) == pytest.approx(expected, abs=1e-4)


def test_the_noise_gap_ends_at_the_first_busy_row(blank):
    blank[3, :5] = blank[9, :6] = 1
    assert noise_gap(blank, np.zeros(128)) == 9


def test_a_high_first_row_is_the_noise_gap_only_if_noise_starts_there(blank):
    blank[90:95, :60] = 1
    assert noise_gap(blank, np.zeros(128)) == 44
    assert noise_gap(blank, blank[:, 0]) == 90


def test_the_submatrix_filter_keeps_five_close_pulses_and_drops_four(blank):
    blank[50, [254, 255, 0, 1, 2]] = blank[80, 100:104] = 1
    assert np.argwhere(pixel_submatrix_filter(blank)).tolist() == [[50, c] for c in (0, 1, 2, 254, 255)]


def test_the_grid_filter_keeps_a_cell_with_two_pulses(blank):
    blank[8, 8] = blank[11, 11] = 1
    blank[40, 43] = blank[40, 44] = 1  # Neighbours, but in two cells.
    kept = grid_filter(blank)
    assert kept[8:12, 8:12].all()
    assert kept.sum() == 16


@pytest.mark.parametrize(("g", "top"), [(2, 7), (3, 10), (5, 15)])
def test_the_rough_contour_stops_at_g_empty_pixels(g, top):
    column = np.array([mark == "#" for mark in "....###..#....#....."])[:, None]
    assert rough_contour(column, g, hidden=np.arange(20) < 4).tolist() == [top]


def test_the_rough_contour_steps_over_hidden_rows():
    column = np.array([[mark == "#", False] for mark in "##......##...."])
    assert rough_contour(column, 3, hidden=np.isin(np.arange(14), range(2, 8))).tolist() == [10, 0]


def test_the_smooth_contour_is_an_ema_run_both_ways():
    # Both passes of 0.2 × 0.8^k give 0.2² × 0.8^|k| / (1 − 0.8²).
    smooth = smooth_contour(np.eye(256)[0])
    assert smooth[[0, 1, 255, 3]] == pytest.approx(np.array([1, 0.8, 0.8, 0.512]) / 9, rel=1e-4)


def hump(centre, height):
    return height * np.maximum(1 - np.abs((np.arange(256) - centre + 128) % 256 - 128) / 20, 0)


def test_phase_bounds_lie_at_the_feet_and_wrap():
    positive, negative = delimit_phases(hump(10, 50) + hump(138, 100), POSITIVE)
    # 19 columns from the peak is the first at under 8% of its height.
    assert (positive.left, positive.width, negative.left, negative.width) == (119, 39, 247, 39)


def test_crosstalk_does_not_win_in_the_weaker_polarity():
    _, negative = delimit_phases(hump(30, 20) + hump(158, 100) + hump(90, 40), POSITIVE)
    assert (negative.left, negative.width) == (11, 39)


def test_removal_of_non_dominant_clouds_spares_what_floats():
    kept = remove_non_dominant(np.ones((4, 2), bool), np.array([3, 3]), np.array([True, False]))
    assert kept.T.tolist() == [[True] * 4, [False, False, False, True]]


@pytest.mark.parametrize(("window", "reach"), [(3, 1), (5, 2), (13, 6)])
def test_clusters_are_the_pixels_linked_within_the_window(window, reach):
    mask = np.random.default_rng(window).random((12 * reach, 30 * reach)) < 0.15 / reach**2
    points = np.argwhere(mask)
    count, labels = connected_components(np.abs(points[:, None] - points).max(axis=2) <= reach)
    groups = [points[labels == label] for label in range(count)]
    expected = [(g[:, 0].min(), g[:, 0].max() + 1, g[:, 1].min(), g[:, 1].max() + 1, len(g)) for g in groups]
    found = [(*cloud.box, cloud.counts.sum()) for cloud in cluster(mask.astype(np.float32), mask, window)]
    assert sorted(found) == sorted(expected)


def test_boxes_merge_through_a_third():
    assert merged([Box(0, 2, 0, 3), Box(0, 2, 8, 9), Box(1, 4, 2, 9)]) == [Box(0, 4, 0, 9)]


def test_a_speck_does_not_stretch_the_core_of_a_cloud():
    counts = np.zeros((30, 10), np.float32)
    counts[:10] = counts[29, 0] = 1
    assert Cloud(Box(20, 50, 5, 15), counts).core().box == Box(20, 30, 5, 15)


def test_a_cloud_that_the_cut_divided_is_joined():
    ones = np.ones((4, 10), np.float32)
    boxes = Box(50, 54, 0, 10), Box(50, 54, 246, 256), Box(90, 94, 0, 10)
    joined = rejoin_at_cut([Cloud(box, ones) for box in boxes])
    assert [(cloud.box, cloud.counts.sum()) for cloud in joined] == [
        (Box(50, 54, 246, 266), 80),
        (boxes[2], 40),
    ]


def test_the_noise_level_is_not_raised_by_clouds(blank, triangle):
    blank[:10] = 3
    assert noise_level(blank + triangle(40, count=50) + triangle(168, count=50))[:12] == pytest.approx(
        [3] * 10 + [0] * 2
    )


def test_uniform_noise_goes_and_a_cloud_stays(blank, triangle):
    blank[4:20], blank[50:53] = 2, 5
    noise, cloud = np.random.default_rng(0).poisson(blank).astype(np.float32), triangle(40)
    assert remove_uniform_noise(noise).counts.sum() < 0.002 * noise.sum()
    assert remove_uniform_noise(noise + cloud).counts.sum() == pytest.approx(cloud.sum(), rel=0.05)


def test_six_stripes_go_but_two_stay(blank):
    blank[20:90, [10, 138]] = 4
    assert remove_stripes(blank).sum() == 560
    assert not is_stripe(Cloud(Box(20, 90, 10, 11), blank[20:90, 10:11]), blank)
    blank[20:90, [53, 95, 181, 223]] = 4
    assert remove_stripes(blank).sum() == 0
    assert is_stripe(Cloud(Box(20, 90, 10, 11), blank[20:90, 10:11]), blank)


def test_rows_that_a_coarse_converter_skips_are_filled(blank):
    blank[10:41:3, :50] = 2
    assert fill_empty_rows(blank)[:, 0].tolist() == [0] * 10 + [2] * 31 + [0] * 87


def test_clipped_pulses_make_no_flat_cloud_unless_nothing_is_under_them(blank):
    blank[:, 20:60], blank[-1, 20:60], blank[-1, 150:190] = 1, 30, 30
    assert flatten_clipping(blank)[-1, [40, 170]] == pytest.approx([1.7, 30])


def test_a_swell_of_the_floor_or_of_a_band_is_no_cloud(blank):
    level = np.zeros(128, np.float32)
    level[4:20], level[80] = 1, 10
    signal = Signal(blank, blank > 0, level, gap=4)
    clouds = [Cloud(Box(row, row + 8, 0, 40), np.ones((8, 40), np.float32)) for row in (19, 40, 82)]
    assert [is_in_noise(cloud, signal) for cloud in clouds] == [True, False, True]
