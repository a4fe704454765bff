"""What the figures of one sensor's visits show: polarity, and the effects of load and of temperature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dashboard.health.findings import Finding, Kind, Setting, factor
from dashboard.health.models import Grade
from dashboard.health.points import AtPoint
from dashboard.measurements.values import YEAR_DAYS, Floats, Values, in_doublings

# In doublings.
MARKED = 0.58  # 1.5 times.
ORDINARY = 0.3  # A sound winding may show this much.
# Of one visit's ratio, until a sensor's own say otherwise. The polarities share most of their scatter.
USUAL_SCATTER, POLARITY_SCATTER, USUAL_SCATTER_WEIGHT = 0.28, 0.15, 5
# An effect must hold over so many of the last visits, and lie so many standard errors beyond the ordinary.
WINDOWS = ((12, 2.2), (4, 4.0))
ENOUGH_VISITS = 3  # Fewer may be outliers, so a second sign must bear them out.
PAIRED_DAYS, STALE_DAYS = 45, 3 * YEAR_DAYS
POSITIVE, NEGATIVE = "qm_positive", "qm_negative"
# The higher operating point, and then the lower. Part load can show an effect, but not rule one out.
_LOADS, _PART_LOADS = (("FLC", "NLC"), ("FLH", "NLH")), (("FLH", "PLH"), ("FLC", "PLC"), ("PLC", "NLC"))
_HEATS = (("FLH", "FLC"), ("PLH", "PLC"), ("NLH", "NLC"))


@dataclass(frozen=True)
class Effect:
    """How far one figure lies over another, in doublings."""

    size: float
    visits: int
    agreeing: int  # Of those, how many lie on that side by 1.5 times or more.
    is_clear: bool

    @property
    def rises(self) -> bool:
        return self.is_clear and self.size > 0

    @property
    def falls(self) -> bool:
        return self.is_clear and self.size < 0

    @property
    def side(self) -> int:
        """The sign of a marked effect, even if the visits are too few or too scattered to be sure of it."""
        return (self.size >= MARKED) - (self.size <= -MARKED)

    @property
    def times(self) -> str:
        return factor(abs(self.size))

    @property
    def doubt(self) -> str:
        return "" if self.is_clear else " That is not yet certain."

    @property
    def evidence(self) -> str:
        if self.visits == 1 or not self.is_clear:
            return "at one visit" if self.visits == 1 else f"over the last {self.visits} visits"
        some = "each" if self.agreeing == self.visits else self.agreeing
        return f"at {some} of the last {self.visits} visits"


@dataclass(frozen=True)
class Effects:
    """None is what the visits do not tell."""

    polarity: Effect | None = None  # +Qm over −Qm.
    load: Effect | None = None  # +Qm at full load over no load, at like temperature.
    heat: Effect | None = None  # +Qm hot over cold, at like load.
    cooling: Effect | None = None  # The same, of both polarities.
    mixed: Effect | None = None  # +Qm at full load hot over no load cold, where neither is known alone.


def effects_of(points: Sequence[AtPoint]) -> Effects:
    """Go by the visits since the last repair that worked."""
    online = [each for each in points if each.is_online]
    if not online or not (main := online[0].whole) or main.is_quiet:
        return Effects()
    since = main.days[main.start[-1]] - PAIRED_DAYS / 30 if main.start[-1] else -np.inf
    at = {each.values.point[0]: each.values[each.values.day >= since] for each in online}
    latest = main.days[-1]

    def between(pairs: Sequence[tuple[str, str]], *quantities: str) -> Floats:
        gaps = (
            _gaps(at[high], at[low], quantities, latest) for high, low in pairs if {high, low} <= at.keys()
        )
        return max(gaps, key=len, default=np.array([]))

    own = at[online[0].values.point[0]]
    ratios = _doublings(own, POSITIVE) - _doublings(own, NEGATIVE)
    ratios = ratios[~np.isnan(ratios)]
    polarity = _effect(ratios, _scatter(POLARITY_SCATTER, ratios))
    gaps = [between(pairs, POSITIVE) for pairs in (_LOADS, _HEATS, _PART_LOADS, [("FLH", "NLC")])]
    gaps.append(between(_HEATS, POSITIVE, NEGATIVE))
    scatter = _scatter(USUAL_SCATTER, *gaps[:3])
    load, heat, part_load, mixed, cooling = (_effect(each, scatter) for each in gaps)
    load = load or (part_load if part_load and part_load.rises else None)
    # An outlier moves both polarities of one operating point, and nothing else.
    is_positive = bool(polarity and polarity.size > MARKED) and (not mixed or mixed.size > ORDINARY)
    load, heat = _borne_out(load, is_positive), _borne_out(heat, is_positive)
    cooling = _borne_out(cooling, bool(mixed and mixed.size < -MARKED))
    if cooling and cooling.falls and not (heat and heat.size < -ORDINARY):
        cooling = replace(cooling, is_clear=False)  # Only the negative falls.
    return Effects(polarity, load, heat, cooling, None if load or heat else mixed)


def _borne_out(effect: Effect | None, has_second_sign: bool) -> Effect | None:
    is_alone = effect and effect.agreeing < ENOUGH_VISITS and not has_second_sign
    return replace(effect, is_clear=False) if effect and is_alone else effect


def _doublings(values: Values, quantity: str) -> Floats:
    figures, in_db = values.figures(quantity), values.in_db
    return np.where((figures > 0) | in_db, in_doublings(figures, in_db), np.nan)


def _gaps(high: Values, low: Values, quantities: Sequence[str], latest: float) -> Floats:
    """Return how far each value lies over the nearest one in time of the other operating point."""
    if not (len(high) and len(low)):
        return np.array([])
    nearest = np.searchsorted((low.day[1:] + low.day[:-1]) / 2, high.day)
    is_near = np.abs(low.day[nearest] - high.day) <= PAIRED_DAYS
    # Across two visits, a rise in time would pass for an effect, unless the other point came back.
    is_near &= (low.visit[nearest] == high.visit) | ((low.day[0] < high.day) & (high.day < low.day[-1]))
    low = low[nearest]
    # A value with no PD lies at its noise or under it, so it can show a rise from there.
    each = [
        _doublings(high, name) - np.where(low.quiet, low.noise, _doublings(low, name)) for name in quantities
    ]
    gaps = np.mean(each, axis=0)
    # A clipped value is only a lower bound, so it cannot be the smaller of the two.
    is_bound = np.where(gaps > 0, low.clipped, high.clipped | low.quiet)
    usable = is_near & (low.method == high.method) & ~np.isnan(gaps) & ~is_bound
    usable[usable] = np.diff(nearest[usable], append=-1) != 0  # Each value counts once.
    return gaps[usable] if usable.any() and high.day[usable][-1] > latest - STALE_DAYS else np.array([])


def _scatter(usual: float, *series: Floats) -> float:
    """Estimate that of one visit's ratio, from the steps between visits."""
    steps = np.abs(np.concatenate([np.diff(each[-40:]) for each in series]))
    own = np.median(steps) / 0.954 if len(steps) else 0  # The median step of Gaussian noise is 0.954 σ.
    return float(np.sqrt(np.average([own**2, usual**2], weights=(len(steps), USUAL_SCATTER_WEIGHT))))


