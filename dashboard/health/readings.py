"""A measurement as the rules see it: plain values, with a person's label already in force."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import NamedTuple

from classifier.sources import Source

DAY_S = 86_400
MONTH_DAYS = 365.25 / 12
YEAR_DAYS = 365.25
# Only prefixes convert. mV, pC, dB and raw counts never turn into each other.
_PREFIXED = {"V": ("mV", 1e3), "µV": ("mV", 1e-3), "nC": ("pC", 1e3)}


def day_of(moment: datetime) -> float:
    """The time axis of the rules."""
    return moment.timestamp() / DAY_S


def common_unit(unit: str) -> tuple[str, float]:
    """The unit that readings in `unit` are trended in, and the factor to it."""
    return _PREFIXED.get(unit, (unit, 1.0))


class Family(Enum):
    """Sources that the recognisers mistake for each other. A family is one defect, with one trend."""

    SYMMETRIC = (Source.INV, Source.IND)
    NEGATIVE = (Source.DCI,)
    POSITIVE = (Source.SLOT, Source.CORONA)
    TRACKING = (Source.TRK,)
    GAP = (Source.GAP,)


FAMILY_OF = {source: family for family in Family for source in family.value}


class Method(NamedTuple):
    """Readings compare only where all of this is equal: a change of any alone can look like a doubling."""

    unit: str
    qm_method: str = ""
    model: str = ""  # With its pipeline. Empty for an instrument's own figures.
    offline: bool = False


class Figures(NamedTuple):
    """Magnitudes are in the method's unit. None is unknown, below the floor or clipped."""

    qm_positive: float | None = None
    qm_negative: float | None = None
    nqn_positive: float | None = None
    nqn_negative: float | None = None
    pulses_per_s: float | None = None
    magnitude_p95: float | None = None

    @property
    def qm(self) -> float | None:
        """Of the higher polarity."""
        if self.qm_positive is None or self.qm_negative is None:
            return self.qm_negative if self.qm_positive is None else self.qm_positive
        return max(self.qm_positive, self.qm_negative)


@dataclass(frozen=True, slots=True)
class Reading:
    id: int
    at: datetime
    method: Method
    whole: Figures = field(default_factory=Figures)  # Of all pulses that were kept.
    sources: Mapping[Source, Figures] = field(default_factory=dict)
    verdict: str = ""  # The label's kind, or else the model's verdict. Empty without a pattern.
    labelled: bool = False
    overruled: frozenset[Source] = frozenset()  # The model named these, and the label does not.
    fault: str = ""  # Why the reading says nothing of the stator, as in "lost its phase reference".
    doubt: str = ""  # Why it counts, but is no all-clear.
    clipped_qm: float | None = None  # The true Qm is at least this.
    raw_qm: float | None = None  # Noise included.
    voltage_kv: float | None = None
    load_mw: float | None = None
    winding_temperature_c: float | None = None
    gas_pressure_kpa: float | None = None
    day: float = field(init=False)  # Every rule asks for it, so it is worked out once.

    def __post_init__(self) -> None:
        object.__setattr__(self, "day", day_of(self.at))

    def shows(self, family: Family) -> bool:
        return not self.sources.keys().isdisjoint(family.value)

    @property
    def level(self) -> float | None:
        """A clipped Qm is no point of a trend, but it can be over a limit."""
        return self.clipped_qm or self.whole.qm

    @property
    def shows_pd(self) -> bool:
        """Whether its figures are of discharge, and not of noise."""
        return not self.fault and self.verdict != "und"

    @property
    def is_running(self) -> bool:
        """Only a sound reading of a running unit can show that something has gone."""
        return not self.fault and not self.method.offline


def newest(readings: Sequence[Reading], count: int = 1) -> list[Reading]:
    """The last `count`, and any at the same time: of a file's channels, none is later than another."""
    since = [each.at for each in readings[-count:]]
    return [each for each in readings if each.at >= since[0]]
