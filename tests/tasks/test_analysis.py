import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import psycopg
import pytest
from django.db import OperationalError, connection, connections
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from classifier.pattern import Pattern
from classifier.pipeline import Settings, analyse
from classifier.readers import File, native
from dashboard.fleet.models import Sensor
from dashboard.jobs import claims
from dashboard.jobs.models import Job, Queue
from dashboard.learning.labels import actions
from dashboard.measurements import jobs
from dashboard.measurements.models import (
    Analysis,
    Label,
    Measurement,
    SourceLevel,
    Status,
    StoredPattern,
)
from dashboard.measurements.phase_reference import set_phase_offset
from dashboard.uploads import corrections
from dashboard.uploads.ingest import ingest
from dashboard.uploads.models import Batch
from tasks import analysis, runner

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


@pytest.fixture
def job(sensor, simulated_file):
    return ingest(sensor, [simulated_file()], NOON)[0].measurement


@pytest.fixture
def batch(sensor, simulated_file, monkeypatch):
    monkeypatch.setattr(analysis, "SLICE_S", 60)
    return [ingest(sensor, [simulated_file(seed)], NOON)[0].measurement.pk for seed in (1, 2, 3)]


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


def log_line():
    return Batch.objects.create().lines.create(name="log.csv", record=0)


def statuses():
    return list(Measurement.objects.order_by("pk").values_list("status", flat=True))


def let_leases_run_out():
    Job.objects.exclude(lease_until=None).update(lease_until=timezone.now() - timedelta(seconds=1))


def take():
    """Claim a batch as a worker that then dies, and return its measurements' ids."""
    claim = claims.take(Queue.ANALYSIS)
    return [job.key for job in claim.jobs] if claim else []


def run_a_batch(queue=Queue.ANALYSIS):
    if claim := claims.take(queue):
        runner.run(claim)


def test_the_summary_columns_copy_the_result(measurement):
    result = measurement.analysis.result
    assert (measurement.verdict, measurement.source_list) == (result["verdict"], result["sources"])
    assert {"positive": measurement.qm_positive, "negative": measurement.qm_negative} == result["qm"]
    assert {"positive": measurement.nqn_positive, "negative": measurement.nqn_negative} == result["nqn"]
    levels = {level["source"]: level["qm"]["positive"] for level in result["by_source"]}
    assert levels
    assert dict(measurement.levels.values_list("source", "qm_positive")) == levels


def test_redelivered_job_stores_one_result(job, django_assert_num_queries):
    run_a_batch()
    with django_assert_num_queries(1):
        run_a_batch()
    assert Analysis.objects.count() == 1


def test_a_batch_is_analysed_again_in_the_queries_of_one_job(batch, run_jobs):
    def queries_for(ids):
        jobs.requeue(Measurement.objects.filter(pk__in=ids))
        with CaptureQueriesContext(connection) as queries:
            run_a_batch(Queue.BULK)
        return len(queries)

    run_jobs()
    assert queries_for(batch) == queries_for(batch[:1]) <= 18
    assert statuses() == [Status.DONE] * 3


def test_each_job_of_a_batch_gets_its_own_result(batch, run_jobs):
    run_jobs()
    rows = list(Measurement.objects.order_by("pk"))
    assert len({row.analysis.result["pulses"] for row in rows}) == 3
    for row in rows:
        alone = analyse(row.pattern.load(), settings=Settings(nqn_span=row.analysis.result["nqn_span"]))
        assert row.analysis.result == json.loads(json.dumps(asdict(alone)))
        assert (row.analysis.measurement_id, row.qm_positive) == (row.pk, alone.qm.positive)
        assert sorted(row.levels.values_list("source", flat=True)) == sorted(alone.sources)


def test_the_jobs_of_a_dead_workers_batch_are_tried_again_one_at_a_time(batch):
    assert take() == batch
    let_leases_run_out()
    assert [take() for _ in batch] == [[pk] for pk in batch]


def test_a_slow_job_leaves_the_rest_of_its_batch_to_others(batch, monkeypatch):
    monkeypatch.setattr(analysis, "SLICE_S", 0)
    run_a_batch()
    assert statuses() == [Status.DONE, Status.QUEUED, Status.QUEUED]
    assert take() == batch[1:]


