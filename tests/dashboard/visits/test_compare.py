import pytest


@pytest.fixture
def history(add):
    """`history(sensor, [100, 110])` stores one visit a year from 2020."""

    def store(sensor, levels, **more):
        for year, qm in enumerate(levels, 2020):
            add(f"{year}-04-15 14:00", qm, sensor=sensor, **more)

    return store


def lines(chart):
    return {each["name"]: each["y"][:-1] for each in chart["data"]}


def test_the_phases_are_drawn_by_their_level_curves(history, sensor, generator, figures):
    history(sensor, [100, 100, 900, 100, 100])
    history(sensor, [30] * 5, operating_point="NLC")
    history(generator.sensors.create(phase="B"), [50] * 5)
    [chart] = figures("generator_compare", generator.pk)
    assert lines(chart) == {"Phase A": [100] * 5, "Phase B": [50] * 5}
    assert chart["layout"]["yaxis"]["title"]["text"] == "Qm level (mV)"
    assert lines(*figures("generator_compare", generator.pk, point="NLC")) == {"Phase A": [30] * 5}


def test_a_sister_shows_its_highest_winding_sensor(history, sensor, plant, other_sensor, figures, read):
    sister = plant.generators.create(name="G2")
    history(sensor, [100])
    history(other_sensor, [70])
    for position, qm in (("C1", 40), ("C2", 200), ("System", 900)):
        history(sister.sensors.create(phase="A", position=position), [qm])
    history(plant.generators.create(name="G3").sensors.create(phase="A"), [5000], unit="pC")
    query = {"with": "sisters", "point": "unknown"}
    [chart] = figures("generator_compare", sensor.generator_id, **query)
    assert lines(chart) == {"G1 (Phase A)": [100], "G2 (Phase A, C2)": [200]}
    assert "In pC, which a chart in mV cannot show" in read("generator_compare", sensor.generator_id, **query)


def test_no_line_joins_two_instruments(add, history, sensor, figures):
    history(sensor, [100, 100])
    add("2022-04-15 14:00", 300, qm_method="Other")
    assert lines(*figures("generator_compare", sensor.generator_id)) == {"Phase A": [100, 100, None, 300]}
