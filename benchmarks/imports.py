"""Times tables through POST /api/v1/uploads, and how long they keep another writer waiting.

python -m benchmarks.imports [--largest]

The values are made up. It uses a throwaway SQLite installation, and leaves out the network.
"""

import argparse
import csv
import resource
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

from benchmarks.speed.installation import SQLITE, installed
from benchmarks.speed.table import Row, print_table

START = datetime(2015, 1, 1, 0, 10)
GENERATORS = 10
BASELINE_ROWS = 5000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", action="store_true", help="the most rows allowed; takes minutes")
    sizes = (5000, 250_000, 1_000_000) if parser.parse_args().largest else (1500, 100_000, 100_000)
    with installed(SQLITE) as installation:
        print_table(Row(*row) for row in installation.call("benchmarks.imports.measure", *sizes))


def measure(assets, readings, log_rows):
    from dashboard.fleet.models import Sensor
    from dashboard.measurements.models import Measurement
    from dashboard.uploads.models import LoggedConditions

    rows = [[f"{assets:,} rows of assets", send(asset_table(assets))]]
    assert Sensor.objects.count() == assets
    table = readings_table(readings)
    rows.append([f"{readings:,} past readings", send(table), baseline_readings(readings)])
    rows.append(["The same again", send(table)])
    assert Measurement.objects.count() == readings
    logged = send(log_table(log_rows))
    joined = Measurement.objects.exclude(load_mw=None).count()
    assert LoggedConditions.objects.count() == log_rows
    rows.append(
        [f"{log_rows:,} historian rows, joined to {joined:,} readings", logged, baseline_log(log_rows)]
    )
    return [*rows, ["Peak memory", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB"]]


def asset_table(count):
    return ["plant,time_zone,generator,rating_MVA,cooling,phase"] + [
        f"Plant {row // (3 * GENERATORS)},Asia/Tokyo,G{row // 3 % GENERATORS},95,air,{'ABC'[row % 3]}"
        for row in range(count)
    ]


def measurement_table(count):
    """It is as wide as a utility's. Each sensor of one plant is read every three hours."""
    step, points = timedelta(hours=3) / (3 * GENERATORS), ("NLC", "FLC", "FLH")
    return [
        "Date,Plant,Unit,Phase,Qm+ (mV),Qm- (mV),NQN+,NQN-,Test condition,Range (mV),kV,MW,MVAr,"
        "Stator temp (°C),RH (%),Instrument,Comments"
    ] + [
        f"{START + row * step},Plant 0,G{row // 3 % GENERATORS},{'ABC'[row % 3]},{100 + row % 997 / 10},"
        f"{80 + row % 89},{200 + row % 71},{150 + row % 53},{points[row // 30 % 3]},50-850,13.8,{row % 97},5,"
        f"{30 + row % 53},45,Monitor,{'Checked' * (row % 100 == 0)}"
        for row in range(count)
    ]


def log_table(count):
    step = timedelta(minutes=30)
    return ["time,plant,generator,online,voltage_kV,load_MW,winding_temperature_C"] + [
        f"{START + row // GENERATORS * step},Plant 0,G{row % GENERATORS},yes,13.8,{row % 901 / 10},{row % 80}"
        for row in range(count)
    ]


def send(lines):
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.test import Client

    from dashboard.site.models import Role, Token

    token = Token.issue("admin", None, Role.ADMIN)
    api = Client(headers={"Authorization": f"Bearer {token}", "Host": "localhost"})
    file = SimpleUploadedFile("table.csv", "\n".join(lines).encode())
    with other_writer() as waits_s:
        started, started_cpu = time.perf_counter(), time.thread_time()
        answer = api.post("/api/v1/uploads", {"file": file})
        taken_s, cpu_s = time.perf_counter() - started, time.thread_time() - started_cpu
    assert answer.status_code in (200, 202), answer.content
    return f"{taken_s:.1f} s ({cpu_s:.1f} s of CPU); another writer waited at most {max(waits_s):.1f} s"


@contextmanager
def other_writer():
    """It asks for the write lock ten times a second, as another upload would."""
    from django.conf import settings

    waits_s, stop = [], threading.Event()

    def write():
        with closing(sqlite3.connect(settings.DATABASES["default"]["NAME"], timeout=600)) as database:
            while not (waits_s and stop.wait(0.1)):
                started = time.perf_counter()
                database.executescript("BEGIN IMMEDIATE; COMMIT")
                waits_s.append(time.perf_counter() - started)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield waits_s
    finally:
        stop.set()
        writer.join()


def baseline_readings(count):
    from dashboard.fleet.models import Sensor
    from dashboard.measurements.models import Measurement

    sensor = Sensor.objects.last()
    names = ("qm_positive", "qm_negative", "nqn_positive", "nqn_negative")

    def reading(cells):
        figures = dict(zip(names, map(float, cells[4:]), strict=True))
        return Measurement(sensor=sensor, measured_at=utc(cells[0]), **figures)

    return bare_django(Measurement, reading, readings_table(BASELINE_ROWS), count)


def baseline_log(count):
    from dashboard.fleet.models import Generator
    from dashboard.uploads.models import LoggedConditions

    generators = list(Generator.objects.order_by("-pk")[:GENERATORS])

    def row(cells):
        generator = generators[int(cells[2][1:])]
        return LoggedConditions(generator=generator, at=utc(cells[0]), load_mw=float(cells[5]))

    return bare_django(LoggedConditions, row, log_table(BASELINE_ROWS), count)


def bare_django(model, to_row, lines, count):
    """The csv module and `bulk_create`, with no checks, repeats or joining, scaled up from a sample."""
    from django.db import transaction

    with transaction.atomic():
        started = time.thread_time()
        model.objects.bulk_create(map(to_row, csv.reader(lines[1:])))
        cpu_s = (time.thread_time() - started) * count / BASELINE_ROWS
        transaction.set_rollback(True)
    return f"`csv` and `bulk_create` alone: {cpu_s:.1f} s of CPU"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


if __name__ == "__main__":
    main()
