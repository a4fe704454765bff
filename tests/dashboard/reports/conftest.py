import io
import unicodedata
from dataclasses import asdict
from datetime import date

import pytest
from django.urls import reverse
from django.utils import timezone
from pypdf import PdfReader

from dashboard.health import signing
from dashboard.health.findings import Finding, Kind
from dashboard.health.models import Assessment, SignedAssessment


@pytest.fixture
def report(client, viewer):
    """`report(route, *ids)` is the text of that PDF, as a viewer at Riverside gets it."""

    def text(route, *ids):
        client.force_login(viewer)
        response = client.get(reverse(route, args=ids))
        assert response["Content-Type"] == "application/pdf"
        pages = PdfReader(io.BytesIO(response.content)).pages
        return " ".join(
            unicodedata.normalize("NFKC", " ".join(page.extract_text() for page in pages)).split()
        )

    return text


def assess(sensor, grade, reason, advice="", outage_work="", **columns):
    finding = Finding(grade, Kind.FAST_RISE, reason, advice=advice, outage_work=outage_work)
    columns |= {
        "assessed_at": timezone.now(),
        "grade": grade,
        "reason": reason,
        "findings": [asdict(finding)],
    }
    Assessment.objects.update_or_create(sensor=sensor, defaults=columns)


def sign(sensor, by, grade, photographs=(), **said):
    new = SignedAssessment(generator=sensor.generator, date=date(2026, 1, 5), grade=grade, **said)
    return signing.sign(new, by, photographs)
