"""A fast rise: each reading is held against like readings of a year before, which cancels the seasons."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dashboard.health.cadence import Cadence, trailing
from dashboard.health.findings import Setting
from dashboard.health.likeness import Floats, Indices, distance, is_known
from dashboard.health.readings import MONTH_DAYS, YEAR_DAYS
from dashboard.health.series import Series

# Gains are in doublings. A median lags, so a sustained rise counts a little short of the whole doubling.
SUSTAINED, SHARP, FALLEN_BACK = 0.8, 0.95, 0.4
# A steady climb must end at the first, after so many times its scatter, and be at the last half-way.
CLIMBED, SCATTERS, CLIMBING = 0.85, 1.5, 0.55
SEASON = 0.15  # Allowed for where there is no reading of the same season to compare with.
RATE_EXTRA = 0.8  # Pulse rates scatter far more than magnitudes.
UNLIKE = 0.2  # Allowed for each tolerance by which two readings are further apart than alike.
MOST_REFERENCES, FEWEST_REFERENCES = 24, 3
SAMPLES_A_DAY = 3
FEWEST_IN_A_CLIMB = 9  # Fewer lie near a line by chance too often.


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
    season: Floats  # What was taken off `over` for want of last year's readings.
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
    season = SEASON * (cadence.confirming > 1)
    better = early - season > yearly
    references = np.where(better, first, start), np.where(better, last, stop)
    return Gains(np.maximum(early - season, yearly), season * better, *references)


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
    extra, sample = RATE_EXTRA * (series.quantity == "pulses_per_s"), _sample(series)
    climbed = sample[_climbed(series.days[sample], (gains.over + gains.season - extra)[sample], cadence)]
    rising = np.union1d(_rising(gains.over - extra, sample, cadence), climbed)
    if not len(rising):
        return None
    last = rising[-1]
    breaks = np.flatnonzero(np.diff(series.days[rising]) > max(YEAR_DAYS, 2 * cadence.interval_days))
    first = rising[breaks[-1] + 1] if len(breaks) else rising[0]
    confirmed = cadence.confirming > 1 or first < last
    lenient = not confirmed or setting.work_after(series.days[last])
    if _has_fallen_back(series, gains, last, SUSTAINED if lenient else FALLEN_BACK, cadence):
        return None
    factor, months = _extent(series, gains, last, 0 if last in climbed else cadence.confirming // 2)
    compared = series.conditions[gains.start[last] : gains.stop[last]]
    now = series.conditions[max(last - cadence.span + 1, 0) : last + 1]
    alike = (distance(now[:, None], compared[None]) <= 1) & is_known(now)[:, None] & is_known(compared)[None]
    since, until = series.readings[first].at, series.readings[last].at
    return Rise(series, since, until, factor, months, bool(confirmed), provisional=not alike.any())


def _has_fallen_back(series: Series, gains: Gains, last: int, bound: float, cadence: Cadence) -> bool:
    """Once it has, it takes a whole rise to bring it back: otherwise each season would."""
    after, span = np.arange(last + 1, len(series.days)), cadence.span
    if len(after) < cadence.confirming:
        return False
    start, stop = (np.full(len(after), each[last]) for each in (gains.start, gains.stop))
    gain = _gain(series, after, start, stop, -UNLIKE)  # A light load must not pass for a recovery.
    medians = trailing(gain, span, span // 2 + 1)[span - 1 :]
    fell = np.flatnonzero(medians < FALLEN_BACK)
    return bool(np.median(gain[-span:]) < bound or (len(fell) and medians[fell[-1] :].max() < SUSTAINED))


def _sample(series: Series) -> Indices:
    """However often a monitor reads, a day of odd weather must not fill the span."""
    return np.unique((series.days * SAMPLES_A_DAY).astype(int), return_index=True)[1]


def _rising(gain: Floats, sample: Indices, cadence: Cadence) -> Indices:
    """The readings at which several in a row have doubled, or the median of more has nearly done so."""
    rising = trailing(gain, cadence.confirming, cadence.confirming) >= SHARP
    if cadence.span > 1:
        median = trailing(gain[sample], cadence.span, cadence.span // 2 + 1)
        rising[sample] |= np.minimum(median, gain[sample]) >= SUSTAINED
    return np.flatnonzero(rising)


def _climbed(days: Floats, gain: Floats, cadence: Cadence) -> Indices:
    """The readings at which a line through the span has doubled. With little scatter, a median only lags."""
    span = max(cadence.span, FEWEST_IN_A_CLIMB)
    if cadence.span == 1 or len(gain) < span or gain.max() < CLIMBED:
        return np.array([], dtype=np.intp)
    x, y = (sliding_window_view(each, span) for each in (days, np.maximum(gain, -10)))
    x, mean = x - x.mean(axis=1, keepdims=True), y.mean(axis=1, keepdims=True)
    line = mean + x * ((x * y).sum(axis=1) / (x * x).sum(axis=1))[:, None]
    scatter = np.sqrt(((y - line) ** 2).sum(axis=1) / (span - 2))
    ends_high = np.minimum(line[:, -1] - SCATTERS * scatter, y[:, -1]) >= CLIMBED
    return np.flatnonzero(ends_high & (np.median(y, axis=1) >= CLIMBING)) + span - 1


def _extent(series: Series, gains: Gains, last: int, half: int) -> tuple[float, float]:
    """How far the level rose, and how long its last doubling took, by medians of 2 × `half` + 1 readings."""
    start, stop = gains.start[last], gains.stop[last]
    end = max(last - half, stop)
    levels = trailing(series.doublings[: last + 1], 2 * half + 1, half + 1)[half:]
    gain = max(float(np.median((gains.over + gains.season)[max(last - 2 * half, 0) : last + 1])), SUSTAINED)
    lower = np.flatnonzero(levels[start:end] <= levels[-1] - SHARP)
    began = start + lower[-1] if len(lower) and gain >= SHARP else (start + stop - 1) // 2
    return 2 ** min(gain, 100), float(series.days[end] - series.days[began]) / MONTH_DAYS
