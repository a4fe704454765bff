"""A judgement as the columns of an `Assessment`, which is all that the pages read of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dashboard.health import levels
from dashboard.health.findings import Finding, Setting
from dashboard.health.grading import Judgement
from dashboard.health.readings import YEAR_DAYS
from dashboard.health.series import in_doublings
from dashboard.models import Grade

SPARK_POINTS, SPARK_YEARS = 36, 3
_NO_LEVEL = {"level": None, "unit": "", "level_note": "", "level_assessed": False, "percentile": None}


def of_grade(judgement: Judgement) -> dict[str, Any]:
    findings = _one_a_story(judgement.findings)
    worst = findings[0]
    has_steady_pd = worst.grade == Grade.NORMAL and judgement.level > levels.NO_PD
    return {
        "grade": worst.grade,
        "urgency": worst.urgency + (0.5 if has_steady_pd else 0),
        "reason": worst.sentence,
        "trouble": next((each.trouble for each in findings if each.trouble), ""),
        "provisional": worst.provisional,
        "remarks": [each.sentence for each in findings[1:]],
        "advice": _said_once([each.advice for each in findings]),
        "outage_work": _said_once([each.outage_work for each in findings]),
        "sources": "+".join(judgement.sources),
        "spark": sparkline(judgement),
    }


def of_level(judgement: Judgement, setting: Setting, peers: levels.Peers) -> dict[str, Any]:
    level, latest = judgement.level, judgement.level_from
    if latest is None:
        return _NO_LEVEL
    unit = latest.method.unit
    if level == levels.NO_PD and latest.shows_pd and not latest.whole.pulses_per_s:
        return _NO_LEVEL | {"unit": unit, "level_note": "no Qm, so level not assessed."}
    limit, rank = levels.limit_for(latest.method, setting), levels.percentile(level, peers)
    return {
        "level": level if level > levels.NO_PD else None,
        "unit": unit,
        "level_note": levels.level_note(level, unit, limit, rank),
        "level_assessed": limit is not None or rank is not None,
        "percentile": rank,
    }


def _one_a_story(findings: Sequence[Finding]) -> list[Finding]:
    """Several series of one defect tell one story, so only the first of them stays."""
    first: dict[object, Finding] = {}
    for each in findings:
        first.setdefault((each.defect or each.sentence, each.kind), each)
    return list(first.values())


def _said_once(sentences: list[str]) -> list[str]:
    """Without those that an earlier one starts with."""
    return [
        each
        for at, each in enumerate(sentences)
        if each and not any(earlier.startswith(each.removesuffix(".")) for earlier in sentences[:at])
    ]


def sparkline(judgement: Judgement) -> list[tuple[float, float]]:
    """The last three years by one method, as shares of the time span and of the highest level."""
    last = judgement.level_from
    if last is None:
        return []
    start = last.day - SPARK_YEARS * YEAR_DAYS
    shown = [
        each
        for each in judgement.believed
        if each.method == last.method and not each.fault and each.day > start
    ]
    if len(shown) < 2 or shown[0].at == last.at:
        return []
    days = np.array([each.day for each in shown])
    level = np.array([each.level if each.shows_pd else None for each in shown], dtype=float)
    doublings = np.nan_to_num(in_doublings(level, last.method.unit), nan=-1e3)
    parts = np.array_split(np.arange(len(shown)), min(SPARK_POINTS, len(shown)))
    x = np.array([days[part].mean() for part in parts])
    y = np.array([np.median(doublings[part]) for part in parts])
    height = 2 ** (y - max(y.max(), -100))
    return list(
        zip(((x - x[0]) / max(np.ptp(x), 1e-9)).round(3).tolist(), height.round(3).tolist(), strict=True)
    )
