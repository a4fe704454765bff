"""What changes while an analysis runs is not lost."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import psycopg
import pytest
from django.db import connection, connections

from classifier.readers import File
from dashboard.fleet.models import Sensor
from dashboard.jobs import claims
from dashboard.jobs.models import Queue
from dashboard.learning.labels import actions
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
from dashboard.uploads.delivery import ingest
from dashboard.uploads.models import Batch
from tasks import runner
from tests.tasks.analysis.workers import run_a_batch, statuses, take


def log_line():
    return Batch.objects.create().lines.create(name="log.csv", record=0)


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


def test_a_measurement_removed_in_mid_job_leaves_nothing(job, during_analysis, run_jobs):
    during_analysis(lambda: corrections.remove(job))
    run_jobs()
    assert not any(model.objects.exists() for model in (Analysis, SourceLevel, StoredPattern))


def test_two_first_analyses_at_once_agree_on_the_span(job, simulated_file, during_analysis, run_jobs):
    during_analysis(lambda: Sensor.objects.update(nqn_spans={"mV": 123.0}))
    run_jobs()
    assert Analysis.objects.get().result["nqn_span"] == 123
