from datetime import datetime

import pytest
from django.urls import reverse

from classifier.readers import Conditions
from dashboard.site.models import Token
from dashboard.uploads.summaries import Summary, store_summary


@pytest.fixture
def add(sensor):
    """`add("2025-04-15 14:00", 120, 60)` stores figures, in mV and at full load hot unless told otherwise."""

    def store(when, positive, negative=None, sensor=sensor, unit="mV", conditions=None, **more):
        summary = Summary(unit, positive, negative, **{"operating_point": "FLH", "qm_method": "PDA"} | more)
        store_summary(sensor, summary, datetime.fromisoformat(when), conditions=conditions)

    return store


@pytest.fixture
def sweep(add):
    """`sweep("2025-06-01", [(2, 0), (5, 900)])` stores off-line steps of kV and pC, a minute apart."""

    def store(day, steps, unit="pC", **more):
        for minute, (kv, qm) in enumerate(steps):
            conditions = Conditions(online=False, voltage_kv=kv)
            add(f"{day} 10:{minute:02}", qm, unit=unit, conditions=conditions, operating_point=None, **more)

    return store


@pytest.fixture
def post(client, technician, generator):
    """`post(route, form, *ids)` sends a form about the generator as its technician."""
    client.force_login(technician)
    return lambda route, form, *ids: client.post(reverse(route, args=[generator.pk, *ids]), form, follow=True)


@pytest.fixture
def api(client, plant):
    headers = {"Authorization": f"Bearer {Token.issue('reader', [plant])}"}
    return lambda path, **query: client.get(f"/api/v1/{path}", query, headers=headers)