def test_a_result_that_the_database_refuses_fails_no_other_job(batch, monkeypatch, run_jobs):
    def spoiled(pattern, *given):
        first_pulses.append(pattern.pulses)
        result = analyse(pattern, *given)
        return replace(result, model=None) if pattern.pulses == first_pulses[0] else result

    first_pulses = []
    monkeypatch.setattr(analysis, "analyse", spoiled)
    run_jobs()
    assert statuses() == [Status.FAILED, Status.DONE, Status.DONE]
    assert StoredPattern.objects.count() == 2


def test_a_correction_in_mid_batch_spares_the_other_jobs(batch, during_analysis):
    during_analysis(lambda: corrections.read_again(Measurement.objects.get(pk=batch[1])))
    run_a_batch()
    assert statuses() == [Status.DONE, Status.QUEUED, Status.DONE]


@pytest.mark.fleet
def test_a_locked_row_holds_up_no_other_result(transactional_db, batch, during_analysis, require):
    require(connection.vendor == "postgresql", "needs DATABASE_URL (PostgreSQL)")
    with psycopg.connect(**connection.get_connection_params()) as other:
        lock = "SELECT 1 FROM dashboard_measurement WHERE id = %s FOR UPDATE"
        during_analysis(lambda: other.execute(lock, [batch[1]]))
        with ThreadPoolExecutor(1) as worker:
            worker.submit(run_a_batch)
            deadline = time.monotonic() + 30
            while Status.DONE not in (meanwhile := statuses()) and time.monotonic() < deadline:
                time.sleep(0.02)
            other.rollback()
            worker.submit(connections.close_all)
    assert meanwhile == [Status.DONE, Status.QUEUED, Status.DONE]
    assert take() == [batch[1]]


def test_a_log_that_arrives_in_mid_job_is_joined(sensor, simulated_file, during_analysis, run_jobs):
    ingest(sensor, [File("2026-03-04T12-00.npz", simulated_file().data)])
    at = sensor.plant.localise(datetime(2026, 3, 4, 12))
    during_analysis(lambda: sensor.generator.logged_conditions.create(at=at, load_mw=50, line=log_line()))
    run_jobs()
    assert Measurement.objects.values_list("measured_at", "load_mw").get() == (at, 50)


@pytest.mark.parametrize("order", ["AB", "BA", "BC"])
def test_one_three_phase_file_sent_to_two_sensors_gives_one_measurement_a_phase(order, sensor, run_jobs):
    sensors = {"A": sensor} | {phase: sensor.generator.sensors.create(phase=phase) for phase in "BC"}
    rows = "".join(f"{channel},{phase},5\n" for channel in "ABC" for phase in range(0, 360, 10))
    for phase in order:
        ingest(sensors[phase], [File("all.csv", f"channel,phase_deg,amplitude_mV\n{rows}".encode())], NOON)
    run_jobs()
    assert sorted(Measurement.objects.with_results().values_list("sensor__phase", flat=True)) == list("ABC")


def test_conditions_logged_in_mid_job_are_kept(batch, during_analysis, run_jobs):
    during_analysis(lambda: Measurement.objects.update(load_mw=80))
    run_jobs()
    assert list(Measurement.objects.values_list("load_mw", "status")) == [(80, Status.DONE)] * 3


@pytest.mark.parametrize("by_two_workers", [False, True])
def test_two_copies_that_are_read_at_once_are_one_measurement(
    by_two_workers, sensor, simulated_file, during_analysis, run_jobs
):
    names = ("2026-03-04T12-00.npz", "2026-03-04T12-00 copy.npz")
    ingest(sensor, [File(names[0], simulated_file().data)])
    first = claims.take(Queue.ANALYSIS) if by_two_workers else None
    ingest(sensor, [File(names[1], simulated_file().data)])
    if first:
        during_analysis(run_a_batch)
        runner.run(first)
    run_jobs()
    assert sorted(statuses()) == [Status.DONE, Status.REJECTED]


def test_a_claimed_job_is_nobody_elses_until_its_lease_runs_out(job):
    assert [take(), take()] == [[job.pk], []]
    let_leases_run_out()
    assert take() == [job.pk]


