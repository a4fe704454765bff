"""The table that every speed benchmark prints."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    baseline: str = ""  # From the same run.
    target: str = ""
    met: bool | None = None  # None where there is no target.


def print_table(rows: Iterable[Row]) -> None:
    print(f"{hardware()}. Every pattern and measurement is simulated.\n")
    print("| Work | Target | Measured | Baseline |\n|---|---|---|---|")
    for row in rows:
        measured = row.measured if row.met in (None, True) else f"**{row.measured}: missed**"
        print(f"| {row.work} | {row.target} | {measured} | {row.baseline} |", flush=True)


def hardware() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{processor[1] if processor else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory_gb:.0f} GiB, Python {platform.python_version()}"
    )
