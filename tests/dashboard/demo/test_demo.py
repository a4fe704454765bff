"""The demo's stories, through the real ingest and pipeline."""

from collections import Counter

import pytest
from django.utils import timezone

from classifier.ageing.model import shipped_model
from dashboard.demo import filling, fleet
from dashboard.fleet.models import Generator, MaintenanceEvent, Plant
from dashboard.health.models import Grade
from dashboard.jobs.models import Job
from dashboard.learning.ageing.periods import images
from dashboard.measurements.models import Measurement


@pytest.fixture
def today(db):
    fleet.create(timezone.localdate())
    return timezone.localdate()


@pytest.fixture
def story(today, run_jobs):
    """`story(unit, phase, *months_ago)` are those measurements, oldest first."""

    def measurements(name, phase, *months_ago):
        channel = [(unit.name, each) for unit, each in fleet.CHANNELS].index((name, phase))
        filling.fill([(channel, ago) for ago in months_ago], today)
        run_jobs()
        return Measurement.objects.filter(sensor__generator__name=name, sensor__phase=phase).order_by(
            "measured_at"
        )

    return measurements


def test_every_sensor_has_three_years_with_its_latest_reading_first():
    schedule = filling.schedule()
    assert len(set(schedule)) == 12 * 3 * 36
    assert {months_ago for _, months_ago in schedule[:36]} == {0}


def test_most_of_the_fleet_is_quiet_and_all_of_it_simulated(today, run_jobs):
    filling.fill(filling.schedule()[:36], today)
    assert set(Measurement.objects.values_list("simulated", flat=True)) == {True}
    assert set(Job.objects.filter(kind="analysis").values_list("queue", flat=True)) == {"bulk"}
    run_jobs()
    assert (Plant.objects.filter(simulated=True).count(), Generator.objects.count()) == (3, 12)
    assert Counter(Measurement.objects.values_list("verdict", flat=True))["und"] >= 28
    assert filling.progress() == (today, filling.schedule()[36:])


def test_slot_discharge_doubles_in_the_last_year(story):
    then, now = story("Alder 2", "B", 12, 0)
    assert then.sources == now.sources == "Slot"
    assert now.qm_positive > 2 * then.qm_positive


def test_tracking_ends_with_the_cleaning(story):
    before, after = story("Birch 1", "A", 9, 8)
    assert before.measured_at.date() < MaintenanceEvent.objects.get().date < after.measured_at.date()
    assert "Trk" in before.sources
    assert "Trk" not in after.sources


def test_the_noisy_sensor_names_no_source(story):
    before, after = story("Cedar 3", "C", 20, 0)
    assert before.sources == after.sources == ""
    assert "exciter_pulses" in after.flags
    assert after.analysis.result["qm_raw"]["positive"] > 5 * before.analysis.result["qm_raw"]["positive"]


@pytest.mark.parametrize(
    ("name", "phase", "words"),
    [
        ("Alder 2", "B", "Slot discharge on phase B has risen"),
        ("Birch 1", "A", "Surface tracking on phase A ended with the cleaning"),
        ("Cedar 3", "C", "The sensor on phase C has been noisy"),
    ],
)
def test_each_story_is_told_in_a_sentence(story, name, phase, words):
    assessment = story(name, phase, *range(22))[0].sensor.assessment
    assert words in " ".join(each["summary"] for each in assessment.findings)
    assert (assessment.grade == Grade.ACT) == (name == "Alder 2")


def test_the_ageing_voids_pass_from_start_to_middle(story):
    measurements = list(story("Alder 4", "C", 33, 0))
    assert [each.sources for each in measurements] == ["InV", "InV"]
    assert [shipped_model().stage_of(image)[0] for image in images(measurements)] == ["start", "middle"]
