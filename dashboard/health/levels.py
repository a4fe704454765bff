"""How high a sensor reads: against the user's limits, and against like sensors in the fleet."""

from collections.abc import Iterator, Sequence

import numpy as np

from dashboard.health.cadence import Cadence, trailing
from dashboard.health.findings import Finding, Setting, Threshold, capitalised
from dashboard.health.readings import Method
from dashboard.health.series import Series, in_doublings
from dashboard.models import Alert, Grade

FEWEST_PEERS = 10  # Generators, the sensor's own included.
HIGH_PERCENTILE = 90
CLEAR_OF_LIMIT = 0.3  # In doublings: a level clears a limit at about 80% of it, so that it does not flap.
NO_PD = -np.inf

Peers = Sequence[tuple[int, float]]  # (generator id, level)


def percentile(level: float, peers: Peers) -> float | None:
    """The share of like sensors that read lower, from 0 to 100."""
    if len({generator for generator, _ in peers}) < FEWEST_PEERS:
        return None
    return 100 * sum(other < level for _, other in peers) / len(peers)


def limit_for(method: Method, setting: Setting) -> Threshold | None:
    fits = (
        each
        for each in setting.limits
        if each.unit == method.unit and each.qm_method in ("", method.qm_method)
    )
    return next(fits, None)


def recent_level(series: Series, cadence: Cadence) -> float:
    return float(np.median(series.values[-cadence.confirming :]))


def amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}"


def limit_findings(
    series: Series, defect: str, name: str, setting: Setting, cadence: Cadence
) -> Iterator[Finding]:
    limit, unit = limit_for(series.method, setting), series.method.unit
    if limit is None:
        return
    level = recent_level(series, cadence)
    for grade, bound, word in (
        (Grade.ACT, limit.action, "action"),
        (Grade.INVESTIGATE, limit.warning, "warning"),
    ):
        if bound is not None and (first := _over_since(series, bound, cadence)) is not None:
            where = "over" if level > bound else "not yet clear of"
            yield Finding(
                grade,
                f"{capitalised(name)} is at {amount(level, unit)}, "
                f"{where} the {word} limit of {amount(bound, unit)}.",
                f"Have a PD specialist review {setting.place}, and measure it more often.",
                f"Inspect the winding of {setting.place}.",
                urgency=3,
                defect=defect,
                kind=Alert.Kind.LEVEL,
                since=series.readings[first].at,
            )
            return
    if series.values[-1] > limit.warning:
        sentence = f"{capitalised(name)} is over its limit in the latest reading, which is unconfirmed."
        yield Finding(Grade.WATCH, sentence, f"Measure {setting.place} again.", defect=defect)


def _over_since(series: Series, bound: float, cadence: Cadence) -> int | None:
    excess = series.doublings - in_doublings(bound, series.method.unit)
    over = trailing(excess, cadence.window, cadence.confirming) > 0
    clear = trailing(-excess, cadence.span, max(cadence.span - 1, 1)) > CLEAR_OF_LIMIT
    cleared = np.flatnonzero(clear)[-1] if clear.any() else 0
    return int(cleared + np.argmax(over[cleared:])) if over[cleared:].any() else None


def peer_findings(level: float, unit: str, peers: Peers, name: str) -> Iterator[Finding]:
    """A tenth of any fleet is in its top tenth, so the level must also be twice the usual one."""
    rank = percentile(level, peers)
    if rank is not None and rank >= HIGH_PERCENTILE:
        usual = float(np.median([other for _, other in peers if other > NO_PD]))
        if in_doublings(level, unit) - in_doublings(usual, unit) >= 1:
            sentence = (
                f"{capitalised(name)} is at {amount(level, unit)}, higher than {rank:.0f}% of like sensors."
            )
            yield Finding(Grade.WATCH, sentence, urgency=3)


def level_note(level: float, unit: str, limit: Threshold | None, rank: float | None) -> str:
    parts = [f"median of recent Qm {amount(level, unit)}" if level > NO_PD else "no PD level"]
    if limit:
        parts.append(f"limit {amount(limit.warning, unit)} ({limit.basis})")
    if rank is not None and level > NO_PD:
        parts.append(f"higher than {rank:.0f}% of like sensors")
    if not limit and rank is None:
        parts.append(f"level not assessed (no limit, and under {FEWEST_PEERS} like generators)")
    return f"{'; '.join(parts)}."
