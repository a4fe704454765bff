"""What one assessment of a sensor costs, by the length of its simulated history.

Run: python -m benchmarks.speed.assessment
"""

from benchmarks.speed.installation import SQLITE, installed
from benchmarks.speed.table import Row, print_table

# The minutes between two measurements, and how many measurements there are.
HISTORIES = {
    "ten years of weekly measurements": (7 * 24 * 60, 522),
    "ten years of hourly measurements": (60, 87_660),
    "a year of measurements every minute": (1, 525_960),
}


def measure() -> list[Row]:
    """On SQLite, whose work is in the process and so in its processor time."""
    rows = []
    with installed(SQLITE) as site:
        for name, history in HISTORIES.items():
            sensor_id = site.call("benchmarks.speed.one_sensor.add_history", *history)
            found = site.call("benchmarks.speed.one_sensor.cost", sensor_id)
            measured = (
                "{assess_ms:.0f} ms of CPU and {queries} queries for {read:,} values, in a "
                "process of {memory_mb:.0f} MB; {count_ms:.0f} ms to count the newest months"
            )
            baseline = "{count_all_ms:.0f} ms for the database to count the whole history"
            rows.append(Row(f"One assessment, {name}", measured.format(**found), baseline.format(**found)))
    return rows


if __name__ == "__main__":
    print_table(measure())
