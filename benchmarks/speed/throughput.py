"""Ingest through the API, re-analysis and storage, on both databases.

python -m benchmarks.speed.throughput [READINGS [DATABASE]]

The instruments, the server, the workers and the database all share this machine's cores.
"""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle, islice

import cv2
import psutil
import redis
from threadpoolctl import threadpool_limits

from benchmarks.speed.installation import DATABASES, POSTGRESQL, Installation, installed, wait_for
from benchmarks.speed.instruments import Instruments, files
from benchmarks.speed.table import Row, print_table
from classifier.pipeline import analyse
from classifier.readers import File, ReadOptions, native

READINGS, WARM_UP, GENERATORS = 5000, 300, 50
INGEST_PER_S, REANALYSIS_PER_S, STORAGE_KB = 100, 200, 15
INSIDE = "benchmarks.speed.inside"


def measure(readings: int = READINGS, databases: tuple[str, ...] = DATABASES) -> list[Row]:
    empty = f"An empty view and task on Redis: {_empty_site_per_s(readings):,.0f} a second"
    bare = f"The bare pipeline on every core: {_bare_pipeline_per_s():,.0f} a second"
    by_database = []
    for database in databases:
        with installed(database) as site, site.serving():
            by_database.append(_rows(site, readings, empty, bare))
    return [row for alike in zip(*by_database, strict=True) for row in alike]


def _rows(site: Installation, readings: int, empty: str, bare: str) -> list[Row]:
    instruments = Instruments(site.port, *site.call(f"{INSIDE}.add_fleet", GENERATORS))
    instruments.send(range(WARM_UP))
    site.call(f"{INSIDE}.await_analysed", WARM_UP)
    bytes_before, total = site.call(f"{INSIDE}.bytes_beyond_originals"), WARM_UP + readings
    with _processor_time(readings) as ingest_cost:
        start = time.time()
        instruments.send(range(WARM_UP, total))
        ingest = readings / (site.call(f"{INSIDE}.await_analysed", total) - start)
    kb = (site.call(f"{INSIDE}.bytes_beyond_originals") - bytes_before) / readings / 1000
    with _processor_time(total) as reanalysis_cost:
        reanalysis = total / site.call(f"{INSIDE}.reanalyse")
    return [
        Row(
            f"Ingest through the API, stored and analysed, {site.database}",
            f"{ingest:.0f} a second ({ingest_cost()})",
            empty,
            f"≥ {INGEST_PER_S} a second",
            ingest >= INGEST_PER_S,
        ),
        Row(
            f"Re-analysis of stored history, {site.database}",
            f"{reanalysis:.0f} a second ({reanalysis_cost()})",
            bare,
            f"≥ {REANALYSIS_PER_S} a second",
            reanalysis >= REANALYSIS_PER_S,
        ),
        Row(
            f"Storage for a pattern and its result, beyond the original, {site.database}",
            f"{kb:.1f} kB, with indexes",
            "128 kB raw",
            f"≤ {STORAGE_KB} kB",
            kb <= STORAGE_KB,
        ),
    ]


@contextmanager
def _processor_time(readings: int) -> Iterator[Callable[[], str]]:
    """Yields a way to tell afterwards what each part of the installation spent on a reading."""
    before, spent = _seconds_by_part(), Counter[str]()
    yield lambda: "ms of CPU: " + ", ".join(f"{part} {1000 * s / readings:.1f}" for part, s in spent.items())
    spent.update({part: s for part, s in (_seconds_by_part() - before).items() if s / readings > 5e-5})


def _seconds_by_part() -> Counter[str]:
    parts = {" serve": "web", "--supervised": "workers", "postgres": "PostgreSQL", "redis-server": "Redis"}
    seconds = Counter[str](dict.fromkeys(parts.values(), 0))
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            command, times = " ".join(process.cmdline()), process.cpu_times()
            if part := next((part for word, part in parts.items() if word in command), None):
                seconds[part] += times.user + times.system
    return seconds


def _empty_site_per_s(readings: int) -> float:
    module = "-m", "benchmarks.speed.empty_site"
    with (
        installed(POSTGRESQL) as site,
        site.running(*module, str(site.port)),
        site.running(*module),
        site.running(*module),
        redis.from_url(site.env["REDIS_URL"]) as broker,
    ):
        wait_for(site.answers)
        for count in (WARM_UP, readings):
            start = time.perf_counter()
            Instruments(site.port, "", [1]).send(range(count))
            wait_for(lambda: not broker.llen("celery"), every_s=0.01)
        return readings / (time.perf_counter() - start)


def _bare_pipeline_per_s() -> float:
    files()
    cores = len(os.sched_getaffinity(0))
    with ProcessPoolExecutor(cores) as pool:
        return sum(pool.map(_analyses_per_s, [1000] * cores))


def _analyses_per_s(count: int) -> float:
    cv2.setNumThreads(1)
    patterns = [native.read(File("simulated.npz", data), ReadOptions())[0].pattern for data in files()]
    with threadpool_limits(1):
        analyse(patterns[0])
        start = time.perf_counter()
        for pattern in islice(cycle(patterns), count):
            analyse(pattern)
        return count / (time.perf_counter() - start)


if __name__ == "__main__":
    print_table(measure(int(sys.argv[1]) if sys.argv[1:] else READINGS, tuple(sys.argv[2:]) or DATABASES))
