"""What people do with a release's imports. It runs inside an installation that has opened them.

The simulated installation was written under migration 0002. `sender`, a technician at every plant, sent
each file from the page, and a token sent feed.csv. `chief` is the admin of Riverside, and not of Hilltop.

- once.csv has 3 past measurements, twice.csv 2, feed.csv 2, and fleet.csv one for each plant.
- twice.csv, feed.csv and log.csv were sent twice. The log gave pattern.csv a load of 90 MW.
- undone.csv has 4, and was taken back.
- first.csv and second.csv came together without a sensor, but with a time, a load and a duration.
- A screenshot was kept as an attachment, and a worker rejected five patterns.
"""

from datetime import UTC, datetime

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import reverse

from dashboard.fleet.models import Sensor
from dashboard.measurements.models import Measurement
from dashboard.uploads.models import Attachment, Batch, BatchLine, LoggedConditions
from tasks import runner


def check_all():
    """Each check starts from what the release stored."""
    for check in (each for name, each in globals().items() if name.startswith("claim_")):
        with transaction.atomic():
            check()
            transaction.set_rollback(True)


def signed_in(name):
    client = Client(HTTP_HOST="localhost")
    client.force_login(User.objects.get(username=name))
    return client


def lines(name):
    return list(BatchLine.objects.filter(name=name).order_by("pk"))


def given_by(name):
    return Measurement.objects.filter(name__startswith=name)


def press(who, route, line, **form):
    answer = signed_in(who).post(reverse(route, args=[line.batch_id]), form)
    assert answer.status_code == 302, (route, line, answer)


def sensor_at_riverside(phase):
    return Sensor.objects.get(generator__plant__slug="riverside", phase=phase)


def claim_each_batch_has_its_page():
    sender, chief = signed_in("sender"), signed_in("chief")
    for line in BatchLine.objects.all():
        assert line.name in sender.get(reverse("upload_batch", args=[line.batch_id])).text, line
    listed = chief.get(reverse("upload_batches")).text
    unlisted = {each for each in Batch.objects.all() if f">{each}<" not in listed}
    assert unlisted == {lines(name)[0].batch for name in ("undone.csv", "first.csv")}, unlisted


def claim_each_error_has_its_code():
    codes = dict(Measurement.objects.exclude(error_code="").values_list("name", "error_code"))
    assert codes == {
        "undated.csv": "no_time",
        "03-04-2025.csv": "date_order",
        "empty.csv": "unreadable",
        "copy 2025-02-13 10-00.csv": "repeat",
        "stray.csv": "unplaced",
    }, codes
    codes = dict(BatchLine.objects.exclude(code="").values_list("name", "code"))
    assert codes == {"first.csv": "unplaced", "second.csv": "unplaced"}, codes


def claim_rejected_lines_are_settled_with_what_their_sender_said():
    sender, sensor = signed_in("sender"), sensor_at_riverside("B")
    for name in ("first.csv", "second.csv"):
        url = reverse("upload_settle", args=[lines(name)[0].pk])
        page = sender.get(url).text
        assert all(f'value="{said}' in page for said in ("2025-02-03T14:30", "20")), page
        sender.post(url, {"sensor": sensor.pk, "measured_at": "2025-02-03T14:30", "duration_s": 20})
    runner.run_due("analysis", "bulk")
    settled = sensor.measurements.filter(measured_at=datetime(2025, 2, 3, 13, 30, tzinfo=UTC))
    found = sorted(settled.values_list("name", "status", "load_mw", "duration_s"))
    assert found == [("first.csv", "done", 75, 20), ("second.csv", "done", 75, 20)], found


def claim_the_plants_admin_takes_back_a_table():
    before = Measurement.objects.count()
    press("chief", "upload_take_back", lines("once.csv")[0])
    assert (given_by("once.csv").count(), Measurement.objects.count()) == (0, before - 3)


def claim_a_repeated_table_stays_until_both_are_taken_back():
    for name in ("twice.csv", "feed.csv"):
        for order in (list, reversed):
            with transaction.atomic():
                for line, left in zip(order(lines(name)), (2, 0), strict=True):
                    press("chief", "upload_take_back", line)
                    assert given_by(name).count() == left, (name, order)
                transaction.set_rollback(True)


def claim_an_admin_takes_back_only_their_own_plants_rows():
    press("chief", "upload_take_back", lines("fleet.csv")[0])
    assert [each.sensor.plant.name for each in given_by("fleet.csv")] == ["Hilltop"]


def claim_a_log_takes_its_conditions_with_it():
    for line, left in zip(lines("log.csv"), ((2, 90), (0, None)), strict=True):
        press("chief", "upload_take_back", line)
        assert (LoggedConditions.objects.count(), given_by("pattern.csv").get().load_mw) == left


def claim_what_was_taken_back_can_be_imported_and_taken_back_again():
    [line] = lines("undone.csv")
    assert (line.outcome, given_by("undone.csv").count()) == ("taken_back", 0)
    press("sender", "upload_again", line)
    press("sender", "upload_answer", line, confirm="")
    assert [each.sensor for each in given_by("undone.csv")] == [sensor_at_riverside("C")] * 4
    press("chief", "upload_take_back", line)
    assert not given_by("undone.csv").exists()


def claim_a_pattern_and_an_attachment_come_back_as_they_were():
    for name, rows in (
        ("pattern.csv", given_by("pattern.csv").values_list("sensor", "measured_at", "digest", "delivery")),
        ("screen 2025-02-14.png", Attachment.objects.values_list("generator", "date", "size", "digest")),
    ):
        [line], before = lines(name), rows.get()
        press("chief", "upload_take_back", line)
        assert not rows.exists(), name
        press("sender", "upload_again", line)
        press("sender", "upload_answer", line, confirm="")
        assert list(rows.all()) == [before], name


def claim_a_table_that_is_sent_again_adds_nothing():
    [line], before = lines("once.csv"), set(Measurement.objects.values_list("pk"))
    file = SimpleUploadedFile(line.name, line.originals().get().load().data)
    signed_in("sender").post(reverse("upload"), {"files": file, "sensor": sensor_at_riverside("A").pk})
    press("sender", "upload_answer", lines("once.csv")[1], confirm="")
    assert [each.outcome for each in lines("once.csv")] == ["accepted", "repeated"]
    assert set(Measurement.objects.values_list("pk")) == before
    press("chief", "upload_take_back", line)
    assert set(Measurement.objects.values_list("pk")) == before
