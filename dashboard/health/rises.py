"""Findings of growth: rises that have lasted, jumps that await a retest, and jumps that do not compare."""

from collections.abc import Iterator

import numpy as np

from dashboard.health.curves import Curve, curve_of
from dashboard.health.findings import REPAIRS, Finding, Kind, Setting, capitalised, factor, point_name, risen
from dashboard.health.growth import (
    LEAST_GAIN,
    RATE_EXTRA,
    level_words,
    rise_in,
    stays_over,
    unlike,
    years_before,
)
from dashboard.health.models import Grade
from dashboard.measurements.values import OFFLINE, Values
from dashboard.measurements.visits import RARE_DAYS, VISIT_DAYS

# In doublings. One value must have doubled, or a little more on a sensor that scatters widely.
JUMP, JUMP_SCATTERS, WIDEST_JUMP = 0.95, 5, 1.25
FOURFOLD, EIGHTFOLD = 1.95, 2.95
OF_METHOD = 0.25  # A change of method alone can look like a doubling, so it takes this much more.
REVIEW = "Have a PD specialist review {place}, and measure it more often."
RETEST = "Retest {place} now, at the load and temperature of the earlier tests."
INSPECT = "Inspect the winding of {place}."


def rise_findings(
    curve: Curve, subject: str, defect: str, setting: Setting, is_low: bool, is_main: bool
) -> Iterator[Finding]:
    """With `is_low`, the sensor reads far under its peers, which makes growth less urgent."""

    def found(
        grade: Grade, kind: Kind, gain: float, words: str, advice: str, since: float | None, **more: bool
    ) -> Finding:
        if is_low and grade > Grade.WATCH:
            grade = Grade.INVESTIGATE if gain >= FOURFOLD else Grade.WATCH
            words += f". That is still low beside {setting.peers.name}"
        work = {
            Grade.ACT: "Inspect the winding of {place}, and test it off-line. Consider an earlier outage."
        }
        steps = advice, work.get(grade, INSPECT * (grade > Grade.WATCH))
        now, outage = (each.format(place=setting.place) for each in steps)
        urgency = 4 + (since is not None) + (kind == Kind.FAST_RISE) / 2
        return Finding(
            grade, kind, f"{capitalised(subject)} {words}.", now, outage, urgency, defect, since, **more
        )

    if rise := rise_in(curve, is_main):
        words = (
            rise.words(setting)
            + ". The conditions differ, so the two do not fully compare" * rise.conditions_differ
        )
        alerts = rise.grade > Grade.WATCH
        advice = REVIEW if alerts else "Measure {place} more often."
        since = float(curve.days[rise.shown]) if alerts else None
        yield found(rise.grade, rise.kind, rise.gain, words, advice, since, provisional=rise.provisional)
    jumps = [*_last_jump(curve, setting), *(_first_jump(curve, setting) if is_main else ())]
    for grade, gain, words, advice, since in jumps:
        yield found(grade, Kind.FAST_RISE, gain, words, advice, since, provisional=True, unconfirmed=True)


Jump = tuple[Grade, float, str, str, float | None]  # With its gain, its words, the advice and an alert's day.


def _jump_bar(curve: Curve) -> float:
    return float(np.clip(JUMP_SCATTERS * curve.scatter, JUMP, WIDEST_JUMP)) + RATE_EXTRA * (
        curve.quantity == "pulses_per_s"
    )


def _last_jump(curve: Curve, setting: Setting) -> Iterator[Jump]:
    """The latest value is high, or two of the last three, which has not lasted yet."""
    recent, bar = np.arange(len(curve.days))[curve.start[-1] + 1 :][-3:], _jump_bar(curve)
    if not (curve.points[recent] - curve.level.min() >= bar).any():
        return
    base, base_at = years_before(curve)
    excess = curve.points - base[-1] - unlike(curve, base_at)
    highs, is_rare = recent[excess[recent] >= bar], curve.values.pause[-1] > RARE_DAYS
    twice = len(highs) > 1
    if not twice and (curve.values.clipped[-1] or excess[-1] < (bar if is_rare else FOURFOLD)):
        return
    at, is_huge = highs[-1], excess[highs[-1]] >= EIGHTFOLD
    gain, then = float(curve.points[at] - base[-1]), setting.month(curve.days[base_at[-1]])
    change = f"{factor(gain)} times its level of {then}"
    if curve.values.quiet[base_at[-1]]:
        change = f"{factor(gain)} times the noise of {then}"
    when = " and ".join(setting.date(day) for day in curve.days[highs[-2:]])
    words = f"jumped on {when}, to {change}, which awaits a retest"
    alerts = is_huge and (twice or is_rare) and len(curve.days) > 2
    grade = Grade.INVESTIGATE if twice or is_huge else Grade.WATCH
    yield grade, gain, words, RETEST, float(curve.days[at]) if alerts else None


def _first_jump(curve: Curve, setting: Setting) -> Iterator[Jump]:
    """Only the start is low. That may be an outlier, above all on a sensor that has others."""
    first, step = curve.points[0], float(curve.firm[0] - curve.points[0])
    if step < _jump_bar(curve):
        return
    has_outliers = (np.abs(curve.points - curve.firm)[curve.reach[0] :] > JUMP).any()
    is_plain = not (curve.values.quiet[0] or unlike(curve, curve.start * 0)[curve.reach[0]])
    grade = Grade(Grade.WATCH + (step >= FOURFOLD and is_plain) - has_outliers)
    if grade >= Grade.WATCH and curve.level[-1] > first and stays_over(curve, first + LEAST_GAIN)[0]:
        gain, then = float(curve.level[-1] - first), setting.month(curve.days[0])
        words = f"has {risen(gain)} since its first measurement of {then}, to {level_words(curve)}"
        yield (
            grade,
            gain,
            words,
            "Check the first measurement of {place}, since few others are that low.",
            None,
        )


def unlike_findings(values: Values, setting: Setting) -> Iterator[Finding]:
    """Report a rise in the visits' highest Qm that no values of one method and operating point span."""
    values = values[(values.point != OFFLINE) & (values.unit == values.unit[-1])]
    order = np.lexsort((np.nan_to_num(values.figures("qm"), nan=-np.inf), values.visit))
    highest = values[order[np.diff(values.visit[order], append=np.inf) > 0]]
    curve = curve_of(highest, repairs=setting.days_of(*REPAIRS), as_measured=True)
    rise = curve and rise_in(curve, extra=OF_METHOD, like_for_like=False)
    if not (curve and rise and rise.grade > Grade.WATCH):
        return
    ends, own = (rise.start, -1), curve.values
    then, now = (
        values.day[(values.point == own.point[at]) & (values.method == own.method[at])] for at in ends
    )
    is_spanned = then[-1] > own.day[rise.shown] - VISIT_DAYS or now[0] < own.day[rise.start] + VISIT_DAYS
    if is_spanned and not (rise.conditions_differ and len({own.point[at] for at in ends}) == 1):
        return
    change, cure = "the load, the temperature or the range", "under the earlier conditions"
    if own.method[rise.start] != own.method[-1]:
        change, cure = (
            "the instrument or the method",
            "by both, or record a sensor replacement to start afresh",
        )
    elif own.point[rise.start] != own.point[-1]:
        cure = f"at {point_name(own.point[rise.start])} again"
    yield Finding(
        Grade.CHECK,
        Kind.NOT_COMPARABLE,
        f"Qm on {setting.place} {rise.words(setting)}, but {change} changed too, so the two do not compare.",
        f"Measure {setting.place} {cure}.",
        urgency=6,
    )
