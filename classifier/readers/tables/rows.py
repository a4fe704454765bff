"""The rows of a manifest and of labels. `row` is the row's number in the user's file."""

from dataclasses import dataclass
from datetime import date, datetime

from classifier.readers.conditions import Conditions
from classifier.readers.recording import SensorHint
from classifier.sources import Source

# What else a person may see in a pattern. None of these trains a model.
OTHER_FINDINGS = ("phase_to_phase", "other_pd", "interference", "bad_measurement")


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
