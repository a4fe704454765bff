"""What the pages say about a measurement."""

import re
from datetime import UTC, datetime

import pytest
from django.urls import reverse

from classifier.result import Flag, Verdict
from classifier.sources import LAYERS
from dashboard.measurements import wording
from dashboard.measurements.models import Label, Measurement
from tests.conftest import add_measurement

CODES = re.compile(r"\b(InV|InD|DCI|Trk|ANGPD|und)\b|exciter_pulses|below_floor")


def restate(measurement, **result):
    """Put another result in store, so that a test does not hang on the model's weights."""
    measurement.analysis.result |= result
    measurement.analysis.save()
    columns = {name: result[name] for name in ("verdict", "needs_review") if name in result}
    columns |= {name: "+".join(result[name]) for name in ("sources", "flags") if name in result}
    Measurement.objects.filter(pk=measurement.pk).update(**columns)


def without_sources(measurement, verdict, **more):
    restate(measurement, verdict=verdict, sources=[], by_source=[], sources_at_180=None, **more)


def label(client, measurement, *findings):
    return client.post(reverse("measurement_label", args=[measurement.pk]), {"findings": findings})


def test_every_code_has_its_words():
    assert wording.LAYERS.keys() == set(LAYERS)
    assert wording.FLAGS.keys() == set(Flag)
    assert wording.VERDICTS.keys() == {*Verdict, *Label.Kind.values} - {"sources"}
    assert len({term.colour for term in wording.LAYERS.values()}) == len(LAYERS)


def test_a_source_is_suspected_and_in_plain_words(slot_measurement, everywhere):
    restate(slot_measurement, flags=["exciter_pulses"])
    for page in everywhere(slot_measurement):
        assert "slot discharge suspected" in page.lower()
        assert "Exciter pulses" in page
        assert not CODES.search(page)


@pytest.mark.parametrize(("verdict", "words"), [("und", "Inconclusive"), ("unrecognised", "Unrecognised")])
def test_doubt_never_reads_as_no_pd(verdict, words, slot_measurement, everywhere):
    without_sources(slot_measurement, verdict, needs_review=True, review_reasons=["A stated reason."])
    pages = everywhere(slot_measurement)
    for page in pages:
        assert words in page
        assert "Needs review" in page
        assert "No valid PD" not in page.replace("No valid PD (Und rate)", "")
    assert "A stated reason." in pages[-1]


@pytest.mark.parametrize("stopped", [{"online": False}, {"voltage_kv": 0}])
def test_no_pd_on_a_stopped_unit_says_that_it_was_stopped(stopped, slot_measurement, everywhere, read):
    without_sources(slot_measurement, "und", needs_review=False)
    assert "No valid PD" in read("fleet")
    Measurement.objects.update(**stopped)
    fleet, generator, *own = everywhere(slot_measurement)
    assert own
    assert all("Unit off-line" in page for page in own)
    assert "No valid PD" not in fleet + generator  # It is not the latest state of the running unit.
    assert "No on-line data" in generator


def test_a_phase_without_measurements_or_sensor_says_so(sensor, read):
    assert "Phase A No data Phase B No sensor" in read("fleet")
    assert "Nothing is known of this phase" in read("generator", sensor.generator_id)


def test_a_generator_without_sensors_says_so(generator, read):
    assert read("generator", generator.pk).count("No sensor, so nothing is known") == 3


def test_a_measurement_without_a_pattern_shows_its_figures(sensor, everywhere):
    figures = {"qm_positive": 212.0, "qm_positive_state": "clipped", "unit": "mV", "has_result": True}
    measurement = add_measurement(
        sensor, measured_at=datetime(2020, 1, 1, tzinfo=UTC), status="done", **figures
    )
    for page in everywhere(measurement):
        assert "No pattern" not in page
        assert "≥ 212 mV" in page


def test_an_unsettled_outline_is_voids_or_delamination(slot_measurement, everywhere):
    restate(slot_measurement, sources=["InV"], by_source=[], voids_or_delamination=True)
    pages = everywhere(slot_measurement)
    assert all("Voids or delamination" in page for page in pages)
    assert "Give your diagnosis" in pages[-1]


def test_a_label_wins_on_every_page_until_it_is_withdrawn(admin_client, slot_measurement, everywhere):
    label(admin_client, slot_measurement, "Gap", "Corona")
    assert Label.objects.get().sources == "Corona+Gap"
    *lists, own = everywhere(slot_measurement)
    for page in lists:
        assert "End-winding corona Gap discharge confirmed" in page
        assert "Slot" not in page
    assert "End-winding corona and gap discharge Confirmed By admin" in own
    assert "The model said: Slot discharge" in own
    for group in ("overview", "sources"):
        assert (
            "Slot"
            not in admin_client.get(reverse("sensor_charts", args=[slot_measurement.sensor_id, group])).text
        )

    admin_client.post(reverse("measurement_withdraw_label", args=[slot_measurement.pk]))
    assert "Slot discharge suspected" in everywhere(slot_measurement)[0]


@pytest.mark.parametrize("findings", [(), ("Slot", "und"), ("und", "interference"), ("Rust",)])
def test_a_label_that_makes_no_sense_is_refused(findings, admin_client, slot_measurement):
    assert label(admin_client, slot_measurement, *findings).context["form"].errors
    assert not Label.objects.exists()


@pytest.mark.parametrize(("offset_deg", "sources"), [(0, "Slot"), (180, "DCI")])
def test_settling_the_phase_reference_ends_the_question(
    offset_deg, sources, admin_client, slot_measurement, read, run_jobs
):
    assert "verdict would be: Delamination at the conductor" in read("measurement", slot_measurement.pk)
    for _click in range(2):
        url = reverse("measurement_reference", args=[slot_measurement.pk])
        admin_client.post(url, {"phase_offset_deg": offset_deg})
    run_jobs()
    assert Measurement.objects.get().sources == sources
    assert "180° out" not in read("measurement", slot_measurement.pk)


def test_pictures_by_another_model_than_the_verdicts_say_so(slot_measurement, read):
    assert "An earlier version" not in read("measurement", slot_measurement.pk)
    slot_measurement.analyses.update(model="retired")
    assert "An earlier version gave the verdict" in read("measurement", slot_measurement.pk)
