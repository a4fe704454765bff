"""The rows of the tables that hold no pattern. `row` is the row's number in the user's file."""

from dataclasses import dataclass
from datetime import date, datetime

from classifier.readers.conditions import Conditions
from classifier.readers.recording import SensorHint
from classifier.sources import Source

# What else a person may see in a pattern. None of these trains a model.
OTHER_FINDINGS = ("phase_to_phase", "other_pd", "interference", "bad_measurement")


@dataclass(frozen=True)
class PastMeasurement:
    row: int
    measured_at: datetime  # Naive without a zone, here and below.
    sensor_hint: SensorHint
    unit: str
    qm_positive: float | None  # Magnitudes.
    qm_negative: float | None
    nqn_positive: float | None
    nqn_negative: float | None
    conditions: Conditions
    full_scale: float | None = None
    qm_method: str | None = None
    operating_point: str | None = None  # A code such as FLH.
    visit: str | None = None  # A date or a label, as written.
    role: str | None = None  # "winding" or "system".
    unclear: tuple[str, ...] = ()  # The cells that were not understood, and so are left to be inferred.


@dataclass(frozen=True)
class Asset:
    """A generator, and one of its sensors if the row gives a phase."""

    row: int
    plant: str
    generator: str
    phase: str | None = None  # "A", "B" or "C".
    sensor: str | None = None
    time_zone: str | None = None  # A valid IANA name.
    line_hz: float | None = None
    rating_mva: float | None = None
    voltage_kv: float | None = None
    cooling: str | None = None
    insulation: str | None = None
    position: str | None = None
    sensor_kind: str | None = None
    interval_days: float | None = None
    phase_offset_deg: float | None = None
    role: str | None = None
    unclear: tuple[str, ...] = ()


@dataclass(frozen=True)
class ConditionsSample:
    row: int
    at: datetime
    plant: str | None
    generator: str | None
    conditions: Conditions


@dataclass(frozen=True)
class ManifestEntry:
    row: int
    file: str
    channel: str | None
    sensor_hint: SensorHint
    measured_at: datetime | None
    conditions: Conditions
    duration_s: float | None
    # Entries are stored as JSON, so a field that earlier releases lacked needs a default.
    operating_point: str | None = None
    visit_date: date | None = None
    unclear: tuple[str, ...] = ()


@dataclass(frozen=True)
class Label:
    row: int
    file: str
    sources: tuple[Source, ...]  # Empty for Und.
    generator: str
    stage: str | None
    phase_offset_deg: float | None = None
    other: str | None = None  # One of OTHER_FINDINGS, in place of sources or Und.
