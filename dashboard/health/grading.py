"""From a sensor's history to its findings and its grade, as a pure function."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from classifier.sources import Source
from dashboard.health import growth, levels, quality
from dashboard.health.cadence import Cadence, cadence_of
from dashboard.health.findings import Finding, Setting, capitalised
from dashboard.health.presence import presences, source_findings
from dashboard.health.readings import Reading
from dashboard.health.series import in_doublings, series_of
from dashboard.models import Grade, MaintenanceEvent


@dataclass(frozen=True)
class Judgement:
    findings: Sequence[Finding]  # Worst first.
    cadence: Cadence
    believed: Sequence[Reading] = ()  # Of this winding, and up to any collapse.
    sources: tuple[Source, ...] = ()
    subject: str = ""  # What sets the level, as in "slot discharge on phase B".
    level: float = levels.NO_PD
    level_from: Reading | None = None  # The latest that it rests on.

    @property
    def grade(self) -> Grade:
        return self.findings[0].grade

    @property
    def alerts(self) -> dict[str, Finding]:
        """One a defect: its worst finding, dated from its first."""
        alerting = [each for each in self.findings if each.kind]
        worst = {each.defect: each for each in reversed(alerting)}
        return {
            defect: replace(
                each, since=min(one.since for one in alerting if one.defect == defect and one.since)
            )
            for defect, each in worst.items()
        }

    def with_peers(self, peers: levels.Peers) -> "Judgement":
        if self.level_from is None:
            return self
        more = levels.peer_findings(self.level, self.level_from.method.unit, peers, self.subject)
        return replace(self, findings=_ranked([*self.findings, *more]))


def judge(history: Sequence[Reading], setting: Setting, now: datetime) -> Judgement:
    """`history` is oldest first. Only silence depends on `now`; all else goes by the readings' own dates."""
    setting = replace(setting, work=[each for each in setting.work if each.at <= now])
    rewinds = [each.at for each in setting.work if each.kind == MaintenanceEvent.Kind.REWIND]
    readings = [each for each in history if each.at >= rewinds[-1]] if rewinds else history
    cadence = cadence_of(setting.interval_days, [each for each in history if not each.method.offline])
    if not readings:
        sentence = f"{capitalised(setting.place)} has no readings{' since the rewind' * bool(history)}."
        return Judgement([Finding(Grade.CHECK, sentence, f"Measure {setting.place}.")], cadence)
    doubts = [
        *quality.silence_findings(readings, setting, cadence, now),
        *quality.doubt_findings(readings, setting),
        *quality.noise_findings(readings, setting, cadence),
    ]
    if collapse := quality.collapse_in(readings, setting, cadence):
        doubts.append(quality.collapse_finding(collapse, setting))
        readings = [each for each in readings if each.at < collapse.at or each.method != collapse.method]
    # Otherwise the others would crowd the telling ones out of each rule's window.
    telling = [each for each in readings if each.is_running or each.shows_pd]
    judgement = _insulation(telling, setting, cadence)
    quiet = Finding(Grade.NORMAL, _all_quiet(judgement, setting))
    return replace(judgement, findings=_ranked([*judgement.findings, *doubts]) or [quiet])


def _insulation(readings: Sequence[Reading], setting: Setting, cadence: Cadence) -> Judgement:
    found = presences(readings, setting, cadence)
    standing = [each for each in found if not each.gone]
    defect, subject = growth.blamed(growth.dominant(standing, readings), setting)
    findings = [
        *source_findings(found, readings, setting),
        *growth.rise_findings(readings, standing, setting, cadence),
    ]
    every = series_of(readings, "level", None, setting.baselines)
    live = [each for each in every if growth.is_live(each, readings, setting, cadence)]
    for series in live:
        findings += levels.limit_findings(series, defect, subject, setting, cadence)
    latest = next((each for each in reversed(readings) if each.is_running), None)
    level = levels.NO_PD
    current = [each for each in live if latest and each.method == latest.method]
    if latest and current and (standing or latest.shows_pd):
        level = levels.recent_level(current[-1], cadence)
        log_level = float(in_doublings(level, latest.method.unit))
        findings = [
            replace(each, log_level=log_level) if each.defect == defect else each for each in findings
        ]
    sources = tuple(each.source for each in standing)
    return Judgement(findings, cadence, readings, sources, subject, level, latest)


def _ranked(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: each.rank, reverse=True)


def _all_quiet(judgement: Judgement, setting: Setting) -> str:
    if not judgement.level_from or not judgement.level_from.shows_pd:
        return "No valid PD in the latest readings."
    method, baselines = judgement.level_from.method, setting.baselines
    comparable = sum(
        each.shows_pd and each.method == method and not (baselines and each.at < baselines[-1])
        for each in judgement.believed
    )
    if comparable <= judgement.cadence.confirming:
        return f"PD on {setting.place} has too few readings for a trend."
    return f"PD on {setting.place} shows no fast rise."
