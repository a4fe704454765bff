from datetime import timedelta

import pytest
from django.utils import timezone

from classifier.readers import Conditions
from dashboard.site.models import Token
from dashboard.uploads.stores import figures
from dashboard.uploads.summaries import Summary, summary_row


@pytest.fixture
def report(sensor, run_jobs):
    """`report(levels)` stores one measurement a month up to `days_ago`, or those at the indices `only`."""
    now = timezone.now()

    def store(levels, days_ago=1, unit="mV", only=None, sensor=sensor, every=30):
        times = [now - timedelta(days=days_ago + every * back) for back in range(len(levels))][::-1]
        indices = range(len(levels)) if only is None else only
        like = Conditions(load_mw=100)
        rows = [summary_row(sensor, Summary(unit, levels[at]), times[at], like) for at in indices]
        figures.give(sensor, rows)
        run_jobs()

    return store


@pytest.fixture
def api(client, db):
    bearer = {"Authorization": f"Bearer {Token.issue('reader', None)}"}
    return lambda path: client.get(f"/api/v1/{path}", headers=bearer).json()


@pytest.fixture
def rising():
    return [100.0] * 14 + [150.0, 220.0, 240.0, 260.0]
