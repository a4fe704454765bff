"""Assessments, work items and acknowledgements through the API. test_page_access.py tries each role."""

from datetime import date

import pytest
from django.test import Client

from dashboard.fleet.models import MaintenanceEvent
from dashboard.health.models import Alert, SignedAssessment, WorkItem
from dashboard.site.models import AuditEntry, Role, Token

ASSESSMENT = {"grade": "watch", "conclusion": "Loose bars."}
WORK = {"title": "Re-wedge phase A.", "kind": "rewedge", "phase": "A"}


@pytest.fixture
def post(plant, generator):
    client = Client(headers={"Authorization": f"Bearer {Token.issue('planner', [plant], Role.ANALYST)}"})

    def send(path, body=None):
        body = "" if body is None else {"generator": generator.pk} | body
        return client.post(f"/api/v1/{path}", body, "application/json")

    return send


def test_an_assessment_stands_beside_the_automatic_grade(post, api, report, rising):
    report(rising)
    assert api("generators")["items"][0]["engineer_grade"] is None
    first, again = (post("assessments", ASSESSMENT | {"found": "loose_bars"}) for _ in range(2))
    assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    said = {"author": "planner (token)", "automatic_grade": "act", "latest": True, "lapse": ""}
    assert first.json().items() >= (ASSESSMENT | said).items()
    assert api("assessments") == {"items": [first.json()], "count": 1}
    [generator] = api("generators")["items"]
    assert (generator["grade"], generator["engineer_grade"]) == ("act", "watch")
    found = generator["mechanisms"][0]
    assert (found["cause"], found["sensor"], found["test"]) == ("loose_bars", None, "")
    assert AuditEntry.objects.filter(actor__startswith="planner").count() == 1


def test_an_assessment_lapses_when_the_evidence_gets_worse(post, api, report, rising):
    report(rising, only=range(14))
    post("assessments", ASSESSMENT | {"grade": "normal"})
    assert not api("generators")["items"][0]["review_again"]
    report(rising, only=range(14, 18))
    assert api("generators")["items"][0]["review_again"]
    assert "Act now" in api("assessments")["items"][0]["lapse"]


def test_work_goes_from_proposed_to_a_maintenance_record(post, api, generator):
    first, again = post("work-items", WORK), post("work-items", WORK)
    assert (first.status_code, again.status_code, again.json()) == (201, 200, first.json())
    assert (first.json()["state"], first.json()["done_on"]) == ("proposed", None)
    decide = f"work-items/{first.json()['id']}/decide"
    assert post(decide, {"state": "accepted"}).json()["decided_by"] == "planner (token)"
    assert [api(f"work-items?state={each}")["count"] for each in ("proposed", "accepted")] == [0, 1]
    assert post(decide, {"state": "done", "date": "2999-01-01"}).status_code == 422
    for _ in range(2):
        assert post(decide, {"state": "done", "date": "2026-07-15"}).json()["done_on"] == "2026-07-15"
    stored = MaintenanceEvent.objects.values_list("date", "kind", "phase")
    assert list(stored) == [(date(2026, 7, 15), "rewedge", "A")]
    assert post(decide, {"state": "declined"}).json() == {"detail": "This work is done already."}


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("assessments", ASSESSMENT | {"grade": "baseline"}, "grade"),
        ("assessments", ASSESSMENT | {"conclusion": " "}, "conclusion"),
        ("assessments", ASSESSMENT | {"conclusion": "a\0b"}, "conclusion"),
        ("assessments", ASSESSMENT | {"inspection": "\ud800"}, "inspection"),
        ("assessments", ASSESSMENT | {"found": "gremlins"}, "found"),
        ("assessments", ASSESSMENT | {"date": "2999-01-01"}, "future"),
        ("assessments", ASSESSMENT | {"date": "0001-01-01"}, "date"),
        ("work-items", WORK | {"title": "x" * 301}, "title"),
        ("work-items", WORK | {"phase": "D"}, "phase"),
        ("work-items", WORK | {"kind": "polish"}, "kind"),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_stored(post, path, body, cause):
    answer = post(path, body)
    assert (answer.status_code, cause in answer.text) == (422, True)
    assert SignedAssessment.objects.count() == WorkItem.objects.count() == 0


@pytest.mark.parametrize(("body", "text"), [(None, ""), ({"note": "Order 17."}, "\nOrder 17.")])
def test_an_alert_is_acknowledged_once_and_never_when_closed(post, report, rising, body, text):
    report(rising)
    alert = Alert.objects.get()
    path = f"alerts/{alert.pk}/acknowledge"
    assert [post(path, body).json()["state"] for _ in range(2)] == ["acknowledged"] * 2
    assert alert.events.get(action="acknowledged").text == f"Sent by planner (token).{text}"
    Alert.objects.update(state="closed")
    assert (post(path, body).status_code, Alert.objects.get().state) == (422, "closed")
