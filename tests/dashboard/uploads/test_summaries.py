import math
from datetime import UTC, datetime

import pytest
from django.core.exceptions import ValidationError

from classifier.quantities import QM_METHOD
from dashboard.measurements.models import Measurement, Status
from dashboard.uploads.summaries import Summary, store_summary
from tests.conftest import add_summary

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


def test_a_summary_is_done_at_once_and_stored_once(sensor):
    first = store_summary(sensor, Summary("mV", 120, 95, 260, 210), NOON)
    again = store_summary(sensor, Summary("mV", 120.0, 95, 260, 210), datetime(2026, 3, 4, 13))  # In Oslo.
    stored = Measurement.objects.with_results().get()
    assert (first, again) == (True, False)
    assert (stored.status, stored.qm_positive, stored.nqn_negative) == (Status.DONE, 120, 210)


def test_a_summary_never_shares_the_analysis_qm_method(sensor):
    stored = add_summary(sensor, Summary("mV", 120, qm_method=QM_METHOD), NOON)
    assert stored.qm_method == f"as reported: {QM_METHOD}"


def test_a_qm_of_zero_or_at_full_scale_is_no_value(sensor):
    stored = add_summary(sensor, Summary("mV", 0, 850, 0, 900, full_scale=850), NOON)
    assert (stored.qm_positive, stored.nqn_positive, stored.qm_positive_state) == (None, None, "not_measured")
    assert (stored.qm_negative, stored.qm_negative_state) == (850, "clipped")


@pytest.mark.parametrize(
    "summary", [Summary("mV"), Summary("mV", -1), Summary("mV", math.nan), Summary("furlongs", 1)]
)
def test_an_impossible_summary_is_refused(sensor, summary):
    with pytest.raises(ValidationError):
        store_summary(sensor, summary, NOON)
    assert not Measurement.objects.exists()
