"""Times tables through POST /api/v1/uploads of a running installation, while patterns go on arriving.

python -m benchmarks.imports [--rows N] [--database SQLite|PostgreSQL]

The values are made up.
"""

import argparse
import csv
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import psutil
import urllib3

from benchmarks.speed.installation import DATABASES, installed, peak_memory_mb, wait_for
from benchmarks.speed.table import Row, print_table
from classifier.readers import native
from classifier.simulate import simulate

START = datetime(2015, 1, 1, 0, 10)
GENERATORS, ASSETS, BASELINE_ROWS = 10, 300, 5000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--database", choices=DATABASES)
    options = parser.parse_args()
    print_table(
        row for each in DATABASES if options.database in (None, each) for row in timed(each, options.rows)
    )


def timed(database, rows):
    with installed(database) as installation, installation.serving() as servers:
        api = Api(installation)
        api.send(asset_table(ASSETS))
        tables = {
            "past measurements": measurement_table(rows),
            "past measurements, the same again": measurement_table(rows),
            "rows of conditions": log_table(rows),
        }
        for name, table in tables.items():
            with api.uploading() as waits_s:
                taken_s = api.send(table)
            processes = [each for server in servers for each in family(server.pid)]
            peak_mb = max(peak_memory_mb(each.pid) for each in processes)
            waits = f"{np.median(waits_s):.2f} s, and at most {max(waits_s):.1f} s"
            measured = (
                f"{taken_s:.0f} s; largest process so far {peak_mb:.0f} MB; a pattern's result in {waits}"
            )
            yield Row(f"{rows:,} {name}, {database}", measured)
        assert api.get("measurements?limit=1&plant=plant-0")["count"] == rows
        baseline_s = installation.call("benchmarks.imports.baseline", rows)
        yield Row(
            f"Baseline, {database}", f"`csv` and `bulk_create` of the past measurements: {baseline_s:.0f} s"
        )


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


class Api:
    def __init__(self, installation):
        token = installation.run("create_token", "benchmark", "--all-plants", "--admin").split()[-1]
        self.sensor = installation.run("add_sensor", "elsewhere", "X1", "A").strip()
        self.url, self.times = f"{installation.url}/api/v1", count()
        self.pool = urllib3.PoolManager(headers={"Authorization": f"Bearer {token}"}, maxsize=2, timeout=600)

    def get(self, route):
        return self.pool.request("GET", f"{self.url}/{route}").json()

    def post(self, route, **fields):
        answer = self.pool.request("POST", f"{self.url}/{route}", fields=fields)
        assert answer.status in (200, 202), answer.data
        return answer.json()

    def send(self, lines):
        """Return the seconds until the table is stored whole."""
        data, started = "\n".join(lines).encode(), time.perf_counter()
        route = f"uploads/batches/{self.post('uploads', file=('table.csv', data))['batch']}"
        wait_for(lambda: self.get(route)["others"][0]["outcome"] != "queued", 900, every_s=0.5)
        [line] = self.get(route)["others"]
        assert line["outcome"] in ("accepted", "repeated"), line
        assert not line["code"], line
        return time.perf_counter() - started

    @contextmanager
    def uploading(self):
        """Send a simulated pattern every two seconds, and note how long each takes to have its result."""
        waits_s, stop = [], threading.Event()
        file = ("a.npz", native.to_npz(simulate(np.random.default_rng(0)).pattern))

        def upload():
            while not (waits_s and stop.wait(2)):
                at, started = START + timedelta(days=next(self.times)), time.perf_counter()
                pk = self.post("measurements", file=file, sensor=self.sensor, measured_at=at.isoformat())[
                    "id"
                ]
                wait_for(lambda pk=pk: self.get(f"measurements/{pk}")["status"] == "done")
                waits_s.append(time.perf_counter() - started)

        uploader = threading.Thread(target=upload)
        uploader.start()
        try:
            yield waits_s
        finally:
            stop.set()
            uploader.join()


def asset_table(rows):
    yield "plant,time_zone,generator,rating_MVA,cooling,phase"
    for row in range(rows):
        yield f"Plant {row // (3 * GENERATORS)},Asia/Tokyo,G{row // 3 % GENERATORS},95,air,{'ABC'[row % 3]}"


def measurement_table(rows):
    """It is as wide as a utility's. Each sensor of one plant is read every three hours."""
    step, points = timedelta(hours=3) / (3 * GENERATORS), ("NLC", "FLC", "FLH")
    yield (
        "Date,Plant,Unit,Phase,Qm+ (mV),Qm- (mV),NQN+,NQN-,Test condition,Range (mV),kV,MW,MVAr,"
        "Stator temp (°C),Instrument,Comments"
    )
    for row in range(rows):
        yield (
            f"{START + row * step},Plant 0,G{row // 3 % GENERATORS},{'ABC'[row % 3]},{100 + row % 997 / 10},"
            f"{80 + row % 89},{200 + row % 71},{150 + row % 53},{points[row // 30 % 3]},50-850,"
            f"13.8,{row % 97},5,{30 + row % 53},Monitor,{'Checked' * (row % 100 == 0)}"
        )


def log_table(rows):
    step = timedelta(hours=1)
    yield "time,plant,generator,online,load_MW,humidity_percent"
    for row in range(rows):
        yield f"{START + row // GENERATORS * step},Plant 0,G{row % GENERATORS},yes,{row % 91},{row % 80}"


def baseline(rows):
    """Time the csv module and `bulk_create`, with no checks, repeats or joining, scaled up from a sample."""
    from django.db import transaction

    from dashboard.fleet.models import Sensor
    from dashboard.measurements.models import Measurement

    sensor, names = Sensor.objects.last(), ("qm_positive", "qm_negative", "nqn_positive", "nqn_negative")

    def measurement(cells):
        figures = dict(zip(names, map(float, cells[4:8]), strict=True))
        return Measurement(
            sensor=sensor, measured_at=datetime.fromisoformat(cells[0]).replace(tzinfo=UTC), **figures
        )

    lines = list(measurement_table(BASELINE_ROWS))[1:]
    with transaction.atomic():
        started = time.perf_counter()
        Measurement.objects.bulk_create(map(measurement, csv.reader(lines)))
        taken_s = time.perf_counter() - started
        transaction.set_rollback(True)
    return taken_s * rows / BASELINE_ROWS


if __name__ == "__main__":
    main()
