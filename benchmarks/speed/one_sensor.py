"""One sensor with a long simulated history, and the timing of its assessment inside an installation."""

import gc
import os
import time
import timeit
from collections.abc import Callable
from datetime import timedelta

import numpy as np
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.speed.installation import peak_memory_mb
from classifier.readers import File, native
from classifier.simulate import simulate
from classifier.sources import Source
from dashboard.fleet.models import Plant
from dashboard.health.assessing import assess
from dashboard.health.models import Assessment
from dashboard.health.rates import month_of, recount
from dashboard.jobs.claims import Claim
from dashboard.measurements.models import Measurement
from dashboard.measurements.stored_values import renewed
from dashboard.uploads.delivery import ingest
from tasks import runner

RUNS = 5


def add_history(minutes: int, count: int) -> int:
    """A new sensor with copies of one analysed measurement, which vary in level and load. Returns its id."""
    rng, now = np.random.default_rng(count), timezone.now()
    plant = Plant.objects.create(name=f"Plant {count}", slug=f"plant-{count}", simulated=True)
    sensor = plant.generators.create(name="G1").sensors.create(phase="A", interval_days=minutes / 1440)
    pattern = simulate(np.random.default_rng(0), sources=[Source.SLOT]).pattern
    [receipt] = ingest(sensor, [File("simulated.npz", native.to_npz(pattern))], now)
    runner.run_due("analysis", "bulk")
    varied = "measured_at", "qm_positive", "qm_negative", "load_mw", "winding_temperature_c"
    fixed = ", ".join(
        f'"{each.column}"' for each in Measurement._meta.fields[1:] if each.column not in varied
    )
    figures = (rng.lognormal(0, 0.1, (count, 4)) * (200, 90, 100, 70)).tolist()
    stored = connection.ops.adapt_datetimefield_value
    rows = [
        (stored(now - timedelta(minutes=minutes * ago)), *figures[ago]) for ago in range(count - 1, 0, -1)
    ]
    levels, first = (
        "qm_positive, qm_negative, nqn_positive, nqn_negative, pulses_per_s",
        receipt.measurement.pk,
    )
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO dashboard_measurement ({', '.join(varied)}, {fixed}) "
            f"SELECT {'%s, ' * len(varied)}{fixed} FROM dashboard_measurement WHERE id = {first}",
            rows,
        )
        cursor.execute(
            f"INSERT INTO dashboard_sourcelevel (measurement_id, source, probability, {levels}) "
            f"SELECT id, 'Slot', 1, {levels} FROM dashboard_measurement WHERE id > {first}"
        )
    return sensor.pk


def cost(sensor_id: int) -> dict[str, float]:
    """Of the assessment that a new measurement sets off, and of counting that measurement's month again."""
    runner.run_due("health")
    row = Assessment.objects.select_related("sensor__generator__plant").get(pk=sensor_id)
    row.values_stale_from = timezone.now()
    with CaptureQueriesContext(connection) as queries:
        assess(row, Claim([], timezone.now(), False))
    month = month_of(timezone.now().date() - timedelta(days=30))
    return {
        "queries": len(queries),
        "read": len(renewed(row.sensor, None).frame),
        "assess_ms": _least_ms(lambda: assess(row, Claim([], timezone.now(), False))),
        "count_ms": _least_ms(lambda: recount(sensor_id, month)),
        "count_all_ms": _least_ms(lambda: recount(sensor_id)),
        "memory_mb": peak_memory_mb(os.getpid()),
    }


def _least_ms(work: Callable[[], object]) -> float:
    return 1000 * min(timeit.repeat(work, "gc.enable()", time.process_time, RUNS, 1, {"gc": gc}))
