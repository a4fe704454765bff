"""Which sources stand in a sensor's history, which of them are new, and which have gone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from classifier.sources import NAMES, Source
from dashboard.display import wording
from dashboard.health.cadence import HALF_YEAR_DAYS, Cadence, trailing
from dashboard.health.findings import Finding, Setting, Work, capitalised
from dashboard.health.readings import FAMILY_OF, YEAR_DAYS, Family, Reading, newest
from dashboard.health.series import usual_source
from dashboard.models import Alert, Grade, Label, MaintenanceEvent

RISK_GRADES = {"Low": Grade.NORMAL, "Medium": Grade.WATCH, "High": Grade.INVESTIGATE}
OUTAGE_WORK = {
    Source.INV: "",
    Source.IND: "Do a tip-up test on {place}, and check the cooling.",
    Source.DCI: "Do an off-line PD test on {place}.",
    Source.SLOT: "Check the wedges and the slot coating on {place}, and look for signs of ozone.",
    Source.CORONA: "Look for white powder on the end windings of {place}, and repair the stress grading.",
    Source.TRK: "Clean and dry the end windings, and test the insulation resistance of {place}.",
    Source.GAP: "Inspect the clearances between bars, and the leads, on {place}.",
}
ADVICE = {
    Source.IND: "Review the unit's cooling and thermal history.",
    Source.DCI: "Limit load cycling.",
    Source.SLOT: "Measure {place} at low and at high load: a rise with load points to loose bars.",
}
_LABELLED_PD = (Label.Kind.PHASE_TO_PHASE, Label.Kind.OTHER_PD)


@dataclass(frozen=True)
class Presence:
    """A family's latest spell."""

    family: Family
    source: Source
    first: Reading
    last: Reading
    is_new: bool = False
    confirmed: bool = False  # By a person.
    gone: bool = False
    ended_by: Work | None = None


def presences(readings: Sequence[Reading], setting: Setting, cadence: Cadence) -> list[Presence]:
    patterns = [each for each in readings if each.verdict and not each.fault]
    families = {FAMILY_OF[source] for each in patterns for source in each.sources}
    found = (_presence(patterns, family, setting, cadence) for family in Family if family in families)
    return [each for each in found if each]


def _presence(
    patterns: Sequence[Reading], family: Family, setting: Setting, cadence: Cadence
) -> Presence | None:
    readings = _evidence(patterns, family)
    shows = np.array([each.shows(family) for each in readings], dtype=bool)
    labelled = np.array([each.labelled for each in readings], dtype=bool)
    enough = trailing(shows.astype(float), cadence.window, cadence.confirming) > 0
    firm = np.flatnonzero(shows & (enough | labelled | shows.all()))
    if not len(firm):
        return None
    start = _spell_start(readings, firm, setting, cadence)
    lookback = max(start - cadence.window + 1, 0)
    onset = lookback + int(np.argmax(shows[lookback:]))
    spell, after = readings[onset : firm[-1] + 1], shows[firm[-1] + 1 :]
    work = setting.work_after(spell[-1].day)
    gone = _has_gone(spell, after, readings[-1], work, cadence)
    return Presence(
        family,
        usual_source(spell, family),
        spell[0],
        spell[-1],
        is_new=_was_absent(readings[:onset], spell[0], family, setting, cadence),
        confirmed=bool((shows & labelled)[onset:].any()),
        gone=gone,
        ended_by=work if gone else None,
    )


def _evidence(patterns: Sequence[Reading], family: Family) -> list[Reading]:
    """A label that denies the model's source outweighs the model's earlier readings, but no earlier label."""
    readings: list[Reading] = []
    for each in patterns:
        if each.overruled and not each.shows(family) and not each.overruled.isdisjoint(family.value):
            readings = [earlier for earlier in readings if earlier.labelled or not earlier.shows(family)]
        if not each.method.offline or each.shows(family):
            readings.append(each)
    return readings


def _spell_start(readings: Sequence[Reading], firm: np.ndarray, setting: Setting, cadence: Cadence) -> int:
    """A source that returns after maintenance removed it, or after a year away, starts a new spell."""
    for at in np.flatnonzero(np.diff(firm) > cadence.confirming)[::-1]:
        left, back = readings[firm[at]].day, readings[firm[at + 1]].day
        work = setting.work_after(left)
        if (work and work.day < back) or back - left > max(YEAR_DAYS, 2.5 * cadence.interval_days):
            return int(firm[at + 1])
    return int(firm[0])


