"""From rows to stored grades and alerts, and on to the pages and the API."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from dashboard.health import condition_of, thinning
from dashboard.health.thinning import NEWEST, worth_reading
from dashboard.models import Alert, Assessment, Grade, Limit, Measurement, Token
from tasks import health


def test_old_readings_in_any_order_give_the_alert_that_they_imply(report, rising, sensor, client):
    for at in random.Random(0).sample(range(len(rising)), len(rising)):
        report(rising, days_ago=900, only=[at])
    bearer = {"Authorization": f"Bearer {Token.issue('reader', None)}"}
    answer = client.get(f"/api/v1/alerts?sensor={sensor.pk}", headers=bearer).json()
    assert [(each["kind"], each["state"]) for each in answer["items"]] == [("fast_rise", "open")]
    assert client.get(f"/api/v1/alerts?sensor={sensor.pk + 1}", headers=bearer).json()["count"] == 0


def test_volts_and_millivolts_are_one_series(report, rising):
    report([each / 1000 for each in rising], unit="V", only=range(14))
    report(rising, only=range(14, 18))
    assert "doubled" in Alert.objects.get().summary


def test_a_dense_history_is_thinned_and_still_shows_its_rise(report, sensor):
    report([100.0] * 600 + [250.0] * 400, every=1 / 24)
    assert NEWEST + 3 * 29 <= worth_reading(sensor).count() <= NEWEST + 3 * 31
    assert Alert.objects.get().kind == "fast_rise"


def test_thinning_takes_the_first_result_in_each_part_of_a_day(sensor, monkeypatch):
    monkeypatch.setattr(thinning, "NEWEST", 1)
    start = datetime(2026, 3, 4, tzinfo=UTC)
    Measurement.objects.bulk_create(
        Measurement(sensor=sensor, measured_at=start + timedelta(hours=hour), has_result=hour != 24)
        for hour in [*range(48), 100, 101, 102, 103]
    )
    times = worth_reading(sensor).values_list("measured_at", flat=True)
    hours = sorted((at - start) / timedelta(hours=1) for at in times)
    assert hours == [0, 10, 20, 25, 34, 44, 100, 102, 103]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite counts its steps")
def test_the_databases_work_does_not_grow_with_the_density_of_a_history(generator):
    def steps(phase, count):
        sensor, taken = generator.sensors.create(phase=phase), []
        times = [timezone.now() - timedelta(days=10 * at / count) for at in range(count)]
        Measurement.objects.bulk_create(
            Measurement(sensor=sensor, measured_at=at, has_result=True) for at in times
        )
        connection.connection.set_progress_handler(lambda: taken.append(1), 100)
        list(worth_reading(sensor).values_list("pk"))
        connection.connection.set_progress_handler(None, 0)
        return len(taken)

    assert steps("A", 4000) < 1.3 * steps("B", 1000)


def test_a_limit_takes_effect_and_the_narrowest_applies(report, generator, run_jobs, admin_client):
    report([100.0] * 6)
    assert "level not assessed" in admin_client.get("/").text
    admin_client.post(
        reverse("alert_limit_add"), {"unit": "V", "warning": 0.05, "action": 0.09, "basis": "Ours"}
    )
    run_jobs()
    assert (condition_of(generator).grade, Alert.objects.get().kind) == (Grade.ACT, "high_level")
    Limit.objects.create(plant=generator.plant, generator=generator, warning=500, basis="Its own")
    run_jobs()
    assert (condition_of(generator).grade, Alert.objects.get().state) == (Grade.NORMAL, "closed")
    assert "level not assessed" not in admin_client.get("/").text


def test_a_closed_alert_stays_closed_until_the_defect_doubles_again(report, rising, admin_client):
    report(rising, days_ago=130)
    url = reverse("alert_act", args=[Alert.objects.get().pk])
    assert "Say why" in admin_client.post(url, {"action": "closed"}).text
    admin_client.post(url, {"action": "closed", "text": "Known."})
    report([270.0], days_ago=100)
    assert Alert.objects.get().state == "closed"
    report([550.0, 560.0, 570.0])
    assert [each.action for each in Alert.objects.get().events.all()] == ["raised", "closed", "worsened"]
    assert Alert.objects.get().state == "open"


def test_a_defect_that_was_closed_as_a_lesser_one_also_opens_when_it_doubles(report, rising):
    report(rising, days_ago=130)
    Alert.objects.update(state="closed", raised_log_level=None)  # Only the strongest source has a level.
    report([270.0], days_ago=100)
    assert Alert.objects.get().state == "closed"
    report([550.0, 560.0, 570.0])
    assert Alert.objects.get().state == "open"


def test_a_sensor_falls_silent_as_time_passes(report, sensor, monkeypatch):
    sensor.interval_days = 1 / 24
    sensor.save()
    report([100.0] * 8, days_ago=0, every=1 / 24)
    assert not health.has_work()
    later = timezone.now() + timezone.timedelta(hours=7)
    monkeypatch.setattr(timezone, "now", lambda: later)
    health.run_due()
    assert Alert.objects.get().kind == "silent_sensor"


def test_a_label_changes_the_grade(slot_measurement, generator, admin_client, run_jobs):
    assert condition_of(generator).grade == Grade.INVESTIGATE
    admin_client.post(reverse("measurement_label", args=[slot_measurement.pk]), {"findings": ["Slot"]})
    run_jobs()
    assert condition_of(generator).grade == Grade.ACT


def test_a_change_during_an_assessment_is_not_lost(report, sensor, monkeypatch):
    report([100.0] * 4)
    sensor.save()
    health.collect_changes(rested=True)
    claimed = health._claim()
    sensor.save()
    health.collect_changes(rested=True)
    health.assess(claimed)
    assert health.due().exists()


def test_ten_like_generators_give_a_percentile(plant, report):
    for number in range(10):
        like = plant.generators.create(name=f"U{number}", voltage_kv=11, cooling="air")
        report([500.0 if number == 0 else 100.0 + number] * 4, sensor=like.sensors.create(phase="A"))
    highest = Assessment.objects.get(sensor__generator__name="U0")
    assert (highest.percentile, highest.grade) == (90, Grade.WATCH)


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("", "G1 A0"),
        ("order=name", "A0 G1"),
        ("grade=5", "G1"),
        ("search=doubled", "G1"),
        ("grade=x", "G1 A0"),
    ],
)
def test_the_fleet_is_ranked_and_filtered_by_its_url(query, names, report, rising, plant, admin_client):
    plant.generators.create(name="A0")
    report(rising)
    assert [each.name for each in admin_client.get(f"/?{query}").context["page"]] == names.split()
    assert len(admin_client.get(f"/?{query}&format=csv").text.splitlines()) == 1 + len(names.split())


def test_a_larger_fleet_takes_no_more_queries(report, rising, plant, admin_client):
    def queries():
        with CaptureQueriesContext(connection) as seen:
            for url in ("/", reverse("plant", args=[plant.pk]), reverse("alerts")):
                assert admin_client.get(url).status_code == 200
        return len(seen)

    report(rising)
    few = queries()
    for number in range(4):
        report(rising, sensor=plant.generators.create(name=f"U{number}").sensors.create(phase="B"))
    assert queries() == few


@pytest.mark.parametrize(("phase", "state"), [("B", "open"), ("A", "closed"), ("", "closed")])
def test_work_counts_only_for_the_phase_that_it_names(report, rising, sensor, run_jobs, phase, state):
    report(rising, days_ago=5)
    sensor.generator.events.create(date=timezone.now() - timedelta(days=2), kind="rewind", phase=phase)
    run_jobs()
    assert sensor.alerts.get().state == state


@pytest.mark.parametrize(("flags", "grade"), [("", Grade.NORMAL), ("clipping", Grade.CHECK)])
def test_a_clipped_reading_without_pd_is_no_all_clear(sensor, run_jobs, flags, grade):
    found = {"has_result": True, "status": "done", "verdict": "und", "unit": "mV", "flags": flags}
    sensor.measurements.create(measured_at=timezone.now(), **found)
    run_jobs()
    assert condition_of(sensor.generator).grade == grade


def test_a_limit_takes_only_a_method_that_readings_can_have(sensor, admin_client):
    for method in ("cumulative", "cumulative, 10 pulses/s"):
        limit = {"unit": "mV", "warning": 50, "basis": "Ours", "qm_method": method}
        admin_client.post(reverse("alert_limit_add"), limit)
    assert Limit.objects.get().qm_method == "cumulative, 10 pulses/s"


def test_a_rise_over_a_limit_asks_for_one_inspection(report, rising, generator):
    Limit.objects.create(warning=150, basis="Ours")
    report(rising)
    assert " ".join(condition_of(generator).outage_work).count("Inspect the winding") == 1
