"""Whether the readings can be believed. None of this is news of the insulation, nor green."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np

from dashboard.health.cadence import Cadence, trailing
from dashboard.health.findings import SILENCE, Finding, Setting, capitalised
from dashboard.health.readings import Reading, newest
from dashboard.health.series import in_doublings
from dashboard.health.thinning import NEWEST
from dashboard.models import Alert, Grade, Trouble

COLLAPSE = 0.1  # Of the pulse rate before.
NOISY = 1.6  # In doublings: three times.


def collapse_in(readings: Sequence[Reading], setting: Setting, cadence: Cadence) -> Reading | None:
    """The reading from which activity has stayed under a tenth of what it was, with no maintenance since."""
    running = [each for each in readings if each.is_running]
    running = [each for each in running if each.method == running[-1].method]
    if len(running) < 2 * cadence.confirming:
        return None
    activity = np.array([_activity(each) for each in running])
    before = trailing(activity, max(cadence.window, 3), max(cadence.confirming, 2))
    before[0] = activity[0] if cadence.confirming == 1 else -np.inf
    half = cadence.window // 2  # Of a median about each reading.
    steady = trailing(np.pad(activity, half, "reflect"), 2 * half + 1, half + 1)[2 * half :]
    highest_after = np.maximum(np.maximum.accumulate(steady[::-1])[::-1], activity)
    for at in np.flatnonzero(highest_after[1:] < COLLAPSE * before[:-1]) + 1:
        if setting.work_after(running[at - 1].day) or any(each.overruled for each in running[at:]):
            return None
        if len(running) - at >= cadence.confirming:
            return running[at]
    return None


def _activity(reading: Reading) -> float:
    """The pulse rate. An instrument's own figures have none, so their Qm stands in."""
    if reading.verdict:
        return (reading.whole.pulses_per_s or 1) if reading.shows_pd else 0
    qm = reading.whole.qm
    return 2 ** min(float(in_doublings(qm, reading.method.unit)), 100) if qm else 0


def collapse_finding(first: Reading, setting: Setting) -> Finding:
    return Finding(
        Grade.CHECK,
        f"Activity on {setting.place} collapsed on {setting.date(first.at)} with no maintenance "
        "on record, so the grade rests on the readings before.",
        f"Check the sensor and cable on {setting.place}, then record the inspection or the repair.",
        f"Test the sensor on {setting.place}.",
        urgency=4,
    )


def overdue_at(reading: Reading, cadence: Cadence) -> datetime:
    return reading.at + timedelta(days=cadence.overdue_days)


def silence_findings(
    readings: Sequence[Reading], setting: Setting, cadence: Cadence, now: datetime
) -> Iterator[Finding]:
    """A stopped unit's readings keep a sensor from falling silent, but do not end a silence."""
    running = next((at for at in range(len(readings))[::-1] if not readings[at].method.offline), None)
    heard = readings[running or 0 :]
    following = [*(each.at for each in heard[1:]), now]
    # Of older readings only three a day are read, and the hours between those are no silence.
    thinned_until = readings[-NEWEST:][0].at
    silences = (
        one
        for one, at in zip(heard, following, strict=True)
        if overdue_at(one, cadence) < at and (one.at >= thinned_until or (at - one.at).days)
    )
    if last := next(silences, None):
        yield Finding(
            Grade.CHECK,
            f"{capitalised(setting.place)} has had no on-line reading since {setting.date(heard[0].at)}."
            if running is not None
            else f"{capitalised(setting.place)} has had no reading since {setting.date(last.at)}.",
            f"Measure {setting.place}, or check its monitor and the link to it.",
            urgency=5,
            defect=SILENCE,
            trouble=Trouble.SILENT,
            # Nobody has said that a sensor without an interval should have been read.
            kind=Alert.Kind.SILENT if cadence.stated else None,
            since=overdue_at(last, cadence),
        )


def doubt_findings(readings: Sequence[Reading], setting: Setting) -> Iterator[Finding]:
    latest = max(newest(readings)[::-1], key=lambda each: bool(each.fault or each.doubt))
    place = setting.place
    if latest.method.offline:
        sentence = f"The latest reading on {place} is of a stopped unit, which is no all-clear."
        yield Finding(Grade.CHECK, sentence, f"Measure {place} with the unit running.", urgency=1)
    elif latest.fault:
        advice = f"Check the instrument and measure {place} again, or have an analyst label the reading."
        yield Finding(Grade.CHECK, f"The latest reading on {place} {latest.fault}.", advice, urgency=2)
    elif latest.doubt:
        advice = f"Have an analyst look at the latest pattern of {place}."
        yield Finding(Grade.CHECK, f"The latest reading on {place} {latest.doubt}.", advice, urgency=2)


def noise_findings(readings: Sequence[Reading], setting: Setting, cadence: Cadence) -> Iterator[Finding]:
    """Noise that stands three times as high as it used to, and as the PD, could hide a defect."""
    heard = [each for each in readings if each.raw_qm is not None and not each.method.offline]
    heard = [each for each in heard if each.method.unit == heard[-1].method.unit]
    if len(heard) < 2 * cadence.confirming:
        return
    unit, recent = heard[-1].method.unit, heard[-cadence.confirming :]
    raw = in_doublings(np.array([each.raw_qm for each in heard]), unit)
    pd = [float(in_doublings(each.whole.qm, unit)) for each in recent if each.shows_pd and each.whole.qm]
    now, usual = float(np.median(raw[-len(recent) :])), float(np.quantile(raw[: -len(recent)], 0.25))
    if now - max([usual, *pd]) >= NOISY:
        first = heard[np.flatnonzero(raw < usual + NOISY / 2)[-1] :][:2][-1]
        yield Finding(
            Grade.CHECK,
            f"The sensor on {setting.place} has been noisy since {setting.date(first.at)}: interference is "
            f"{2 ** min(now - usual, 100):.0f} times its earlier level, and could hide PD.",
            f"Check the cable, its screen and its earthing on {setting.place}.",
            f"Test the sensor on {setting.place}.",
            urgency=3,
            trouble=Trouble.NOISY,
        )
