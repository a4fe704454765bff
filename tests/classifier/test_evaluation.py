from types import SimpleNamespace

import pytest

from classifier.evaluation import Rate, score


def result(*sources, verdict=None, needs_review=False):
    return SimpleNamespace(
        sources=sources, verdict=verdict or ("sources" if sources else "und"), needs_review=needs_review
    )


def test_wilsons_interval_of_8_in_10():
    rate = Rate.from_counts(8, 10)
    assert (rate.low, rate.value, rate.high) == pytest.approx((0.490, 0.8, 0.943), abs=0.001)


def test_scores_follow_from_counting():
    scores = score(
        [
            result("Slot"),
            result("Slot"),
            result("Slot", needs_review=True),
            result(),
            result(verdict="unrecognised"),
        ],
        [("Slot",), ("Slot", "Gap"), (), ("Slot",), ()],
    )
    slot = scores.classes["Slot"]
    assert (slot.recall.value, slot.precision.value, slot.f1.value) == pytest.approx((2 / 3, 2 / 3, 2 / 3))
    assert scores.classes["Und"].recall.value == 0
    assert scores.classes["InV"].recall.value is None
    assert (scores.all_right.value, scores.false_alarms.value) == (0.2, 0.5)
    assert (scores.false_all_clears.hits, scores.right_when_not_marked.value) == (1, 0.25)
