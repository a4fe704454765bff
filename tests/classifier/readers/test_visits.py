"""Operating points, gain ranges, visits and roles, as test reports word them."""

from datetime import date

import pytest

from classifier.readers import visits


@pytest.fixture
def row_of(tabled):
    def read(headings, cells, separator=","):
        rows = ["Date", "Qm+ (mV)", *headings], ["2024-03-25", "120", *cells]
        [row] = tabled("\n".join(map(separator.join, rows))).rows
        return row

    return read


@pytest.mark.parametrize(
    ("heading", "cell", "top"),
    [
        ("Range (mV)", "20-340", 340),
        ("Range (mV)", "50–850 mV", 850),
        ("Range", "10 to 170", 170),
        ("Gain range", "850", 850),
        ("Range (mV)", "0.05-0.85 V", 850),
        ("Range (V)", "0,05 - 0,85", 850),
        ("Range", "50 mV - 3.4V", 3400),
        ("Range", "200-3 400", 3400),
        ("Range", "±850mV", 850),
        ("Range", "-850..850", 850),
    ],
)
def test_a_range_gives_its_top_in_the_unit_of_qm(row_of, heading, cell, top):
    row = row_of([heading], [cell], ";")
    assert (row["full_scale"], row.get("unclear")) == (top, None)


@pytest.mark.parametrize("cell", ["auto", "3", "850-500", "0", "20-340 pC", "20-340 furlongs", "2024-01-20"])
def test_an_unclear_range_is_noted_and_refuses_nothing(row_of, cell):
    row = row_of(["Range (mV)"], [cell])
    assert (row.get("full_scale"), row["unclear"]) == (None, f'"{cell}" under "Range (mV)"')


def test_of_several_like_columns_the_first_that_is_understood_counts(row_of):
    row = row_of(["Condition", "Test condition", "Range min", "Range max"], ["Good", "FLC", "200", "340"])
    assert (row["operating_point"], row["full_scale"], row.get("unclear")) == ("FLC", 340, None)


def test_sensors_side_by_side_have_a_range_each(tabled):
    table = "Date,Qm+ A,Range A,Qm+ C,Range C\n2024-03-25,120,20-340,500,50-850\n"
    assert tabled(table).of("group", "full_scale") == [("a", 340), ("c", 850)]


@pytest.mark.parametrize(
    ("text", "temperature_c", "point"),
    [
        ("nlc", None, "NLC"),
        ("no-load cold", None, "NLC"),
        ("Full load, hot", 30, "FLH"),
        ("Cold, full load", None, "FLC"),
        ("Full load (cold)", None, "FLC"),
        ("FLH (83 °C)", None, "FLH"),
        ("part load", None, "PLH"),
        ("part load", 30, "PLC"),
        ("No load", None, "NLC"),
        ("hot", None, None),
        ("not full load", None, None),
    ],
)
def test_an_operating_point_is_read_from_its_code_or_its_words(text, temperature_c, point):
    assert visits.operating_point(text, temperature_c) == point


def test_a_visit_is_a_date_near_the_rows_own_or_the_first_day_of_its_label():
    first, second, next_year = date(2024, 4, 3), date(2024, 4, 5), date(2025, 4, 9)
    days = {
        ("G1", "Spring", second): first,
        ("G1", "spring.", first): first,
        ("G2", "Spring", second): second,
        ("G1", "Spring", next_year): next_year,
        ("G1", "03/04/2024", second): first,
        ("G1", "04/03/2024", second): first,
        ("G1", "41234", second): second,
        ("G1", "03/04/2024", None): None,
        ("G1", None, second): None,
    }
    assert visits.visit_days(list(days)) == list(days.values())
