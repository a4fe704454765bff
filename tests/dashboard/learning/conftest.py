from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from classifier.model import starter_model
from dashboard.measurements.models import Analysis, Measurement


@pytest.fixture
def post(admin_client):
    """`post(route, *ids, **form)` as the admin, to the page that it ends on. Bytes are sent as a file."""

    def send(route, *ids, **form):
        files = {k: SimpleUploadedFile("sent.zip", v) for k, v in form.items() if isinstance(v, bytes)}
        response = admin_client.post(reverse(route, args=ids), form | files, follow=True)
        assert response.status_code == 200
        return response

    return send


@pytest.fixture
def measured_on(slot_measurement):
    """`measured_on(day, **columns)` is a copy of the slot measurement, with the model's verdict as given."""
    sure = {"needs_review": False, "disputed": False, "confidence": 0.99}
    Measurement.objects.update(**sure)

    def copy(day, **columns):
        row = Measurement.objects.get(pk=slot_measurement.pk)
        row.pk, row.label, row.measured_at = None, None, row.measured_at + timedelta(days=day)
        for name, value in columns.items():
            setattr(row, name, value)
        row.save()
        analysis = Analysis.objects.get(pk=slot_measurement.analysis_id)
        analysis.pk, analysis.measurement = None, row
        analysis.save()
        row.analysis = analysis
        row.save()
        return row

    return copy


@pytest.fixture(scope="session")
def other_model():
    """`other_model(name, generators)` finds gap discharge wherever the pulses follow the voltage."""
    from classifier.findings import Finding
    from classifier.fusion import Fusion

    def make(name="other", generators=()):
        starter = starter_model()
        head, weights = starter.network.head.copy(), starter.fusion.weights * 0
        head[-1, Finding.GAP] += 1000
        weights[0] = 1
        network = replace(starter.network, head=head)
        about = {"name": name, "trained_on": "Made up for a test.", "generators": tuple(generators)}
        return replace(starter, network=network, fusion=Fusion(weights), **about)

    return make
