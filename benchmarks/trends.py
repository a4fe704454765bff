"""The trend, pattern and report pages of a large simulated fleet, beside the same pages of a tenth of it.

Run: python benchmarks/trends.py
It builds both fleets in a throwaway SQLite database, or in the empty database that DATABASE_URL names.
One generator has ten years of hourly readings on each phase. All readings share one pattern.
"""

import os
import shutil
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta

import django
import numpy as np

HOME = tempfile.TemporaryDirectory()
os.environ |= {"STATORWATCH_HOME": HOME.name, "DJANGO_SETTINGS_MODULE": "dashboard.settings"}
django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from classifier.readers import File, native  # noqa: E402
from classifier.simulate import simulate  # noqa: E402
from classifier.sources import Source  # noqa: E402
from dashboard.ingest import ingest  # noqa: E402
from dashboard.models import Change, Measurement, Plant, Sensor  # noqa: E402
from dashboard.models.changes import note_change  # noqa: E402
from dashboard.rates import recount  # noqa: E402
from dashboard.wsgi import application  # noqa: E402
from tasks import health  # noqa: E402
from tasks.analysis import run_due  # noqa: E402

GENERATORS, MEASUREMENTS, HOURS, RUNS = 500, 1_000_000, 87_660, 20
NOW = datetime.now(UTC)
VARIED = "sensor_id", "measured_at", "qm_positive", "qm_negative", "load_mw", "winding_temperature_c"
FIRST_CHART_MS = """async () => {
    while (!document.querySelector(".chart[data-drawn]")) await new Promise((go) => setTimeout(go, 2));
    return performance.now();
}"""


def build_assets() -> Measurement:
    call_command("migrate", verbosity=0)
    User.objects.create_superuser("admin")
    plants = [
        Plant.objects.create(name=f"Plant {at}", slug=f"plant-{at}", simulated=True) for at in range(50)
    ]
    generators = [plants[at % 50].generators.create(name=f"G{at}") for at in range(GENERATORS)]
    sensors = Sensor.objects.bulk_create(
        Sensor(generator=each, phase=phase) for each in generators for phase in "ABC"
    )
    pattern = simulate(np.random.default_rng(0), sources=[Source.SLOT]).pattern
    ingest(sensors[0], [File("simulated.npz", native.to_npz(pattern))], NOW)
    run_due()
    return Measurement.objects.get()


@transaction.atomic
def add_readings(model: Measurement, tenths: range) -> None:
    """Those tenths of every sensor's ten years, in the order of time as a fleet's readings arrive."""
    rng, ids = (
        np.random.default_rng(tenths.start),
        list(Sensor.objects.order_by("pk").values_list("pk", flat=True)),
    )
    step_h = HOURS * (len(ids) - 3) // (MEASUREMENTS - 3 * HOURS)
    fixed = ", ".join(
        f'"{each.column}"' for each in Measurement._meta.fields[1:] if each.column not in VARIED
    )
    table, newest = Measurement._meta.db_table, Measurement.objects.latest("pk").pk
    values = f"{'%s, ' * len(VARIED)}{fixed} FROM {table} WHERE id = {model.pk}"
    copy = f"INSERT INTO {table} ({', '.join(VARIED)}, {fixed}) SELECT {values}"
    rows = [
        (
            pk,
            connection.ops.adapt_datetimefield_value(NOW - timedelta(hours=ago)),
            *(rng.lognormal(0, 0.1, 4) * (200, 90, 100, 70)).tolist(),
        )
        for ago in range(HOURS * tenths.stop // 10, HOURS * tenths.start // 10, -1)
        for pk in ids[:3] + ids[3 + ago % step_h :: step_h]
    ]
    quantities = "qm_positive, qm_negative, nqn_positive, nqn_negative, pulses_per_s"
    with connection.cursor() as cursor:
        cursor.executemany(copy, rows)
        cursor.execute(
            f"INSERT INTO dashboard_sourcelevel (measurement_id, source, probability, {quantities}) "
            f"SELECT id, 'Slot', 1, {quantities} FROM {table} WHERE id > {newest}"
        )
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")


def assess_all() -> None:
    """Count every sensor's months, and assess the sensors whose pages are timed."""
    for pk in Sensor.objects.values_list("pk", flat=True):
        recount(pk)
    Change.objects.all().delete()
    note_change(Sensor.objects.order_by("pk").values_list("pk", flat=True)[:3])
    health.run_due()


def time_pages(client: Client, model: Measurement) -> dict[str, str]:
    sensor, generator = f"/sensors/{model.sensor_id}", f"/generators/{model.sensor.generator_id}"
    pages = [
        f"{generator}/",
        f"{generator}/phases/",
        f"{sensor}/",
        f"{sensor}/?page=150",
        f"{sensor}/patterns/",
    ]
    pages += ["/quality/", f"{generator}/quality/"]
    pages += [f"/measurements/{model.pk}/", f"/measurements/{model.pk}/compare/"]
    groups = [
        f"{sensor}/charts/{group}/" for group in ("overview", "fits", "sources", "activity", "conditions")
    ]
    slow = [
        *groups,
        f"{sensor}/patterns/frames/",
        f"{generator}/report.pdf",
        "/report.pdf",
        f"{sensor}/?format=csv",
    ]
    return {path: _time(client, path, RUNS if path in pages else 3) for path in pages + slow}


def _time(client: Client, path: str, runs: int) -> str:
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200, path
    count, times_ms = len(queries), []
    for _ in range(runs):
        wall, cpu = time.perf_counter(), time.process_time()
        client.get(path)
        times_ms.append((1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)))
    wall_ms, cpu_ms = np.percentile(times_ms, 95, axis=0)
    return f"{wall_ms:.0f} | {cpu_ms:.0f} | {count}"


def time_drawing(client: Client, model: Measurement) -> str:
    """From asking for the sensor's page to its Qm chart being drawn, in Chromium."""
    from playwright.sync_api import sync_playwright
    from waitress import create_server

    server = create_server(application, host="127.0.0.1", port=0)
    threading.Thread(target=server.run, daemon=True).start()
    site, times_ms = f"http://127.0.0.1:{server.effective_port}", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.context.add_cookies(
            [{"name": name, "value": each.value, "url": site} for name, each in client.cookies.items()]
        )
        for _ in range(6):
            page.goto(f"{site}/sensors/{model.sensor_id}/", wait_until="domcontentloaded")
            times_ms.append(page.evaluate(FIRST_CHART_MS))
            page.locator("[data-fetch], .chart:not([data-drawn])").first.wait_for(state="detached")
    return f"first visit {times_ms[0]:.0f} ms, then a median of {np.median(times_ms[1:]):.0f} ms"


def main() -> None:
    model, client, columns = build_assets(), Client(HTTP_HOST="localhost"), {}
    client.force_login(User.objects.get())
    for tenths in (range(1), range(1, 10)):
        add_readings(model, tenths)
        assess_all()
        columns[Measurement.objects.count()] = time_pages(client, model)
    print(
        f"{connection.vendor}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}. Simulated readings.\n"
    )
    print("| Page |" + "".join(f" p95 at {count:,} (ms) | Of CPU | Queries |" for count in columns))
    for path in next(iter(columns.values())):
        print(f"| {path} | {' | '.join(column[path] for column in columns.values())} |")
    print(f"\nTen years of hourly readings drawn: {time_drawing(client, model)}")


if __name__ == "__main__":
    main()