def _was_absent(
    before: Sequence[Reading], first: Reading, family: Family, setting: Setting, cadence: Cadence
) -> bool:
    """By the same model and sensor: a better one would find what was there all along."""
    baseline = max((at for at in setting.baselines if at <= first.at), default=None)
    like = [
        each
        for each in before[-cadence.span :]
        if (each.labelled or each.method.model == first.method.model)
        and not (baseline and each.at < baseline)
    ]
    absent = sum(not each.shows(family) for each in like)
    return absent >= min(cadence.confirming, 3) and absent >= 0.75 * len(like)


def _has_gone(
    spell: Sequence[Reading], after: np.ndarray, latest: Reading, work: Work | None, cadence: Cadence
) -> bool:
    """Tracking and corona come and go with the weather, so without maintenance it takes half a year."""
    if (~after[-cadence.window :]).sum() < cadence.confirming:
        return False
    if (work and work.at <= latest.at) or (len(spell) == 1 and not spell[0].labelled):
        return True
    return len(after) > 1 and latest.day - spell[-1].day > HALF_YEAR_DAYS


def source_findings(
    found: Sequence[Presence], readings: Sequence[Reading], setting: Setting
) -> Iterator[Finding]:
    for each in found:
        if not each.gone:
            yield _standing(each, setting)
        elif each.ended_by and readings[-1].day - each.last.day < 2 * YEAR_DAYS:
            work = MaintenanceEvent.Kind(each.ended_by.kind).label.lower()
            name, when = capitalised(NAMES[each.source]), setting.date(each.ended_by.at)
            yield Finding(
                Grade.NORMAL, f"{name} on {setting.place} ended with the {work} of {when}.", urgency=2
            )
    yield from _unconfirmed(found, readings, setting)
    yield from _other_pd(readings, setting)


def _standing(presence: Presence, setting: Setting) -> Finding:
    risk = wording.SOURCES[presence.source].risk
    grade = Grade.ACT if presence.confirmed and risk == "High" else RISK_GRADES[risk]
    name = f"{'confirmed' if presence.confirmed else 'suspected'} {NAMES[presence.source]}"
    advice = ADVICE.get(presence.source, "").format(place=setting.place)
    if risk != "Low" and not presence.confirmed:
        advice = f"Have an analyst confirm the {NAMES[presence.source]} on {setting.place}. {advice}".strip()
    if presence.is_new and presence.first is presence.last and not presence.confirmed:
        advice = f"Retest {setting.place}: this rests on one reading. {advice}".strip()
    since = f", new since {setting.date(presence.first.at)}" if presence.is_new else ""
    is_recent = presence.is_new and presence.last.day - presence.first.day < YEAR_DAYS
    return Finding(
        max(grade, Grade.WATCH) if is_recent else grade,
        f"{capitalised(name)} on {setting.place}{since}: a source of {risk.lower()} risk.",
        advice,
        OUTAGE_WORK[presence.source].format(place=setting.place),
        urgency=1 + presence.is_new / 2,
        defect=presence.family.name.lower(),
        kind=Alert.Kind.NEW_SOURCE if presence.is_new else None,
        since=presence.first.at,
    )


def _unconfirmed(
    found: Sequence[Presence], readings: Sequence[Reading], setting: Setting
) -> Iterator[Finding]:
    standing = {each.family for each in found if not each.gone}
    latest = newest([each for each in readings if each.verdict and each.is_running])
    for source in dict.fromkeys(source for each in latest for source in each.sources):
        if FAMILY_OF[source] not in standing and wording.SOURCES[source].risk != "Low":
            sentence = (
                f"The latest reading on {setting.place} shows {NAMES[source]}, which earlier ones do not."
            )
            yield Finding(Grade.WATCH, sentence, f"Measure {setting.place} again, to confirm or rule it out.")


def _other_pd(readings: Sequence[Reading], setting: Setting) -> Iterator[Finding]:
    """Only a person can name these, so only a later label, or maintenance, ends them."""
    label = next((each for each in reversed(readings) if each.labelled and each.is_running), None)
    work = label and setting.work_after(label.day)
    if label and label.verdict in _LABELLED_PD and not (work and work.at < readings[-1].at):
        term = wording.VERDICTS[label.verdict]
        sentence = f"{term.name} on {setting.place} was confirmed in the reading of {setting.date(label.at)}."
        yield Finding(Grade.WATCH, sentence, outage_work=term.advice, urgency=1)
