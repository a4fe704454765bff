from datetime import UTC, datetime

import pytest

from dashboard.models import Measurement, MonthCount

JANUARY, MARCH = datetime(2026, 1, 31, 23, tzinfo=UTC), datetime(2026, 3, 1, tzinfo=UTC)


def counts():
    return dict(MonthCount.objects.values_list("month", "readings"))


@pytest.fixture
def old(measure):
    return measure(measured_at=JANUARY)


def test_a_new_reading_has_only_its_own_month_counted(old, measure):
    MonthCount.objects.update(readings=7)
    measure(1, measured_at=MARCH)
    assert counts() == {"2026-01": 7, "2026-03": 1}


def test_a_reading_that_moves_is_counted_once(old, measure, run_jobs):
    measure(1, measured_at=MARCH)
    for at, expected in ((MARCH, {"2026-03": 2}), (JANUARY, {"2026-01": 1, "2026-03": 1})):
        Measurement.objects.filter(pk=old.pk).update(measured_at=at)
        run_jobs()
        assert counts() == expected
