from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from classifier.pipeline import analyse
from classifier.readers import File
from dashboard import corrections, jobs
from dashboard.celery import app
from dashboard.ingest import ingest
from dashboard.models import Analysis, Measurement, Priority, Sensor, SourceLevel, Status, StoredPattern
from tasks import analysis, leases, sweeper

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


@pytest.fixture
def job(sensor, simulated_file):
    return ingest(sensor, [simulated_file()], NOON)[0].measurement


@pytest.fixture
def during_analysis(monkeypatch):
    """Have something happen while the next job is in the pipeline."""

    def arrange(event):
        def interrupted(*arguments):
            monkeypatch.setattr(analysis, "analyse", analyse)
            event()
            return analyse(*arguments)

        monkeypatch.setattr(analysis, "analyse", interrupted)

    return arrange


def let_leases_run_out():
    Measurement.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))


def test_the_summary_columns_copy_the_result(measurement):
    result = measurement.analysis.result
    assert (measurement.verdict, measurement.source_list) == (result["verdict"], result["sources"])
    assert {"positive": measurement.qm_positive, "negative": measurement.qm_negative} == result["qm"]
    assert {"positive": measurement.nqn_positive, "negative": measurement.nqn_negative} == result["nqn"]
    levels = {level["source"]: level["qm"]["positive"] for level in result["by_source"]}
    assert levels
    assert dict(measurement.levels.values_list("source", "qm_positive")) == levels


def test_redelivered_job_stores_one_result(job, django_assert_num_queries):
    analysis.run(job.pk)
    with django_assert_num_queries(1):
        analysis.run(job.pk)
    assert Analysis.objects.count() == 1


def test_a_job_takes_few_queries(measurement, sensor, simulated_file, django_assert_max_num_queries):
    [receipt] = ingest(sensor, [simulated_file(1)], NOON)
    with django_assert_max_num_queries(13):  # Two of them open and close the transaction.
        analysis.run(receipt.measurement.pk)


def test_a_claimed_job_is_nobody_elses_until_its_lease_runs_out(job):
    assert leases.claim(job.pk)
    assert leases.claim(job.pk) is None
    assert leases.offer(Priority.FRESH, 10) == []
    let_leases_run_out()
    assert leases.offer(Priority.FRESH, 10) == [job.pk]


def test_a_file_that_kills_its_worker_is_given_up_after_three_tries(job, run_jobs):
    for _ in range(3):
        assert leases.claim(job.pk)
        let_leases_run_out()
    run_jobs()
    job.refresh_from_db()
    assert (job.status, job.error, job.due_at) == (Status.FAILED, leases.GAVE_UP, None)


def test_an_overtaken_worker_stores_nothing(job, during_analysis, run_jobs):
    during_analysis(lambda: (let_leases_run_out(), run_jobs()))
    analysis.run(job.pk)
    assert (Analysis.objects.count(), StoredPattern.objects.count()) == (1, 1)
    assert Measurement.objects.get().status == Status.DONE


def test_a_slow_worker_that_nobody_overtook_finishes(job, during_analysis):
    during_analysis(lambda: (let_leases_run_out(), leases.offer(Priority.FRESH, 1)))
    analysis.run(job.pk)
    assert Measurement.objects.get().status == Status.DONE


def test_an_offset_changed_in_mid_job_is_not_missed(job, sensor, during_analysis, run_jobs):
    during_analysis(lambda: corrections.set_phase_offset(sensor, 90))
    run_jobs()
    assert Analysis.objects.get().phase_offset_deg == 90


def test_a_measurement_removed_in_mid_job_leaves_nothing(job, during_analysis, run_jobs):
    during_analysis(lambda: corrections.remove(job))
    run_jobs()
    assert not any(model.objects.exists() for model in (Analysis, SourceLevel, StoredPattern))


def test_a_bug_fails_the_job_with_a_traceback_and_it_can_be_retried(job, during_analysis, run_jobs):
    during_analysis(lambda: 1 / 0)
    run_jobs()
    job.refresh_from_db()
    assert (job.status, job.error, job.attempts) == (Status.FAILED, analysis.BUG, 1)
    assert "ZeroDivisionError" in job.traceback
    corrections.read_again(job)
    run_jobs()
    assert Measurement.objects.values_list("status", "traceback").get() == (Status.DONE, "")


def test_a_database_outage_does_not_fail_the_job(job, during_analysis, run_jobs):
    def outage():
        raise OperationalError

    during_analysis(outage)
    with pytest.raises(OperationalError):
        run_jobs()
    let_leases_run_out()
    run_jobs()
    assert Measurement.objects.get().status == Status.DONE


def test_another_model_keeps_the_earlier_result(measurement, monkeypatch, run_jobs):
    monkeypatch.setattr(analysis, "analyse", lambda *given: replace(analyse(*given), model="site-2"))
    jobs.requeue(Measurement.objects.all())
    run_jobs()
    assert set(Analysis.objects.values_list("model", flat=True)) == {measurement.model, "site-2"}
    assert Measurement.objects.values_list("model", "analysis__model").get() == ("site-2", "site-2")


def test_the_first_analysis_fixes_the_nqn_span(measure):
    first, second = measure(1), measure(2)
    assert first.unit == second.unit
    span = first.analysis.result["nqn_span"]
    assert second.analysis.result["nqn_span"] == span
    assert Sensor.objects.get().nqn_spans == {first.unit: span}


def test_two_first_analyses_at_once_agree_on_the_span(job, simulated_file, during_analysis, run_jobs):
    during_analysis(lambda: Sensor.objects.update(nqn_spans={"mV": 123.0}))
    run_jobs()
    assert Analysis.objects.get().result["nqn_span"] == 123


def test_each_channel_of_a_file_becomes_a_measurement(sensor, run_jobs):
    rows = "".join(f"{channel},{phase},5\n" for channel in "12" for phase in range(0, 360, 10 * int(channel)))
    ingest(sensor, [File("two.csv", f"channel,phase_deg,amplitude_mV\n{rows}".encode())], NOON)
    run_jobs()
    for measurement in Measurement.objects.all():
        corrections.read_again(measurement)
    run_jobs()
    pulses = Measurement.objects.order_by("channel").values_list("analysis__result__pulses", "measured_at")
    assert list(pulses) == [(36, NOON), (18, NOON)]


def test_latest_of_skips_what_has_no_result(measure, sensor, other_sensor):
    newest = measure(1, measured_at=NOON)
    measure(2, measured_at=NOON - timedelta(days=1))
    ingest(sensor, [File("a.csv", b"queued")], NOON + timedelta(days=1))
    assert list(Measurement.objects.latest_of(Sensor.objects.all())) == [newest]


def test_a_bulk_backlog_stays_in_the_database_and_out_of_a_fresh_uploads_way(job, sensor):
    Measurement.objects.bulk_create(
        Measurement(sensor=sensor, **jobs.queued(Priority.BULK)) for _ in range(100)
    )
    with app.connection_for_write() as broker:
        sweeper.sweep(broker)
        sweeper.sweep(broker)
        waiting = {queue: broker.default_channel.queue_purge(queue) for queue in jobs.QUEUES.values()}
    assert waiting == {"analysis": 1, "bulk": sweeper.QUEUE_DEPTH}
