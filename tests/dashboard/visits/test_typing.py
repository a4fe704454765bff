import pytest
from django.urls import reverse

from dashboard.measurements.models import Measurement
from dashboard.site.models import AuditEntry
from dashboard.visits import loading


@pytest.fixture
def type_visit(post, sensor):
    """`type_visit(qm_positive="120")` types the sensor's cell at full load hot. `more` has other fields."""

    def send(more=(), **cell):
        form = {"date": "2025-04-15", "unit": "mV", "instrument": "PDA", **dict(more)}
        return post("generator_add_visit", form | {f"FLH-{sensor.pk}-{name}": cell[name] for name in cell})

    return send


def test_a_typed_visit_is_stored_once_and_audited(type_visit, plant):
    conditions = {"FLH-time": "14:30", "FLH-load_mw": "95,5"}
    first, second = (type_visit(conditions, qm_positive="120,5", full_scale="340") for _ in range(2))
    stored = Measurement.objects.get()
    assert (stored.qm_positive, stored.load_mw, stored.full_scale) == (120.5, 95.5, 340)
    assert (stored.operating_point, stored.measured_at.isoformat()) == ("FLH", "2025-04-15T12:30:00+00:00")
    assert "Visit of 15 April 2025" in first.text
    assert "stored already" in second.text
    entry = AuditEntry.objects.get()
    assert (entry.plant, entry.actor) == (plant, "technician-riverside")
    assert entry.summary == "Typed the visit of 2025-04-15 for generator G1: 1 measurement added"


def test_the_proposed_instrument_continues_the_trend(add, type_visit, client, sensor):
    add("2024-04-15 14:00", 50, qm_method="Old")
    add("2024-10-15 14:00", 0.1, unit="V", qm_method="PDA-IV")
    proposed = client.get(reverse("generator_add_visit", args=[sensor.generator_id])).context["form"].initial
    assert (proposed["unit"], proposed["instrument"]) == ("V", "PDA-IV")
    assert "+50%" in type_visit({"unit": "V", "instrument": "PDA-IV"}, qm_positive="0,150").text


def test_a_typed_visit_reaches_the_grade(add, type_visit, sensor, run_jobs):
    add("2024-10-15 14:00", 100)
    run_jobs()
    type_visit(qm_positive="150")
    run_jobs()
    [(_, page)] = loading.stored_pages(sensor.generator.sensors.all(), ["qm_positive"])
    assert page["qm_positive"].to_list() == [100, 150]


@pytest.mark.parametrize(
    ("more", "cell", "words"),
    [
        ({}, {"qm_positive": "12o"}, "Enter a number"),
        ({}, {"qm_positive": "nan"}, "Enter a number"),
        ({}, {"qm_positive": "1,200"}, "Write 1200 or 1.200"),
        ({}, {"qm_positive": "-5"}, "cannot be a Qm"),
        ({}, {"full_scale": "340"}, "no Qm and no NQN"),
        ({"date": "2199-01-01"}, {"qm_positive": "77"}, "in the future"),
        ({"date": "2025-03-30", "FLH-time": "02:30"}, {"qm_positive": "77"}, "The clocks"),
        ({"FLH-winding_temperature_c": "900"}, {"qm_positive": "77"}, "less than or equal to 300"),
        ({"NLC-load_mw": "0"}, {"qm_positive": "77"}, "This point has no figures"),
        ({}, {}, "at least one Qm"),
    ],
)
def test_an_error_stores_nothing_and_keeps_what_was_typed(type_visit, more, cell, words):
    page = type_visit(more, **cell).text
    assert words in page
    assert all(f'value="{typed}"' in page for typed in (more | cell).values())
    assert not Measurement.objects.exists()
    assert not AuditEntry.objects.exists()


def test_added_figures_complete_the_visit(add, type_visit, generator):
    other = generator.sensors.create(phase="B")
    add("2025-04-15 14:00", 120)
    page = type_visit({f"FLH-{other.pk}-qm_positive": "40"}, nqn_positive="250").text
    assert "1 measurement added, 1 measurement completed" in page
    rows = Measurement.objects.order_by("pk")
    assert list(rows.values_list("qm_positive", "nqn_positive")) == [(120, 250), (40, None)]
    assert rows[0].measured_at == rows[1].measured_at


def test_nothing_stored_is_contradicted_but_another_range_is_taken(type_visit):
    type_visit({"FLH-load_mw": "90"}, qm_positive="340", full_scale="340")
    assert "Other figures are stored" in type_visit(qm_positive="300").text
    assert "Other conditions are stored" in type_visit({"FLH-load_mw": "95"}, qm_positive="340").text
    for _ in range(2):
        type_visit(qm_positive="550", full_scale="850")
    assert sorted(Measurement.objects.values_list("qm_positive", flat=True)) == [340, 550]


def test_an_unusual_operating_point_can_be_typed(type_visit, sensor, read):
    assert "Part load, hot" in read("generator_add_visit", sensor.generator_id, points="all")
    type_visit({f"PLH-{sensor.pk}-qm_negative": "33"})
    assert Measurement.objects.get().operating_point == "PLH"
    assert "Part load, hot" in read("generator_add_visit", sensor.generator_id)
