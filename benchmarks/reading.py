"""Times reading and analysing a simulated pulse list, beside numpy.loadtxt on the same file.

python -m benchmarks.reading [--pulses 5000000]
"""

import argparse
import io
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from classifier.pipeline import analyse
from classifier.readers import File, read
from classifier.simulate import simulate
from classifier.sources import Source

RUNS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulses", type=int, default=5_000_000)
    most = parser.parse_args().pulses
    cases = [("CSV", pulses) for pulses in (2000, most // 10, most // 2, most)]
    print("| Format | Pulses | MB | Read, s | Read and analysed, s | Peak memory, MB | numpy.loadtxt, s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for form, pulses in [*cases, ("CSV with decimal commas", most), ("OMICRON", most)]:
        # A fresh process for each step, so that the peak is that of reading this one file.
        with (
            TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            pool.submit(write, Path(folder), form, pulses).result()
            print(f"| {form} | {pulses:,} | {pool.submit(measure, Path(folder), form, pulses).result()} |")


def write(folder: Path, form: str, count: int) -> None:
    rng = np.random.default_rng(0)
    pulses = simulate(rng, sources=[Source.SLOT]).pulses
    chosen = rng.integers(len(pulses), size=count)
    phase_deg = (pulses.phase_deg[chosen] + rng.normal(0, 1, count)) % 360
    amplitude_mv = pulses.magnitude[chosen] * rng.normal(1, 0.02, count)
    time_s = np.linspace(0, 60, count)
    if form == "OMICRON":
        np.rec.fromarrays([amplitude_mv / 1000, time_s], dtype="<f4,<f8").tofile(folder / "a.PD")
        (phase_deg / 360).tofile(folder / "a.PH")
        return
    table = {
        "time_s": time_s.round(6),
        "phase_deg": phase_deg.round(3),
        "amplitude_mV": amplitude_mv.round(3),
    }
    commas = form != "CSV"
    pl.DataFrame(table).write_csv(folder / "a.csv", separator=";" if commas else ",", decimal_comma=commas)


def measure(folder: Path, form: str, pulses: int) -> str:
    files = [File(path.name, path.read_bytes()) for path in folder.iterdir()]
    assert analyse(read(files)[0].pattern).pulses == pulses
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    reading_s, both_s = best_s(lambda: read(files)), best_s(lambda: analyse(read(files)[0].pattern))
    baseline = ""
    if form == "CSV":
        baseline = f"{best_s(lambda: np.loadtxt(io.BytesIO(files[0].data), delimiter=',', skiprows=1)):.3f}"
    size_mb = sum(len(file.data) for file in files) / 1e6
    return f"{size_mb:.2f} | {reading_s:.3f} | {both_s:.3f} | {peak_mb:.0f} | {baseline}"


def best_s(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(RUNS))


if __name__ == "__main__":
    main()
