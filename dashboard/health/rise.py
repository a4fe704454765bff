"""A fast rise: each reading is held against like readings of a year before, which cancels the seasons."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from dashboard.health.cadence import Cadence, trailing
from dashboard.health.findings import Setting
from dashboard.health.likeness import Floats, distance, is_known
from dashboard.health.readings import MONTH_DAYS, YEAR_DAYS
from dashboard.health.series import Series

# Gains are in doublings. A median lags, so a sustained rise counts a little short of the whole doubling.
SUSTAINED, SHARP, FALLEN_BACK = 0.8, 0.95, 0.4
SEASON = 0.15  # Allowed for where there is no reading of the same season to compare with.
RATE_EXTRA = 0.8  # Pulse rates scatter far more than magnitudes.
UNLIKE = 0.2  # Allowed for each tolerance by which two readings are further apart than alike.
MOST_REFERENCES, FEWEST_REFERENCES = 24, 3
SAMPLES_A_DAY = 3

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Rise:
    series: Series
    since: datetime
    until: datetime  # When it was last seen rising.
    factor: float  # Of the recent readings over those before the rise.
    months: float  # In which the level last doubled, or gained `factor` if that is less.
    confirmed: bool  # By more than one reading.
    provisional: bool


@dataclass(frozen=True)
class Gains:
    """Of each reading, over the readings from `start` up to `stop`. -inf where there are none."""

    over: Floats
    start: Indices
    stop: Indices


def gains_of(series: Series, setting: Setting, cadence: Cadence) -> Gains:
    days, each = series.days, np.arange(len(series.days))
    start, stop = np.searchsorted(days, [days - 15 * MONTH_DAYS, days - 9 * MONTH_DAYS])
    yearly = np.where(stop - start >= cadence.confirming, _gain(series, each, start, stop), -np.inf)
    # Without those, or after maintenance has lowered the level: the earliest third of the readings since.
    worked = np.array([-np.inf, *(work.day for work in setting.work)])
    since = worked[np.searchsorted(worked, days, side="right") - 1]
    first = np.searchsorted(days, np.maximum(days - YEAR_DAYS, since))
    first = np.maximum(np.minimum(first, each - cadence.confirming), 0)
    last = first + np.maximum((each - first) // 3, cadence.confirming)
    wanted = np.flatnonzero((last <= each) & (np.isinf(yearly) | (since > days - 15 * MONTH_DAYS)))
    early = np.full(len(days), -np.inf)
    years = np.maximum((days[wanted] - days[first[wanted]]) / (15 * MONTH_DAYS), 1)
    early[wanted] = _gain(series, wanted, first[wanted], last[wanted]) / years
    early -= SEASON * (cadence.confirming > 1)
    better = early > yearly
    return Gains(np.maximum(early, yearly), np.where(better, first, start), np.where(better, last, stop))


def _gain(series: Series, at: Indices, start: Indices, stop: Indices, unlike: float = UNLIKE) -> Floats:
    """Over the median of the like references, or of the nearest, less what the difference may add."""
    count = stop - start
    slots = np.arange(np.clip(count.max(initial=1), 1, MOST_REFERENCES))
    references = start[:, None] + (slots * np.maximum(count / len(slots), 1)[:, None]).astype(np.intp)
    exists = references < stop[:, None]
    references = np.where(exists, references, 0)
    apart = np.where(exists, distance(series.conditions[at, None], series.conditions[references]), np.inf)
    nearest = np.sort(apart, axis=1)[:, min(FEWEST_REFERENCES, len(slots)) - 1]
    used = exists & (apart <= np.maximum(nearest, 1)[:, None])
    # PD mostly rises with load, so a difference of load the other way explains little.
    against = (series.conditions[at, None, 1] - series.conditions[references, 1]) * unlike < 0
    levels = series.doublings[references] + np.where(against, 0.25, 1) * unlike * np.clip(apart - 1, 0, 10)
    ranked, rows, total = np.sort(np.where(used, levels, np.inf)), np.arange(len(at)), used.sum(axis=1)
    return series.doublings[at] - (ranked[rows, (total - 1) // 2] + ranked[rows, total // 2]) / 2


def rise_in(series: Series, gains: Gains, setting: Setting, cadence: Cadence) -> Rise | None:
    """The latest fast rise, for as long as the level stays up."""
    rising = _rising(series, gains.over - RATE_EXTRA * (series.quantity == "pulses_per_s"), cadence)
    if not len(rising):
        return None
    last = rising[-1]
    breaks = np.flatnonzero(np.diff(series.days[rising]) > max(YEAR_DAYS, 2 * cadence.interval_days))
    first = rising[breaks[-1] + 1] if len(breaks) else rising[0]
    confirmed = cadence.confirming > 1 or first < last
    recent = np.arange(max(last + 1, len(series.days) - cadence.span), len(series.days))
    if len(recent) >= cadence.confirming:
        start, stop = (np.full(len(recent), bound[last]) for bound in (gains.start, gains.stop))
        # A light load must not pass for a recovery.
        still_up = np.median(_gain(series, recent, start, stop, -UNLIKE))
        lenient = not confirmed or setting.work_after(series.days[last])
        if still_up < (SUSTAINED if lenient else FALLEN_BACK):
            return None
    factor, months = _extent(series, gains, last, cadence)
    compared = series.conditions[gains.start[last] : gains.stop[last]]
    now = series.conditions[max(last - cadence.span + 1, 0) : last + 1]
    alike = (distance(now[:, None], compared[None]) <= 1) & is_known(now)[:, None] & is_known(compared)[None]
    since, until = series.readings[first].at, series.readings[last].at
    return Rise(series, since, until, factor, months, bool(confirmed), provisional=not alike.any())


def _rising(series: Series, gain: Floats, cadence: Cadence) -> Indices:
    """The readings at which several in a row have doubled, or the median of more has nearly done so."""
    rising = trailing(gain, cadence.confirming, cadence.confirming) >= SHARP
    if cadence.span > 1:
        # However often a monitor reads, a day of odd weather must not fill the span.
        sample = np.unique((series.days * SAMPLES_A_DAY).astype(int), return_index=True)[1]
        median = trailing(gain[sample], cadence.span, cadence.span // 2 + 1)
        rising[sample] |= np.minimum(median, gain[sample]) >= SUSTAINED
    return np.flatnonzero(rising)


def _extent(series: Series, gains: Gains, last: int, cadence: Cadence) -> tuple[float, float]:
    """How far the level rose, and how long its last doubling took."""
    start, stop, half = gains.start[last], gains.stop[last], cadence.confirming // 2
    end = max(last - half, stop)
    levels = trailing(series.doublings[: last + 1], 2 * half + 1, half + 1)[half:]
    gain = max(float(np.median(gains.over[max(last - 2 * half, 0) : last + 1])), SUSTAINED)
    lower = np.flatnonzero(levels[start:end] <= levels[-1] - SHARP)
    began = start + lower[-1] if len(lower) and gain >= SHARP else (start + stop - 1) // 2
    return 2 ** min(gain, 100), float(series.days[end] - series.days[began]) / MONTH_DAYS
