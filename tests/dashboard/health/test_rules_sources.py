"""The rules of sources and labels, on histories whose answer follows from arithmetic."""

import pytest

from dashboard.health.models import Grade
from tests.dashboard.health.histories import (
    DOUBLING,
    STEP,
    alerts,
    grade,
    judged,
    rows,
)


def test_a_flicker_within_a_family_is_no_new_source_and_breaks_no_curve():
    flicker = ["Slot"] * 14 + ["Corona", "Slot", "Slot", "Corona"] * 3
    assert alerts(rows([100] * 26, source=flicker)) == []
    assert [each.defect for each in judged(rows(DOUBLING, source=flicker)).findings] == ["positive"] * 2


def test_a_new_source_must_last_and_be_new_to_the_same_model():
    assert alerts(rows([None] * 8 + [12] * 3, source="Slot")) == ["new_source"]
    assert grade(rows([None] * 8 + [12, None, None], source="Slot")) == Grade.NORMAL
    assert grade(rows([None] * 8 + [12], source="Slot")) == Grade.WATCH
    assert alerts(rows([None] * 8 + [12] * 3, source="Slot", model=["one"] * 8 + ["two"] * 3)) == []


@pytest.mark.parametrize("levels", [[100] * 12, [None] * 11 + [12]])
def test_confirming_a_source_leaves_the_grade(levels):
    history = rows(levels, source="Slot")
    assert grade(
        [*history[:-1], history[-1] | {"label__kind": "sources", "label__sources": "Slot"}]
    ) == grade(history)


def test_a_label_that_denies_a_source_outweighs_the_model():
    history = rows([100] * 12, source="Slot")
    assert (
        grade([*history[:-1], history[-1] | {"label__kind": "sources", "label__sources": "InV"}])
        == Grade.NORMAL
    )


def test_a_system_sensor_has_a_finding_of_its_own():
    assert (grade(rows(STEP), is_system=True), alerts(rows(STEP), is_system=True)) == (
        Grade.WATCH,
        ["system_activity"],
    )
