import hashlib

import pytest
from django.urls import reverse

from classifier.readers import File
from dashboard.fleet.models import Generator, note_asset
from dashboard.health.models import Grade, SignedAssessment
from dashboard.reports import changes, issuing
from dashboard.reports.models import IssuedReport
from dashboard.site.models import AuditEntry, Role
from dashboard.uploads.delivery import deliver
from dashboard.uploads.sending import Sending
from tests.dashboard.reports.conftest import assess, sign


@pytest.fixture
def analyst(make_user, plant):
    user = make_user(Role.ANALYST, plant)
    user.first_name, user.last_name = "Ada", "Okafor"
    user.save()
    return user


@pytest.fixture
def issue(client, analyst, generator):
    def press(number):
        client.force_login(analyst)
        url = reverse("generator_issue_report", args=[generator.pk])
        return client.post(url, {"number": number}, follow=True).text

    return press


def test_an_issued_report_stays_the_same_whatever_changes(issue, report, admin_client, sensor, analyst):
    assess(sensor, Grade.WATCH, "Mild.")
    issue(1)
    issued = IssuedReport.objects.get()
    first = admin_client.get(url := reverse("issued_report", args=[issued.pk]))
    assess(sensor, Grade.ACT, "Severe.")
    Generator.objects.update(name="Renamed")
    analyst.delete()
    again = admin_client.get(url)
    assert hashlib.sha256(again.content).hexdigest() == issued.sha256
    assert (again.content, again["Content-Disposition"]) == (first.content, first["Content-Disposition"])
    text = report("issued_report", issued.pk)
    assert all(words in text for words in ("Report 1, issued", "by Ada Okafor", "Mild."))
    assert "Draft" not in text


def test_a_double_click_issues_one_and_is_logged_once(issue):
    assert "Issued report 1." in issue(1)
    assert "has been issued already, by Ada Okafor" in issue(1)
    [entry] = AuditEntry.objects.filter(summary__icontains="report")
    assert entry.summary == "Added issued report 1 of generator G1"
    assert ["SHA-256", "", IssuedReport.objects.get().sha256] in entry.changes


def test_of_two_that_issue_at_once_the_first_stands(generator, analyst, viewer, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        issuing.issue(generator, 1, analyst)
        return b"late"

    monkeypatch.setattr(issuing, "typeset", overtaken)
    report, is_new = issuing.issue(generator, 1, viewer)
    assert (report.author, is_new, IssuedReport.objects.count()) == ("Ada Okafor", False, 1)


@pytest.mark.parametrize("number", ["", "x", 0, 2, 10**30])
def test_only_the_next_number_is_issued(number, issue):
    issue(number)
    assert not IssuedReport.objects.exists()


def test_the_list_and_the_pdf_say_what_changed(issue, report, sensor, analyst):
    assess(sensor, Grade.WATCH, "Mild.", level=7, level_words="128 mV")
    item = sensor.generator.work_items.create(title="Check the wedges.")
    issue(1)
    verdict = {"date": "2026-07-01", "kind": "repair_not_effective", "summary": "No lower."}
    assess(sensor, Grade.ACT, "Severe.", level=8, level_words="256 mV", verdicts=[verdict])
    sign(sensor, analyst, Grade.INVESTIGATE, found="loose_bars")
    item.state = "accepted"
    item.save()
    page, latest = issue(2), IssuedReport.objects.first()
    assert latest.changes == [
        "Ada Okafor assessed it as Investigate on 5 Jan 2026.",
        "The automatic grade went from Watch to Act now.",
        "Now likely: loose bars, on the winding.",
        f"{sensor} went from Watch to Act now and is at 256 mV, from 128 mV.",
        "No lower.",
        "Work accepted: Check the wedges.",
    ]
    text = report("issued_report", latest.pk)
    assert all(each in page and each in text for each in latest.changes)
    SignedAssessment.objects.update(lapse="It has doubled.")
    assert issuing.Draft.of(sensor.generator).changes == [
        "The assessment must be reviewed again. It has doubled."
    ]


def test_scatter_and_a_renaming_are_no_change_and_another_method_is_no_rise(sensor, analyst):
    assess(sensor, Grade.NORMAL, "Steady.", level=7, level_words="128 mV")
    issuing.issue(sensor.generator, 1, analyst)
    sensor.generator.sensors.update(position="Renamed")
    assess(sensor, Grade.NORMAL, "Steady.", level=7.1, level_words="137 mV")
    assert issuing.Draft.of(sensor.generator).changes == [changes.UNCHANGED]
    assess(sensor, Grade.NORMAL, "Steady.", level=9, level_words="512 pC", unit="pC")
    assert "does not compare with 128 mV" in issuing.Draft.of(sensor.generator).changes[0]


def test_a_report_says_when_its_grade_may_lag(report, sensor):
    assert "may lag" not in report("generator_report", sensor.generator_id)
    note_asset(sensor)
    assert "may lag" in report("generator_report", sensor.generator_id)


def test_a_generator_with_an_issued_report_stays(issue, admin_client, generator):
    issue(1)
    page = admin_client.post(reverse("generator_edit", args=[generator.pk]), {"remove": ""}, follow=True)
    assert "G1 has issued reports, so it stays. They are kept for ever." in page.text


def test_a_report_outlives_the_import_that_made_its_generator(admin_client, admin_user, run_jobs):
    [line] = deliver(Sending(admin_user), [File("assets.csv", b"plant,generator,phase\nNew,N1,A\n")])
    report, _ = issuing.issue(Generator.objects.get(), 1, admin_user)
    admin_client.post(reverse("upload_take_back", args=[line.batch_id]))
    run_jobs()
    assert not report.generator.sensors.exists()
    assert admin_client.get(reverse("issued_report", args=[report.pk])).content == report.pdf
    assert (
        "has been removed" in admin_client.get(reverse("generator_reports", args=[report.generator_id])).text
    )
