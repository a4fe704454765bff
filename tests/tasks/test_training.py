from datetime import timedelta

import pytest
from django.utils import timezone

from classifier.model import ModelError
from dashboard.fleet.models import Plant
from dashboard.jobs.models import TrainingJob
from dashboard.learning import training_jobs
from tasks import training

Kind, State = TrainingJob.Kind, TrainingJob.State


@pytest.fixture
def start(db, monkeypatch):
    """`start(work)` queues a job that calls `work(job, progress)`, and stores a plant as its outcome."""

    def queue(work=lambda job, progress: None):
        def runner(job, progress):
            work(job, progress)
            return lambda: Plant.objects.create(slug=f"outcome-{Plant.objects.count()}")

        monkeypatch.setattr(training, "import_string", lambda path: runner)
        return training_jobs.start(Kind.RETRAINING, None)

    return queue


def outcome(job):
    job.refresh_from_db()
    return job.state, Plant.objects.count()


def lapse():
    training_jobs.unfinished().update(due_at=timezone.now() - timedelta(seconds=1))


def die(job, progress):
    raise SystemExit


def test_a_redelivered_job_stores_one_outcome(start):
    job = start(lambda job, progress: training.run(job.pk))
    training.run_due()
    training.run(job.pk)
    assert outcome(job) == (State.DONE, 1)


def test_one_job_of_a_kind_is_under_way_at_a_time(start):
    assert start()
    assert start() is None
    training.run_due()
    assert start()


def test_progress_shows_in_the_row(start):
    seen = []

    def work(job, progress):
        progress(0.25, "Measuring")
        seen.extend(TrainingJob.objects.values_list("state", "share", "step"))

    start(work)
    training.run_due()
    assert seen == [(State.RUNNING, 0.25, "Measuring")]


@pytest.mark.parametrize("reports_again", [True, False])
def test_a_cancelled_job_stores_nothing(start, reports_again):
    def work(job, progress):
        training_jobs.cancel(job)
        if reports_again:
            progress(0.5, "Going on")
            pytest.fail("The job went on.")

    job = start(work)
    training.run_due()
    assert outcome(job) == (State.CANCELLED, 0)


def test_a_job_that_kills_its_worker_is_tried_three_times(start):
    job = start(die)
    for _ in range(3):
        with pytest.raises(SystemExit):
            training.run_due()
        training.run_due()  # Its lease still holds.
        lapse()
    training.run_due()
    assert outcome(job) == (State.FAILED, 0)
    assert "3 times" in job.error


def test_a_long_step_keeps_its_lease(start):
    def work(job, progress):
        lapse()
        assert training.renew_leases()
        assert training.offer() is None

    job = start(work)
    training.run_due()
    assert outcome(job) == (State.DONE, 1)


def test_a_stopping_worker_puts_its_job_back_at_no_cost(start, monkeypatch):
    monkeypatch.setattr(training.stopping, "is_set", lambda: True)
    job = start(lambda job, progress: progress(0.5, "Measuring"))
    training.run(job.pk)
    assert (*outcome(job), job.attempts) == (State.QUEUED, 0, 0)
    assert training.offer() == job.pk


@pytest.mark.parametrize(
    ("error", "state", "said"),
    [(ModelError("Label more."), State.REJECTED, "Label more."), (KeyError(7), State.FAILED, training.BUG)],
)
def test_bad_input_is_told_from_a_bug(start, error, state, said):
    def work(job, progress):
        raise error

    job = start(work)
    training.run_due()
    assert (*outcome(job), job.error) == (state, 0, said)
    assert ("KeyError" in job.traceback) == (state == State.FAILED)
