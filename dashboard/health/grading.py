"""From a sensor's values to its findings and its grade, as a pure function."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dashboard.fleet.models import MaintenanceEvent
from dashboard.health import baseline, levels, quality, rises, sources
from dashboard.health.curves import Curve, bridged, curve_of
from dashboard.health.findings import REPAIRS, UNNAMED, Finding, Kind, Setting, capitalised, factor
from dashboard.health.growth import level_words
from dashboard.health.models import Grade
from dashboard.health.sources import Presence
from dashboard.measurements.models import OperatingPoint
from dashboard.measurements.values import OFFLINE, YEAR_DAYS, Family, Values
from dashboard.measurements.visits import VISIT_DAYS

POINTS = (*OperatingPoint.values, OFFLINE)
USUALLY_HAS_QM = 0.8
GIVEN_UP_DAYS = 3 * YEAR_DAYS
_SUBJECTS = {
    "qm": "{}",
    "qm_positive": "positive {}",
    "qm_negative": "negative {}",
    "magnitude_p95": "{}",
    "pulses_per_s": "the pulse rate of {}",
}
_RISES = (Kind.FAST_RISE, Kind.SLOW_RISE)


@dataclass(frozen=True)
class AtPoint:
    """What one operating point shows."""

    values: Values  # The sound ones, up to any collapse.
    presences: Sequence[Presence]
    curves: Sequence[Curve]  # Each standing source's, and then those of all PD.
    collapsed: float | None

    @property
    def whole(self) -> Curve | None:
        return next((each for each in self.curves if (each.family, each.quantity) == (None, "qm")), None)

    def defect(self, curve: Curve) -> str:
        """A curve of all PD counts for the source that sets the sensor's Qm."""
        heights = {each.family: each.level[-1] for each in self.curves if each.quantity == "qm"}
        standing = [each.family for each in self.presences if each.stands]
        family = curve.family or max(standing, key=lambda each: heights.get(each, -np.inf), default=None)
        return family.name.lower() if family else UNNAMED

    def name(self, curve: Curve) -> str:
        """Name what a curve is of, as in "slot discharge" or "positive PD"."""
        named = (each.name for each in self.presences if each.family == curve.family)
        return _SUBJECTS[curve.quantity].format(next(named, "PD"))


@dataclass(frozen=True)
class Judgement:
    findings: Sequence[Finding]  # Worst first.
    points: Sequence[AtPoint] = ()  # The main one first.

    @property
    def grade(self) -> Grade:
        return self.findings[0].grade

    @property
    def main(self) -> Curve | None:
        return next((each.whole for each in self.points if each.whole), None)

    @property
    def level(self) -> float | None:
        """The present on-line Qm at the main operating point, in doublings."""
        main = self.main
        has_level = main and not main.is_quiet and main.values.point[0] != OFFLINE
        return float(main.level[-1]) if main and has_level else None


def judge(values: Values, setting: Setting, now: float) -> Judgement:
    """Only silence and dated maintenance depend on `now`. All else goes by the values' own dates."""
    setting = replace(setting, work=[each for each in setting.work if each.day <= now])
    wrong = values[quality.misdated(values)] if len(values) else values
    values = this_winding(values, setting)
    if not len(values):
        since = " since the rewind" * bool(setting.days_of(MaintenanceEvent.Kind.REWIND))
        summary = f"{capitalised(setting.place)} has no measurements{since}."
        empty = Finding(Grade.CHECK, Kind.NO_DATA, summary, f"Measure {setting.place}.")
        return Judgement([quality.clock_finding(wrong, -np.inf, setting)] if len(wrong) else [empty])
    points = points_of(values, setting)
    findings = [*_of_insulation(points, setting), *_of_data(values, points, setting, now)]
    if len(wrong):
        findings.append(quality.clock_finding(wrong, highest_level(points), setting))
    if max((each.grade for each in findings), default=Grade.NORMAL) <= Grade.CHECK:
        recent = now - quality.overdue_days(values, setting)
        online = [each for each in points if each.values.point[0] != OFFLINE]
        curves = [curve for each in online for curve in each.curves[::-1] if curve.values.until[-1] >= recent]
        found = baseline.standing(sorted(curves, key=lambda each: each.quantity != "qm"), setting)
        if found.grade >= max((each.grade for each in findings), default=Grade.NORMAL):
            findings.append(found)
    told = _one_a_story(findings)
    return Judgement(_as_system(told) if setting.is_system else told, points)


