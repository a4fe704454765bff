"""How high a curve lies: against the user's limits, against its peers, and under load."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from dashboard.health.curves import Curve
from dashboard.health.findings import Finding, Kind, Peers, Setting, Threshold, amount, capitalised, factor
from dashboard.health.growth import level_words, stays_over
from dashboard.health.models import Grade
from dashboard.health.rises import INSPECT, REVIEW
from dashboard.measurements.values import OFFLINE, Floats, firsts, in_doublings

# In doublings.
CLEAR = 0.3  # A level is clear of a bound at about 80% of it, so that it does not flap.
# Each grade takes 6.3 or 4 times the peers' median. In a varied fleet it takes so many standard deviations,
# up to half a doubling more.
OVER_PEERS = ((Grade.INVESTIGATE, 2.65, 3.3), (Grade.WATCH, 2.0, 2.7))
UNDER_PEERS = 1.0
LOAD_EFFECT = POSITIVE_EXCESS = 0.58  # 1.5 times.


def limit_for(unit: str, qm_method: str, setting: Setting) -> Threshold | None:
    """Take each of the two levels from the narrowest limit that has it, and of equals from the strictest."""
    fitting = [each for each in setting.limits if each.unit == unit and each.qm_method in ("", qm_method)]
    actions = [(each.breadth, each.action) for each in fitting if each.action is not None]
    narrowest = min(fitting, key=lambda each: (each.breadth, each.warning), default=None)
    return narrowest and replace(narrowest, action=min(actions)[1] if actions else None)


def limit_findings(curve: Curve, subject: str, defect: str, setting: Setting) -> Iterator[Finding]:
    """The limit is that of the latest method that has one, so a change of method clears nothing."""
    values = curve.values
    lasts = len(values) - 1 - firsts(values.method[::-1])
    limits = ((at, limit_for(values.unit[at], values.qm_method[at], setting)) for at in lasts)
    at, limit = next((pair for pair in limits if pair[1]), (0, None))
    if limit is None:
        return
    for grade, stated, word in (
        (Grade.ACT, limit.action, "action"),
        (Grade.INVESTIGATE, limit.warning, "warning"),
    ):
        if stated is None:
            continue
        bound = float(in_doublings(stated, curve.in_db[at]) + curve.shift[at])
        name = f"the {word} limit of {amount(stated, limit.unit)}"
        if (first := _first_over(curve, bound, curve.level)) is not None:
            words = f"{'over' if curve.level[-1] > bound else 'not yet clear of'} {name}"
            yield _high(grade, curve, subject, defect, words, setting, first)
        elif curve.points[-1] > bound and not values.quiet[-1]:
            day = setting.date(curve.days[-1])
            summary = f"{capitalised(subject)} was over {name} on {day}, which awaits a retest."
            yield Finding(
                Grade(grade - 1), Kind.HIGH_LEVEL, summary, f"Measure {setting.place} again.", defect=defect
            )


def peer_findings(
    curve: Curve, subject: str, defect: str, setting: Setting, is_main: bool
) -> Iterator[Finding]:
    """A level must be further over few peers, and at another operating point than their main one."""
    peers = setting.peers
    if not peers.levels or curve.values.point[-1] == OFFLINE:
        return
    low, usual, high = peers.quartiles
    for grade, over, deviations in OVER_PEERS:
        over = min(max(over, deviations * (high - low) / 1.35), over + 0.5) + 1 / peers.count + (not is_main)
        if (first := _first_over(curve, usual + over, np.minimum(curve.yearly, curve.firm))) is not None:
            words = f"{factor(curve.level[-1] - usual)} times the median of {peers.name}"
            grade = grade if curve.lasting[-1] else Grade.WATCH
            yield _high(grade, curve, subject, defect, words, setting, first)
            return


def is_low(level: float, peers: Peers) -> bool:
    """Tell whether it is under half their median, and in their lowest quarter too."""
    return bool(peers.levels) and level < min(peers.quartiles[0], peers.quartiles[1] - UNDER_PEERS)


def _first_over(curve: Curve, bound: float, level: Floats) -> int | None:
    """Return the index from which `level` has been over the bound, without a lasting fall since."""
    if level.max() <= bound:
        return None
    has_lasted = (curve.firm > bound) | np.append(False, curve.points[:-1] > bound)
    over = (level > bound) & has_lasted & ~curve.values.quiet & stays_over(curve, bound - CLEAR)
    return int(over.argmax()) if over.any() else None


def _high(
    grade: Grade, curve: Curve, subject: str, defect: str, words: str, setting: Setting, first: int
) -> Finding:
    summary = f"{capitalised(subject)} is at {level_words(curve)}, {words}."
    if grade == Grade.WATCH:
        return Finding(grade, Kind.HIGH_LEVEL, summary, urgency=3, defect=defect)
    advice, work = (each.format(place=setting.place) for each in (REVIEW, INSPECT))
    return Finding(grade, Kind.HIGH_LEVEL, summary, advice, work, 3, defect, float(curve.days[first]))


def load_findings(curves: Mapping[tuple[str, str], Curve], setting: Setting) -> Iterator[Finding]:
    """Positive PD that dominates, and rises with load, points to loose bars. Keys are (point, quantity)."""
    loaded = "FLC" if ("FLC", "qm_positive") in curves else "FLH"
    try:
        idle, positive = curves["NLC", "qm_positive"], curves[loaded, "qm_positive"]
        negative = curves[loaded, "qm_negative"]
    except KeyError:
        return
    effect, excess = _excess(positive, idle), _excess(positive, negative)
    if effect >= LOAD_EFFECT and excess >= POSITIVE_EXCESS:
        summary = (
            f"Positive PD on {setting.place} is {factor(excess)} times the negative, and {factor(effect)} "
            "times as high at full load as at no load. That points to loose bars."
        )
        yield Finding(
            Grade.WATCH, Kind.LOAD_EFFECT, summary, "", f"Check the wedges on {setting.place}.", 3.5
        )


def _excess(one: Curve, other: Curve) -> float:
    """Return how far one lies over the other, at their last three visits together since any repair."""
    _, own, others = np.intersect1d(one.values.visit, other.values.visit, return_indices=True)
    alike = (one.values.method[own] == other.values.method[others]) & (own >= one.start[-1])
    gaps = ((one.points - one.shift)[own] - (other.points - other.shift)[others])[alike]
    return float(np.median(gaps[-3:])) if len(gaps) else 0


def level_note(curve: Curve, setting: Setting) -> str:
    values, peers = curve.values, setting.peers
    has_pd = not curve.is_quiet
    parts = [f"level {level_words(curve)}" if has_pd else "no PD level"]
    if limit := limit_for(values.unit[-1], values.qm_method[-1], setting):
        parts.append(f"limit {amount(limit.warning, limit.unit)} ({limit.basis})")
    if peers.levels and has_pd:
        share = 2 ** min(curve.level[-1] - peers.quartiles[1], 100)
        parts.append(
            f"{share:,.{0 if share >= 10 else 1 if share >= 1 else 2}f} times the median of {peers.name}"
        )
    elif has_pd and not limit:
        parts.append("level not assessed (no limit, and no other sensor to compare with)")
    return f"{'; '.join(parts)}."
