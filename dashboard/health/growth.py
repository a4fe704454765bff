"""Which of a sensor's series to watch for a rise, and how to say that one has risen."""

from collections.abc import Iterator, Sequence

import numpy as np

from classifier.sources import NAMES
from dashboard.health.cadence import HALF_YEAR_DAYS, Cadence
from dashboard.health.findings import UNNAMED, Finding, Setting, capitalised
from dashboard.health.presence import Presence
from dashboard.health.readings import MONTH_DAYS, YEAR_DAYS, Reading
from dashboard.health.rise import RATE_EXTRA, SHARP, Rise, gains_of, rise_in
from dashboard.health.series import Series, series_of
from dashboard.health.trend import fit_trend
from dashboard.models import Alert, Grade, MaintenanceEvent

USUALLY_HAS_QM = 0.8
NEARLY_THE_SAME = 1.33


def dominant(standing: Sequence[Presence], readings: Sequence[Reading]) -> Presence | None:
    """The source that sets the sensor's own Qm, and so answers for a rise or a level of that."""

    def height(presence: Presence) -> float:
        own = [
            each.sources[name]
            for each in readings[-30:]
            for name in presence.family.value
            if name in each.sources
        ]
        return float(np.median([figures.qm or -np.inf for figures in own] or [-np.inf]))

    return max(standing, key=height, default=None)


def blamed(presence: Presence | None, setting: Setting) -> tuple[str, str]:
    """The defect's key, and its name in a sentence."""
    if presence is None:
        return UNNAMED, f"PD on {setting.place}"
    return presence.family.name.lower(), f"{NAMES[presence.source]} on {setting.place}"


def is_live(series: Series, readings: Sequence[Reading], setting: Setting, cadence: Cadence) -> bool:
    """What a series showed stands for a year after its method was last used, unless maintenance followed."""
    last = series.readings[-1]
    later = [each for each in readings[-10 * cadence.window :] if each.is_running and each.at > last.at]
    if len(later) < cadence.confirming:
        return True
    # A new sensor mends no insulation, and its series is too young to show whether the rise goes on.
    work = (each for each in setting.work if each.kind != MaintenanceEvent.Kind.NEW_SENSOR)
    mended = any(last.day - 1 < each.day <= later[-1].day for each in work)
    return later[-1].day - last.day < YEAR_DAYS and not mended


def rise_findings(
    readings: Sequence[Reading], standing: Sequence[Presence], setting: Setting, cadence: Cadence
) -> Iterator[Finding]:
    for presence, series in _watched(readings, standing, setting):
        if len(series.readings) < 2 or not is_live(series, readings, setting, cadence):
            continue
        gains = gains_of(series, setting, cadence)
        defect, name = blamed(presence, setting)
        if rise := rise_in(series, gains, setting, cadence):
            yield _risen(rise, defect, name, setting)
        elif gains.over[-1] >= SHARP + RATE_EXTRA * (series.quantity == "pulses_per_s"):
            sentence = (
                f"{capitalised(name)} is twice its earlier level in the latest reading, which is unconfirmed."
            )
            yield Finding(Grade.WATCH, sentence, f"Measure {setting.place} again.", defect=defect)


def _watched(
    readings: Sequence[Reading], standing: Sequence[Presence], setting: Setting
) -> Iterator[tuple[Presence | None, Series]]:
    chief, baselines = dominant(standing, readings), setting.baselines
    for quantity in ("qm_positive", "qm_negative"):
        yield from ((chief, series) for series in series_of(readings, quantity, None, baselines))
    for presence in standing:
        levels = series_of(readings, "qm", presence.family, baselines)
        shown = sum(each.shows(presence.family) for each in readings)
        if sum(len(series.readings) for series in levels) < USUALLY_HAS_QM * shown:
            rare = ("magnitude_p95", "pulses_per_s")
            levels = [each for name in rare for each in series_of(readings, name, presence.family, baselines)]
        yield from ((presence, series) for series in levels)


def _risen(rise: Rise, defect: str, name: str, setting: Setting) -> Finding:
    series, latest = rise.series, rise.series.readings[-1]
    subject = f"The pulse rate of {name}" if series.quantity == "pulses_per_s" else capitalised(name)
    change = "doubled" if rise.factor >= 2**SHARP else f"risen by {round(rise.factor - 1, 1):.0%}"
    basis = "(provisional: load unknown or unlike)" if rise.provisional else "at like load"
    sentence = f"{subject} has {change} in {_duration(_months(rise))} {basis}."
    grade, advice = Grade.ACT, f"Have a PD specialist review {setting.place}, and measure it more often."
    if not rise.confirmed:
        grade, sentence = Grade.INVESTIGATE, f"{sentence} Retest now."
        advice = f"Retest {setting.place} now, at the load and temperature of the earlier tests."
    elif (latest.at - rise.until).days > HALF_YEAR_DAYS:
        grade, sentence = (
            Grade.INVESTIGATE,
            f"{subject} rose fast until {setting.date(rise.until)}, and stays high.",
        )
    return Finding(
        grade,
        sentence,
        advice,
        f"Inspect the winding of {setting.place}, and test it off-line. Consider an earlier outage."
        if grade == Grade.ACT
        else f"Inspect the winding of {setting.place}.",
        # A source's own series says it best. Among sensors, the fastest comes first.
        urgency=5
        + (series.family is not None) / 100
        + min(1 / max(rise.months, 1), 1) / 200
        - rise.provisional,
        defect=defect,
        kind=Alert.Kind.RISE,
        since=rise.since,
        provisional=rise.provisional,
    )


def _months(rise: Rise) -> float:
    """Pages show the fitted doubling time beside the sentence, so where the two nearly agree, say that."""
    fitted = fit_trend(rise.series).doubling_months
    is_near = fitted and 1 / NEARLY_THE_SAME < rise.months / fitted < NEARLY_THE_SAME
    return fitted if fitted and is_near and rise.factor >= 2**SHARP else rise.months


def _duration(months: float) -> str:
    days = max(round(months * MONTH_DAYS), 1)
    return f"{months:.0f} months" if days > 50 else f"{days} day{'s' * (days > 1)}"
