import pytest
from django.urls import reverse

from classifier.sources import Source
from dashboard.jobs.models import Job
from dashboard.learning.labels import actions, examples, queue
from dashboard.measurements.models import Label, Measurement
from dashboard.measurements.phase_reference import set_phase_offset
from dashboard.site.models import AuditEntry, Role


def in_force():
    return {each.pk: str(each.label) for each in Measurement.objects.exclude(label=None)}


def walk(post, admin_client, **form):
    """The ids that the queue offers, when each is answered with `form`."""
    page, offered = admin_client.get(reverse("review"), follow=True), []
    while measurement := page.context.get("measurement"):
        offered.append(measurement.pk)
        page = post("review_measurement", measurement.pk, **form)
    return offered


@pytest.mark.parametrize("answer", [{"findings": "und"}, {"skip": ""}])
def test_the_queue_puts_doubt_first_and_lets_generators_take_turns(
    answer, post, admin_client, measured_on, slot_measurement, other_sensor
):
    worst = measured_on(1, needs_review=True, confidence=0.2, verdict="unrecognised", sources="")
    doubtful = measured_on(2, needs_review=True, confidence=0.3)
    disputed = measured_on(3, disputed=True, confidence=0.95)
    elsewhere = measured_on(4, needs_review=True, confidence=0.8, sensor=other_sensor)
    expected = [worst, elsewhere, doubtful, disputed, slot_measurement]
    assert walk(post, admin_client, **answer) == [each.pk for each in expected]
    assert len(in_force()) == (0 if "skip" in answer else 5)
    assert ("measurement" in post("review").context) == ("skip" in answer)


def test_the_queue_keeps_to_the_plants_where_one_may_label(measured_on, other_sensor, make_user, plant):
    analyst = make_user(Role.ANALYST, other_sensor.plant)
    analyst.grants.create(plant=plant, role=Role.VIEWER)
    measured_on(1, needs_review=True)
    assert (queue.next_for(analyst), queue.pressing(analyst)) == (None, 0)


def test_a_measurement_is_disputed_when_the_recognisers_differ(measure):
    for seed in range(6):
        row = measure(seed, sources=(Source.INV, Source.TRK)[: seed % 3])
        opinions = row.analysis.result["opinions"]
        assert row.disputed == (opinions["cascade"]["sources"] != opinions["network"]["sources"])


def test_a_run_ends_at_the_first_unlike_measurement(measured_on, slot_measurement, other_sensor):
    like = [measured_on(-1), measured_on(1), measured_on(2)]
    measured_on(-2, sources="Gap")
    busier = measured_on(3).analysis
    busier.result["pulses_per_s"] *= 2.1
    busier.save()
    for day, columns in ((-3, {}), (4, {}), (1, {"sensor": other_sensor})):
        measured_on(day, **columns)
    assert queue.run_around(slot_measurement) == like


def test_a_run_takes_only_what_was_offered_and_ticked(post, measured_on, slot_measurement, other_sensor):
    ticked, _unticked, labelled, foreign = (
        measured_on(1),
        measured_on(2),
        measured_on(3),
        measured_on(1, sensor=other_sensor),
    )
    post("measurement_label", labelled.pk, findings="Gap")
    form = {"findings": "Corona", "run": [ticked.pk, labelled.pk, foreign.pk]}
    post("review_measurement", slot_measurement.pk, **form)
    assert in_force() == {labelled.pk: "Gap", slot_measurement.pk: "Corona"}
    post("review_measurement", slot_measurement.pk, **form, whole_run="on")
    assert in_force() == {labelled.pk: "Gap", slot_measurement.pk: "Corona", ticked.pk: "Corona"}
    assert AuditEntry.objects.filter(
        summary="Labelled 2 measurements at once", plant__slug="riverside"
    ).exists()


def test_undo_takes_back_a_whole_step_and_restores_what_it_replaced(post, measured_on, slot_measurement):
    own, second, third = slot_measurement.pk, measured_on(1).pk, measured_on(2).pk
    post("measurement_label", own, findings="interference")
    post("review_measurement", own, findings="Corona", whole_run="on", run=[second, third])
    post("measurement_label", third, findings="Gap")
    post("review_undo", Label.objects.get(measurement=second).pk)
    assert in_force() == {own: "Interference", third: "Gap"}
    page = post("review_undo", Label.objects.latest("pk").pk)
    assert in_force() == {own: "Interference"}
    assert [label.standing for label, _ in page.context["rows"]] == ["Undone"] * 4 + ["In force"]
    assert {(each.user.username, bool(each.labelled_at)) for each in Label.objects.all()} == {("admin", True)}


def test_every_change_of_label_has_the_sensor_assessed_again(slot_measurement, admin_user):
    for change in (
        lambda: actions.give([Label(measurement=slot_measurement, kind="und")], admin_user),
        lambda: actions.withdraw(slot_measurement),
        lambda: actions.give([Label(measurement=slot_measurement, kind="und")], admin_user),
        lambda: actions.undo(Label.objects.all(), admin_user),
    ):
        Job.objects.all().delete()
        change()
        assert {each.key for each in Job.objects.filter(kind="assessment")} == {slot_measurement.sensor_id}


def test_only_sources_and_und_train(post, measured_on):
    findings = ["Slot", "und", "phase_to_phase", "other_pd", "interference", "bad_measurement"]
    for day, finding in enumerate(findings, 1):
        post("review_measurement", measured_on(day).pk, findings=finding)
    assert [each.spelled for each in examples.for_training()] == ["Slot", "Und"]


@pytest.mark.parametrize(
    ("finding", "offset_deg", "trains"), [("Slot", 180, False), ("Slot", -30, True), ("InV", 180, True)]
)
def test_a_label_that_a_turned_reference_may_have_misled_is_asked_again(
    finding, offset_deg, trains, post, slot_measurement, admin_user
):
    post("measurement_label", slot_measurement.pk, findings=finding)
    set_phase_offset(slot_measurement.sensor, offset_deg)
    assert [each.phase_offset_deg for each in examples.for_training()] == [offset_deg] * trains
    assert queue.next_for(admin_user) == (None if trains else slot_measurement.pk)
    post("review_measurement", slot_measurement.pk, findings="DCI")
    assert len(examples.for_training()) == 1


def test_the_queue_can_keep_to_one_verdict(post, admin_client, measured_on):
    measured_on(1, needs_review=True)
    quiet, gap = measured_on(2, verdict="und", sources=""), measured_on(3, sources="InV+Gap")
    for only, expected in (("Und", quiet), ("Gap", gap)):
        post("review", only=only)
        assert walk(post, admin_client, findings="und") == [expected.pk]
