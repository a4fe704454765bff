"""Backup and restore, beside Django's dumpdata and loaddata: python -m benchmarks.backup [COUNT] [--large]

The measurements are simulated, in a throwaway embedded install. Each figure is a whole command's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MANAGE = Path(__file__).parents[1] / "manage.py"
FILL = """
from datetime import UTC, datetime, timedelta
import numpy as np
from classifier.readers import File, native
from classifier.simulate import simulate
from dashboard.uploads.delivery import ingest
from tasks import runner

files = [File("a.npz", native.to_npz(simulate(np.random.default_rng(seed)).pattern)) for seed in range(20)]
for hour in range({measurements}):
    ingest(Sensor.objects.get(), [files[hour % 20]], datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=hour))
runner.run_due("analysis", "bulk")
"""
LARGE = """
from benchmarks.speed.one_sensor import add_history
add_history(minutes=1, count=500_000)
patterns = list(StoredPattern.objects.values_list("data", flat=True)[:20])
for _ in range(5000):
    StoredPattern.objects.bulk_create(StoredPattern(data=data) for data in patterns)
"""


def run(home, *arguments):
    env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    command = [sys.executable, MANAGE, *arguments]
    env["STATORWATCH_HOME"] = str(home)
    process = subprocess.Popen(command, env=env, cwd=MANAGE.parent, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed.")
    return f"{used.ru_utime + used.ru_stime:6.1f} s of CPU, {used.ru_maxrss / 1024:4.0f} MB of memory"


def main(measurements, large):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source, ours, theirs = folder / "source", folder / "backup.zip", folder / "dump.jsonl"
        run(source, "add_sensor", "falls", "G1", "A")
        run(source, "shell", "-c", FILL.format(measurements=measurements))
        if large:
            run(source, "shell", "-c", LARGE)
        print(f"database {(source / 'statorwatch.sqlite3').stat().st_size / 1e6:.0f} MB")
        print("start-up", run(source, "migrate", "--check", "--skip-checks"))
        print("backup  ", run(source, "backup", ours), f"{ours.stat().st_size / 1e6:.0f} MB file")
        print("restore ", run(folder / "restored", "restore", ours))
        if large:
            return  # Django's own two commands are too slow at this size.
        dump = ["dumpdata", "dashboard", "--format", "jsonl", "--output", theirs]
        print("dumpdata", run(source, *dump), f"{theirs.stat().st_size / 1e6:.0f} MB file")
        print("migrate ", run(folder / "loaded", "migrate"))
        print("loaddata", run(folder / "loaded", "loaddata", theirs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("measurements", nargs="?", type=int, default=1500)
    parser.add_argument("--large", action="store_true", help="add 500,000 measurements and 100,000 patterns")
    main(**vars(parser.parse_args()))
