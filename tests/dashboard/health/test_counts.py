from datetime import UTC, datetime, timedelta

import pytest

from dashboard.health.models import Assessment, MonthCount
from dashboard.jobs.models import Job
from dashboard.uploads.corrections import correct

JANUARY, MARCH = datetime(2026, 1, 31, 23, tzinfo=UTC), datetime(2026, 3, 1, tzinfo=UTC)


def counts():
    return dict(MonthCount.objects.values_list("month", "readings"))


@pytest.fixture
def old(measure):
    return measure(measured_at=JANUARY)


def test_a_new_measurement_has_only_its_own_month_counted(old, measure):
    MonthCount.objects.update(readings=7)
    measure(1, measured_at=MARCH)
    assert counts() == {"2026-01": 7, "2026-03": 1}


def test_a_measurement_that_moves_is_counted_once(old, measure, run_jobs):
    measure(1, measured_at=MARCH)
    for at, expected in ((MARCH, {"2026-03": 2}), (JANUARY, {"2026-01": 1, "2026-03": 1})):
        correct(old, measured_at=at)
        run_jobs()
        assert counts() == expected


def test_resting_counts_wait_for_a_frequent_sensors_next_measurement(report):
    report([100.0] * 3000, days_ago=0, every=1 / 1440)
    Assessment.objects.update(counts_rest_until=datetime.now(UTC) + timedelta(seconds=30))
    report([100.0], days_ago=1 / 500)
    row = Assessment.objects.get()
    assert (row.counts_are_stale, round((Job.objects.get().due_at - row.assessed_at).total_seconds())) == (
        True,
        300,
    )
