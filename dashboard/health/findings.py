"""What the rules are given about a sensor, and what they find."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from dashboard.health.readings import day_of
from dashboard.models import Alert, Grade, MaintenanceEvent

UNNAMED, SILENCE = "pd", "silence"  # Defects that are no family of sources.


@dataclass(frozen=True)
class Work:
    """Maintenance, from the start of its day at the plant."""

    at: datetime
    kind: str

    @property
    def day(self) -> float:
        return day_of(self.at)

    @property
    def starts_baseline(self) -> bool:
        return self.kind in (MaintenanceEvent.Kind.REWIND, MaintenanceEvent.Kind.NEW_SENSOR)


@dataclass(frozen=True)
class Threshold:
    """A user's limit, in the unit that readings are trended in."""

    unit: str
    warning: float
    action: float | None = None
    basis: str = ""
    qm_method: str = ""  # Empty is any.


@dataclass(frozen=True)
class Setting:
    place: str = "phase A"
    interval_days: float | None = None
    work: Sequence[Work] = ()  # Oldest first.
    limits: Sequence[Threshold] = ()  # Narrowest first.
    zone: tzinfo = UTC

    @property
    def baselines(self) -> list[datetime]:
        return [each.at for each in self.work if each.starts_baseline]

    def work_after(self, day: float) -> Work | None:
        """The first on that day or later."""
        return next((each for each in self.work if each.day > day - 1), None)

    def date(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        return f"{local.day} {local:%b %Y}"


@dataclass(frozen=True)
class Finding:
    """One sentence about a sensor. With a `kind`, it is an alert."""

    grade: Grade
    sentence: str
    advice: str = ""  # What to do now.
    outage_work: str = ""
    urgency: float = 0  # Ranks findings of one grade.
    defect: str = ""
    kind: Alert.Kind | None = None
    since: datetime | None = None
    provisional: bool = False
    log_level: float | None = None  # In doublings, to tell when a defect that was closed has grown.
    trouble: str = ""  # A `Trouble` of the sensor itself.

    @property
    def rank(self) -> tuple[int, float]:
        return self.grade, self.urgency


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
