import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.readers import ReadError
from tasks.feeds.routing import Place, sensor_for

PLACES = [
    Place(1, "falls", "G1", "A", ""),
    Place(2, "falls", "G1", "B", ""),
    Place(3, "falls", "G10", "A", ""),
    Place(4, "falls", "Unit A", "C", "line end"),
    Place(5, "falls", "Unit A", "C", "neutral"),
    Place(6, "falls", "G2", "A", ""),
    Place(7, "site-b", "G2", "A", ""),
]


@pytest.mark.parametrize(
    ("path", "sensor_id"),
    [
        ("G1/A/2026-03-04.csv", 1),
        ("g1_phase-b_2026-03-04.csv", 2),
        ("G1 L2.npz", 2),
        ("G10_A.csv", 3),
        ("G1_B_march-A.txt", 2),
        ("unit_a/C/Line End.csv", 4),
        ("Site B/G2/A/x.csv", 7),
    ],
)
def test_a_path_names_its_sensor(path, sensor_id):
    assert sensor_for(path, PLACES) == sensor_id


@pytest.mark.parametrize(
    "path",
    [
        "x.csv",
        "G1.csv",
        "G1_march-A.txt",
        "G1/A/G1_B.csv",
        "G1/G10_A.csv",
        "G3_A.csv",
        "G2_A.csv",
        "Unit A/C/x.csv",
        "G10/G1_B.csv",
    ],
)
def test_an_unclear_path_is_never_guessed_at(path):
    with pytest.raises(ReadError, match="does not single out"):
        sensor_for(path, PLACES)


def test_a_rule_outranks_the_name_but_stays_within_the_feeds_plants():
    assert sensor_for("G1/A/CH2_x.csv", PLACES, [("ch1_*", 1), ("ch2_*", 2)]) == 2
    with pytest.raises(ReadError, match="sensor 99"):
        sensor_for("x.csv", PLACES, [("*", 99)])


@settings(derandomize=True, database=None, max_examples=50)
@given(st.datetimes(), st.sampled_from("_- /"), st.sampled_from(PLACES[:3]))
def test_a_time_in_the_name_never_changes_the_sensor(moment, mark, place):
    assert (
        sensor_for(mark.join([place.generator, place.phase, f"{moment:%Y-%m-%d_%H%M}.csv"]), PLACES)
        == place.id
    )
