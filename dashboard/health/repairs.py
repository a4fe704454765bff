"""Judge each repair by the main operating point before and after it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dashboard.health.curves import Curve
from dashboard.health.findings import REPAIRS, Finding, Kind, Setting, Work, amount, factor, point_name
from dashboard.health.models import Grade
from dashboard.measurements.values import YEAR_DAYS, from_doublings, moment_of

LEAST_FALL = 0.5  # In doublings.
TOLD_DAYS = 2 * YEAR_DAYS  # An older repair is history, and no finding.
KINDS = (Kind.REPAIR_NOT_EFFECTIVE, Kind.REPAIR_RETEST_DUE, Kind.REPAIR_EFFECTIVE)  # The worst first.


@dataclass(frozen=True)
class Verdict:
    day: float
    date: str  # In ISO 8601, at the plant.
    kind: Kind
    summary: str
    advice: str = ""
    grade: Grade = Grade.NORMAL


def verdicts_of(curve: Curve, setting: Setting, is_ailing: bool) -> list[Verdict]:
    """Judge the repairs of a sensor that had something to mend. Work on a sound one has no verdict."""
    repairs = [each for each in setting.work if each.kind in REPAIRS and each.day > curve.days[0]]
    ends = [*np.searchsorted(curve.days, [each.day for each in repairs[1:]]).tolist(), len(curve.days)]
    found = (_verdict(work, end, curve, setting, is_ailing) for work, end in zip(repairs, ends, strict=False))
    return [each for each in found if each]


def _verdict(work: Work, end: int, curve: Curve, setting: Setting, is_ailing: bool) -> Verdict | None:
    """`end` is the index of the first value after the next repair."""
    at, name = int(np.searchsorted(curve.days, work.day)), f"The {work.name} of {setting.date(work.day)}"
    when = work.day, moment_of(work.day).astimezone(setting.zone).date().isoformat()
    place, point, before = setting.place, point_name(curve.values.point[0]), _level(curve, at - 1)
    if at == len(curve.days):
        state = f"{place} was at {before} ({point}), and has not been measured so since"
        summary = f"{name} is due for a retest: {state}."
        advice = f"Retest {place} at {point}, to see whether the {work.name} worked."
        return Verdict(*when, Kind.REPAIR_RETEST_DUE, summary, advice) if is_ailing else None
    # Two repairs between the same visits share their verdict.
    last = min(max(end, at + 1), int(np.searchsorted(curve.days, curve.days[at] + TOLD_DAYS))) - 1
    if curve.start[at] == at and (fall := curve.level[at - 1] - curve.level[last]) > LEAST_FALL:
        if not set(curve.values.qm_method[:at]) & set(curve.values.qm_method[at:]):
            change = f"{place} went from {before} to {_level(curve, last)} ({point})"
            summary = f"{name} cannot be judged: {change}, but the instrument or the method changed too."
            advice = f"Retest {place} with the earlier instrument."
            return Verdict(*when, Kind.REPAIR_RETEST_DUE, summary, advice, Grade.CHECK)
        change = f"fell {factor(fall)}-fold, from {before} to {_level(curve, last)} ({point})"
        return Verdict(*when, Kind.REPAIR_EFFECTIVE, f"{name} worked: PD on {place} {change}.")
    change = f"it was at {before} before, and at {_level(curve, last)} after ({point})"
    has_relapsed = last > at and curve.points[at] < curve.level[[at - 1, last]].min() - 2 * LEAST_FALL
    verb = (
        "brought PD on {} down at first, but it came back"
        if has_relapsed
        else "has not brought PD on {} down"
    )
    summary = f"{name} {verb.format(place)}: {change}."
    is_recent = work.day > curve.days[-1] - TOLD_DAYS
    return Verdict(*when, Kind.REPAIR_NOT_EFFECTIVE, summary) if is_ailing and is_recent else None


def _level(curve: Curve, at: int) -> str:
    return amount(float(from_doublings(curve.level[at], curve.in_db[-1])), curve.values.unit[-1])


def repair_findings(verdicts: Sequence[Verdict], latest: float) -> Iterator[Finding]:
    """Tell of the last repair, if it is recent."""
    for each in verdicts[-1:]:
        if each.day > latest - TOLD_DAYS:
            yield Finding(each.grade, each.kind, each.summary, each.advice, urgency=2)
