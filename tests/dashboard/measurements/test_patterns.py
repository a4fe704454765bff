from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.urls import reverse

from classifier.pattern import Pattern
from dashboard.measurements.charts.one_scale import on_one_grid
from dashboard.measurements.models import StoredPattern
from dashboard.measurements.views import MOST_FRAMES

START = datetime(2026, 3, 4, 12, tzinfo=UTC)


def clouds(start_deg=5, height=200, unit="mV"):
    along, up, half = np.random.default_rng(0).random((3, 8000))
    phase_deg = start_deg + 80 * along + 180 * (half > 0.5)
    return Pattern.from_pulses(phase_deg, height * np.sin(np.pi * along) * up, unit, 10)


def store(sensor, pattern, days=0):
    stored = StoredPattern.objects.create(data=pattern.to_bytes())
    columns = {"has_result": True, "status": "done", "verdict": "und", "unit": pattern.unit}
    return sensor.measurements.create(measured_at=START + timedelta(days=days), pattern=stored, **columns)


def test_one_activity_looks_the_same_whatever_the_range_cells_and_duration():
    fine, coarse = np.zeros((128, 256), int), np.zeros((64, 64), int)
    fine[32:64, :64], coarse[8:16, :16] = 1, 32
    turned = [
        (Pattern.from_matrix(fine, (0, 100), "mV", 1), 0),
        (Pattern.from_matrix(coarse, (0, 200), "mV", 2), 0),
    ]
    grid, (one, other) = on_one_grid(turned)
    assert (grid.span, grid.per_second) == ((0, 200), True)
    assert one == pytest.approx(other)
    assert one.sum() == pytest.approx(32 * 64)
    assert np.count_nonzero(one) == 16 * 16


def test_an_unknown_duration_is_never_guessed():
    counts = np.ones((4, 4), int)
    grid, (one, _) = on_one_grid([(Pattern.from_matrix(counts, (0, 1), "mV", each), 0) for each in (5, None)])
    assert (grid.per_second, one.sum()) == (False, pytest.approx(16))


def test_two_patterns_share_their_axes_and_colours_unless_their_units_differ(sensor, figures, read):
    left, low, charge = (
        store(sensor, each, day) for day, each in enumerate((clouds(), clouds(5, 20), clouds(unit="pC")))
    )
    one, other = figures("measurement_compare", left.pk, other=low.pk)
    assert one["layout"]["yaxis"] == other["layout"]["yaxis"]
    assert one["data"][0]["scale"] == other["data"][0]["scale"]
    assert "do not convert" in read("measurement_compare", left.pk, other=charge.pk)


def test_the_second_pattern_is_a_year_older_or_the_nearest_to_a_day(admin_client, sensor):
    *earlier, left = (store(sensor, clouds(), days) for days in (-700, -360, -30, 0))
    url = reverse("measurement_compare", args=[left.pk])
    assert admin_client.get(url).context["right"] == earlier[1]
    assert admin_client.get(url, {"day": "2026-03-04"}).context["right"] == earlier[2]


def test_another_plants_pattern_cannot_be_compared(client, viewer, sensor, other_sensor):
    own, foreign = store(sensor, clouds()), store(other_sensor, clouds())
    client.force_login(viewer)
    url = reverse("measurement_compare", args=[own.pk])
    assert "Hilltop" not in client.get(url).text
    assert [
        client.get(url, query).status_code for query in ({"other": foreign.pk}, {"sensor": other_sensor.pk})
    ] == [404] * 2


def test_a_long_history_plays_from_its_first_pattern_to_its_last(admin_client, sensor):
    pattern = Pattern.from_matrix(np.eye(8, dtype=int), (0, 1), "mV", 1)
    ids = [store(sensor, pattern, day).pk for day in range(2 * MOST_FRAMES - 1)]
    url = reverse("sensor_frames", args=[sensor.pk])
    assert [frame["id"] for frame in admin_client.get(url).json()["frames"]] == ids[::2]
    short = admin_client.get(url, {"last": "2026-03-06"}).json()
    assert ([frame["id"] for frame in short["frames"]], short["thinned"]) == (ids[:3], False)


def test_crosstalk_is_named_and_shaded_on_the_phase_that_picks_it_up(sensor, generator, read, figures):
    store(sensor, clouds())
    store(generator.sensors.create(phase="B"), clouds(125, 60))
    assert "Phase B picks up the clouds of Phase A, at 30%" in read("generator_phases", generator.pk)
    assert [bool(each["layout"]["shapes"]) for each in figures("generator_phases", generator.pk)] == [
        False,
        True,
    ]


def test_measurements_of_two_visits_are_not_compared(sensor, generator, read):
    store(sensor, clouds(-25))
    later = generator.sensors.create(phase="B")
    store(later, clouds(35))
    store(later, clouds(35), days=3)
    assert "1 pair was not compared" in read("generator_phases", generator.pk)
    assert "Phase-to-phase discharge, suspected" in read("generator_phases", generator.pk, day="2026-03-04")
