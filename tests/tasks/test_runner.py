from datetime import timedelta

import pytest
from django.utils import timezone

from classifier.model import ModelError
from dashboard.fleet.models import Plant
from dashboard.jobs import claims, queueing
from dashboard.jobs.models import Job, Kind, Queue, State
from tasks import runner


@pytest.fixture
def start(db, monkeypatch):
    """`start(work)` queues a job that calls `work(job, progress)`, and stores a plant as its outcome."""

    def queue(work=lambda job, progress: None):
        def train(job, progress):
            work(job, progress)
            return lambda: Plant.objects.create(slug=f"outcome-{Plant.objects.count()}")

        monkeypatch.setattr(runner, "import_string", lambda path: runner.recorded(train))
        return queueing.start(Kind.RETRAINING, None)

    return queue


def outcome(job):
    job.refresh_from_db()
    return job.state, Plant.objects.count()


def lapse():
    Job.objects.exclude(lease_until=None).update(lease_until=timezone.now() - timedelta(seconds=1))


def die(job, progress):
    raise SystemExit


def test_a_redelivered_job_stores_one_outcome(start):
    job = start(lambda job, progress: runner.run_due())
    runner.run_due()
    runner.run_due()
    assert outcome(job) == (State.DONE, 1)


def test_one_job_of_a_kind_is_under_way_at_a_time(start):
    assert start()
    assert start() is None
    runner.run_due()
    assert start()


def test_progress_shows_in_the_row(start):
    seen = []

    def work(job, progress):
        progress(0.25, "Measuring")
        seen.extend(Job.objects.values_list("state", "share", "step"))

    start(work)
    runner.run_due()
    assert seen == [(State.RUNNING, 0.25, "Measuring")]


@pytest.mark.parametrize("reports_again", [True, False])
def test_a_cancelled_job_stores_nothing(start, reports_again):
    def work(job, progress):
        queueing.cancel(job)
        if reports_again:
            progress(0.5, "Going on")
            pytest.fail("The job went on.")

    job = start(work)
    runner.run_due()
    assert outcome(job) == (State.CANCELLED, 0)


def test_a_job_that_kills_its_worker_is_tried_three_times(start):
    job = start(die)
    for _ in range(3):
        with pytest.raises(SystemExit):
            runner.run_due()
        runner.run_due()  # Its lease still holds.
        lapse()
    runner.run_due()
    assert outcome(job) == (State.FAILED, 0)
    assert "3 times" in job.error


def test_a_long_step_keeps_its_lease(start, monkeypatch):
    def work(job, progress):
        for later in [timezone.now() + timedelta(seconds=25 * step) for step in (1, 2, 3)]:
            monkeypatch.setattr(timezone, "now", lambda later=later: later)
            assert claims.take(Queue.TRAINING) is None
            claims.tend()

    job = start(work)
    runner.run_due()
    assert outcome(job) == (State.DONE, 1)


def test_a_stopping_worker_puts_its_job_back_at_no_cost(start, monkeypatch):
    monkeypatch.setattr(claims.stopping, "is_set", lambda: True)
    job = start(lambda job, progress: progress(0.5, "Measuring"))
    runner.run(claims.take(Queue.TRAINING))
    assert (*outcome(job), job.attempts) == (State.QUEUED, 0, 0)
    assert claims.take(Queue.TRAINING).job == job


@pytest.mark.parametrize(
    ("error", "state", "said"),
    [(ModelError("Label more."), State.REJECTED, "Label more."), (KeyError(7), State.FAILED, runner.BUG)],
)
def test_bad_input_is_told_from_a_bug(start, error, state, said):
    def work(job, progress):
        raise error

    job = start(work)
    runner.run_due()
    assert (*outcome(job), job.error) == (state, 0, said)
    assert ("KeyError" in job.traceback) == (state == State.FAILED)