def this_winding(values: Values, setting: Setting) -> Values:
    rewound = max(setting.days_of(MaintenanceEvent.Kind.REWIND), default=-np.inf)
    return values[~quality.misdated(values) & (values.day >= rewound)] if len(values) else values


def points_of(values: Values, setting: Setting) -> list[AtPoint]:
    """Fit each operating point. The main one comes first: full load hot, unless it has been given up."""
    own = [each for point in POINTS if len(each := values[values.sound & (values.point == point)])]
    latest = max((each.day[-1] for each in own if each.point[0] != OFFLINE), default=0)
    own.sort(key=lambda each: (each.point[0] == OFFLINE, each.day[-1] < latest - GIVEN_UP_DAYS))
    return [
        _at_point(each, None if each is own[0] or each.point[0] == OFFLINE else values, setting)
        for each in own
    ]


def fit(values: Values, setting: Setting, quantity: str = "qm", family: Family | None = None) -> Curve | None:
    new_sensors = setting.days_of(MaintenanceEvent.Kind.NEW_SENSOR)
    return curve_of(values, quantity, family, setting.days_of(*REPAIRS), new_sensors)


def _at_point(values: Values, everywhere: Values | None, setting: Setting) -> AtPoint:
    whole = fit(values, setting)
    collapsed = quality.collapse_in(whole, setting) if whole and values.point[0] != OFFLINE else None
    if collapsed:
        values = values[values.day < collapsed]
        whole = fit(values, setting)
    presences = sources.presences(values, everywhere, setting)
    wanted = [
        (name, each.family) for each in presences if each.stands for name in _trended(values, each.family)
    ]
    curves = [*(fit(values, setting, *each) for each in wanted), whole]
    if whole and not whole.is_quiet:
        curves += [fit(values, setting, name) for name in ("qm_positive", "qm_negative")]
    return AtPoint(values, presences, [each for each in curves if each], collapsed)


def _trended(values: Values, family: Family) -> tuple[str, ...]:
    """A source that is too rare to have a Qm goes by its 95th percentile and its pulse rate."""
    has_qm = ~np.isnan(values.figures("qm", family)[values.named & family.bits > 0])
    return ("qm",) if has_qm.mean() >= USUALLY_HAS_QM else ("magnitude_p95", "pulses_per_s")


def highest_level(points: Sequence[AtPoint]) -> float:
    """Return the present Qm in doublings, at the on-line operating point where it is highest."""
    curves = [each.whole for each in points if each.whole and each.values.point[0] != OFFLINE]
    alike = [each for each in curves if each.values.unit[-1] == curves[0].values.unit[-1]]
    return max((float(each.level[-1]) for each in alike if not each.is_quiet), default=np.nan)


def _of_insulation(points: Sequence[AtPoint], setting: Setting) -> Iterator[Finding]:
    is_low = levels.is_low(highest_level(points), setting.peers)
    current = [each for each in points if not _is_superseded(each, points[0], setting)]
    for order, point in enumerate(current):
        # A measurement at the main point is the retest of an odd one at another.
        is_retested = order and points[0].values.visit[-1] >= point.values.visit[-1]
        for finding in _of_point(point, setting, is_low, points[0]):
            if not (is_retested and finding.unconfirmed and finding.grade == Grade.WATCH):
                yield replace(finding, urgency=finding.urgency - order / 100)  # Of equals, the main one's.
    online = [each.whole for each in current if each.whole and each.values.point[0] != OFFLINE]
    if online and not online[0].is_quiet and (curve := bridged(online, setting.days_of(*REPAIRS))):
        about = f"PD on {setting.place}, across its loads,", points[0].defect(curve), setting, is_low
        lasting = (
            each
            for each in rises.rise_findings(curve, *about, is_main=True)
            if each.grade > Grade.WATCH or not each.unconfirmed
        )
        yield from (replace(each, urgency=each.urgency - 0.1) for each in lasting)
    whole = {
        (each.values.point[0], curve.quantity): curve
        for each in current
        for curve in each.curves
        if not curve.family
    }
    yield from levels.load_findings(whole, setting)


def _is_superseded(point: AtPoint, main: AtPoint, setting: Setting) -> bool:
    """What a point last showed stands until the main one has halved since, or an off-line test's a repair."""
    last, curve = point.values.day[-1], main.whole
    if not curve or last > curve.days[-1] - VISIT_DAYS:
        return False
    is_mended = point.values.point[0] == OFFLINE and setting.repair_between(last, curve.days[-1])
    return bool(is_mended or curve.level[-2:].max() < curve.level_at(last) - 1)


