import html
import json
import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

FIGURE = re.compile(r'<script type="application/json">(.*?)</script>', re.DOTALL)


@pytest.fixture
def read(admin_client):
    """`read(route, *ids)` is the text that an admin sees on that page."""

    def text(route, *ids, **query):
        response = admin_client.get(reverse(route, args=ids), query)
        assert response.status_code == 200
        return " ".join(html.unescape(strip_tags(FIGURE.sub("", response.text))).split())

    return text


@pytest.fixture
def figures(admin_client):
    """`figures(route, *ids)` are the charts of that page."""
    return lambda route, *ids, **query: [
        json.loads(found) for found in FIGURE.findall(admin_client.get(reverse(route, args=ids), query).text)
    ]


@pytest.fixture
def everywhere(read):
    """`everywhere(measurement)` is the text of each page that shows its diagnosis."""
    return lambda measurement: [
        read("fleet"),
        read("generator", measurement.sensor.generator_id),
        read("sensor", measurement.sensor_id),
        read("measurement", measurement.pk),
    ]