def test_a_file_that_kills_its_worker_is_given_up_after_three_tries(job, run_jobs):
    for _ in range(3):
        assert take()
        let_leases_run_out()
    run_jobs()
    job.refresh_from_db()
    assert (job.status, job.error, Job.objects.filter(kind="analysis").count()) == (
        Status.FAILED,
        analysis.GAVE_UP,
        0,
    )


def test_an_overtaken_worker_stores_nothing(job, during_analysis, run_jobs):
    during_analysis(lambda: (let_leases_run_out(), run_jobs()))
    run_a_batch()
    assert (Analysis.objects.count(), StoredPattern.objects.count()) == (1, 1)
    assert Measurement.objects.get().status == Status.DONE


def test_a_slow_worker_that_nobody_overtook_finishes(job, during_analysis):
    during_analysis(let_leases_run_out)
    run_a_batch()
    assert Measurement.objects.get().status == Status.DONE


def test_an_offset_changed_in_mid_job_is_not_missed(job, sensor, during_analysis, run_jobs):
    during_analysis(lambda: set_phase_offset(sensor, 90))
    run_jobs()
    assert Analysis.objects.get().phase_offset_deg == 90


@pytest.mark.parametrize("kind", ["interference", "sources"])
def test_a_label_given_in_mid_job_is_not_lost(kind, slot_measurement, admin_user, during_analysis, run_jobs):
    def give(kind):
        label = Label(measurement=slot_measurement, kind=kind, sources="Slot" * (kind == "sources"))
        actions.give([label], admin_user)

    give("und")
    during_analysis(lambda: give(kind))
    run_jobs()
    row = Measurement.objects.get()
    assert (row.label.kind, row.status) == (kind, Status.DONE)
    assert row.qm_positive == (slot_measurement.qm_positive if kind == "sources" else None)


@pytest.mark.parametrize(
    ("amplitude_range", "unit", "top"),
    [((-250, 250), "mV", 250), ((-0.3, 0.1), "mV", 0.3), ((0, 700), "pC", 700), ((-70, 0), "dBm", 0)],
)
def test_a_matrix_gives_its_full_scale(amplitude_range, unit, top, sensor, run_jobs):
    pattern = Pattern.from_matrix(np.ones((30, 64), int), amplitude_range, unit, 1.0, 50.0)
    ingest(sensor, [File("matrix.npz", native.to_npz(pattern))], NOON)
    run_jobs()
    assert Measurement.objects.get().full_scale == top


def test_a_list_of_pulses_gives_no_full_scale(sensor, run_jobs):
    rows = "".join(f"{phase},{phase + 5}\n" for phase in range(0, 360, 7))
    ingest(sensor, [File("list.csv", f"phase_deg,amplitude_mV\n{rows}".encode())], NOON)
    run_jobs()
    assert Measurement.objects.values_list("status", "full_scale").get() == (Status.DONE, None)


@pytest.mark.parametrize(("stated", "stored"), [(None, 250), (340, 340)])
def test_a_reanalysis_fills_only_an_empty_full_scale(
    stated, stored, slot_measurement, during_analysis, run_jobs
):
    jobs.requeue(Measurement.objects.all())
    during_analysis(lambda: Measurement.objects.update(full_scale=stated))
    run_jobs()
    assert Measurement.objects.get().full_scale == stored


def test_a_measurement_removed_in_mid_job_leaves_nothing(job, during_analysis, run_jobs):
    during_analysis(lambda: corrections.remove(job))
    run_jobs()
    assert not any(model.objects.exists() for model in (Analysis, SourceLevel, StoredPattern))


def test_a_bug_fails_the_job_with_a_traceback_and_it_can_be_retried(job, during_analysis, run_jobs):
    during_analysis(lambda: 1 / 0)
    run_jobs()
    job.refresh_from_db()
    assert (job.status, job.error) == (Status.FAILED, analysis.BUG)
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
    claims.tend()
    Job.objects.update(due_at=timezone.now())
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


def test_a_reanalysis_does_not_put_an_awaited_upload_at_the_back(job):
    jobs.requeue(Measurement.objects.all())
    assert take() == [job.pk]