def _of_point(point: AtPoint, setting: Setting, is_low: bool, main: AtPoint) -> Iterator[Finding]:
    grown = False
    for curve in point.curves:
        about = f"{point.name(curve)} on {setting.place}", point.defect(curve), setting
        for finding in rises.rise_findings(curve, *about, is_low, is_main=curve is main.whole):
            grown = True
            yield finding
        if curve is point.whole:
            yield from levels.limit_findings(curve, *about)
            if main.whole and curve.values.unit[-1] == main.whole.values.unit[-1]:
                yield from levels.peer_findings(curve, *about, point is main)
    for presence in point.presences:
        yield from sources.source_findings(presence, point.values.day[-1], setting)
    yield from sources.other_pd_findings(point.values, setting)
    if point is main and point.whole:
        yield from _of_repair(point.whole, grown, setting)


def _of_repair(curve: Curve, has_grown: bool, setting: Setting) -> Iterator[Finding]:
    """Say what came of the last repair, if it is recent and was measured before and after."""
    start = max(curve.days[0], curve.days[-1] - 2 * YEAR_DAYS)
    for work in [
        each for each in setting.work if each.kind in REPAIRS and start < each.day <= curve.days[-1]
    ][-1:]:
        at, name = int(np.searchsorted(curve.days, work.day)), f"The {work.name} of {setting.date(work.day)}"
        if curve.start[at] == at and (fall := curve.level[at - 1] - curve.level[-1]) > 0.5:
            change = f"has fallen {factor(fall)}-fold, to {level_words(curve)}"
            summary = f"{name} worked: PD on {setting.place} {change}."
            yield Finding(Grade.NORMAL, Kind.REPAIR_EFFECTIVE, summary, urgency=2)
        elif has_grown and curve.level[at - 1] - curve.yearly.min() > 0.5:
            summary = f"{name} has not brought PD on {setting.place} down."
            yield Finding(Grade.NORMAL, Kind.REPAIR_NOT_EFFECTIVE, summary, urgency=2)


def _of_data(values: Values, points: Sequence[AtPoint], setting: Setting, now: float) -> Iterator[Finding]:
    yield from quality.silence_findings(values, setting, now)
    yield from quality.doubt_findings(values, points[0].values.point[0] if points else "", setting)
    yield from (quality.collapse_finding(each.collapsed, setting) for each in points if each.collapsed)
    this_sensor = values[
        values.day >= max(setting.days_of(MaintenanceEvent.Kind.NEW_SENSOR), default=-np.inf)
    ]
    yield from quality.noise_findings(this_sensor, setting)
    if len(online := this_sensor[this_sensor.sound & (this_sensor.point != OFFLINE)]):
        yield from rises.unlike_findings(online, setting)


def _one_a_story(findings: Iterable[Finding]) -> list[Finding]:
    """Several curves of one defect tell one story, so only the gravest stays. It alerts if any does."""
    told: dict[tuple[str, str], Finding] = {}
    for each in sorted(findings, key=lambda each: each.rank, reverse=True):
        story = (
            Kind.FAST_RISE
            if each.kind in _RISES
            else Kind.SOURCE
            if each.kind == Kind.NEW_SOURCE
            else each.kind
        )
        first = told.setdefault((each.defect, story), each)
        if first.alert_since is None and each.alert_since is not None:
            told[each.defect, story] = replace(first, alert_since=each.alert_since)
    return list(told.values())


def _as_system(findings: Sequence[Finding]) -> list[Finding]:
    """Recast the findings of a system sensor: what it sees comes from the bus or the grid."""
    of_data = [
        each for each in findings if each.grade in (Grade.BASELINE, Grade.CHECK) or each.kind == Kind.STEADY
    ]
    active = [each for each in findings if each.grade >= Grade.WATCH]
    if not active:
        return of_data or list(findings[:1])
    finding = Finding(
        Grade.WATCH,
        Kind.SYSTEM_ACTIVITY,
        f"{active[0].summary} This sensor sees the bus and the grid, not the winding.",
        "Look at the bus, its insulators and the equipment on it.",
        defect="system",
        alert_since=min((each.alert_since for each in active if each.alert_since is not None), default=None),
    )
    return [finding, *of_data]