def _effect(gaps: Floats, scatter: float) -> Effect | None:
    if not len(gaps):
        return None
    found = []
    for length, errors in WINDOWS:
        last = gaps[-length:]
        middle = np.median(last)
        size = float(np.clip(last, middle - 2 * scatter, middle + 2 * scatter).mean())
        bar = max(MARKED, ORDINARY + errors * scatter / np.sqrt(len(last)))
        agreeing = int((np.sign(size) * last >= MARKED).sum())
        holds = agreeing >= min(len(last), 2) and np.sign(size) * np.median(gaps[-3:]) >= ORDINARY
        found.append(Effect(size, len(last), agreeing, bool(abs(size) >= bar and holds)))
    longer, lately = found
    has_changed = not longer.is_clear or abs(lately.size - longer.size) > MARKED
    return lately if lately.is_clear and has_changed else longer


def effect_findings(effects: Effects, setting: Setting, is_low: bool) -> Iterator[Finding]:
    """Loose bars and worn coating get worse, so they are worth watching unless the level is very low."""
    place, grade = setting.place, Grade.NORMAL if is_low else Grade.WATCH
    polarity, load, heat, cooling, mixed = (
        effects.polarity,
        effects.load,
        effects.heat,
        effects.cooling,
        effects.mixed,
    )
    if load and load.rises:
        summary = f"+Qm on {place} is {load.times} times as high at full load as at no load, {load.evidence}."
        yield Finding(grade, Kind.LOAD_EFFECT, f"{summary} That points to loose bars.", urgency=3.5)
    elif mixed and mixed.rises and polarity and polarity.rises:
        summary = f"+Qm on {place} is {mixed.times} times as high at full load, hot, as at no load, cold."
        yield Finding(
            grade, Kind.LOAD_EFFECT, f"{summary} That points to loose bars or a worn coating.", urgency=3.5
        )
    if heat and heat.rises:
        summary = f"+Qm on {place} is {heat.times} times as high hot as cold, {heat.evidence}."
        cause = "That points to a worn slot coating or stress grading."
        yield Finding(grade, Kind.TEMPERATURE_EFFECT, f"{summary} {cause}", urgency=3.4)
    elif cooling and cooling.falls:
        summary = f"Qm on {place} is {cooling.times} times as high cold as hot, {cooling.evidence}."
        cause = "That points to voids or delamination."
        yield Finding(Grade.NORMAL, Kind.TEMPERATURE_EFFECT, f"{summary} {cause}", urgency=1.1)
    if polarity and polarity.is_clear:
        one, other, where = (
            ("+", "−", "at the bar's surface") if polarity.rises else ("−", "+", "at the conductor")
        )
        summary = f"{one}Qm on {place} is {polarity.times} times {other}Qm, which points to PD {where}."
        yield Finding(Grade.NORMAL, Kind.POLARITY, summary, urgency=0.5)
