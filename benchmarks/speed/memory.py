"""The memory of one worker over 100,000 jobs: fresh uploads, then re-analyses, with assessments between.

python -m benchmarks.speed.memory [JOBS]
"""

import sys

import psutil

from benchmarks.speed.installation import SQLITE, installed, peak_memory_mb
from benchmarks.speed.instruments import Instruments
from benchmarks.speed.table import Row, print_table

JOBS, ROUNDS, GENERATORS = 100_000, 10, 50
TARGET_MB = 300
FLAT_MB = 5  # The most that it may grow in the second half. Each round but the first loads another model.
INSIDE = "benchmarks.speed.inside"


def measure(jobs: int = JOBS) -> list[Row]:
    measurements = jobs // ROUNDS
    with installed(SQLITE) as site, site.serving(workers=False):
        instruments = Instruments(site.port, *site.call(f"{INSIDE}.add_fleet", GENERATORS))
        with site.running("manage.py", "worker", "--workers", "1") as supervisor:
            instruments.send(range(measurements))
            site.call(f"{INSIDE}.await_analysed", measurements)
            [worker] = [each for each in psutil.Process(supervisor.pid).children() if _analyses(each)]
            resident_mb = [worker.memory_info().rss / 1e6]
            for _ in range(ROUNDS - 1):
                site.call(f"{INSIDE}.reanalyse", measurements)
                resident_mb.append(worker.memory_info().rss / 1e6)
            peak_mb = peak_memory_mb(worker.pid)
    first, half, last = resident_mb[0], resident_mb[ROUNDS // 2 - 1], resident_mb[-1]
    return [
        Row(
            "Memory of a worker",
            f"{first:.0f} MB after {measurements:,} jobs, {half:.0f} after {jobs // 2:,}, "
            f"{last:.0f} after {jobs:,}, peak {peak_mb:.0f}",
            target=f"≤ {TARGET_MB} MB, flat over {JOBS:,} jobs",
            met=peak_mb <= TARGET_MB and last - half <= FLAT_MB if jobs >= JOBS else None,
        )
    ]


def _analyses(process: psutil.Process) -> bool:
    return process.cmdline()[-1] == "analysis"


if __name__ == "__main__":
    print_table(measure(*map(int, sys.argv[1:])))
