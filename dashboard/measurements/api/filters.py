"""Define the query parameters that lists share."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, ClassVar

from django.db.models import Q, QuerySet
from ninja import Field, Schema
from pydantic import AfterValidator, BeforeValidator

from dashboard.fleet.models import Sensor
from dashboard.measurements.lists import at_sensors
from dashboard.measurements.models import Measurement
from dashboard.site.api import Id, Moment
from dashboard.site.models import Token

MOST_SORTED = 10_000


def _restore_plus(text: Any) -> Any:
    """Put back the + of an offset.

    In a query string, the + of an offset arrives as a space unless the client escaped it.
    """
    return text.replace(" ", "+") if isinstance(text, str) and "T" in text else text


def _in_utc(moment: datetime | None) -> datetime | None:
    if moment is None:
        return None
    if not 1900 <= moment.year < 9000:
        raise ValueError("give a year from 1900 to 8999")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Slug = Annotated[str, Field(pattern=r"^[-a-zA-Z0-9_]+$")]
Name = Annotated[str, Field(pattern=r"^[^\x00]+$")]
Instant = Annotated[Moment, BeforeValidator(_restore_plus), AfterValidator(_in_utc)]


class Filters(Schema):
    """Each field is named after the column that it tests, or has its lookup in LOOKUPS."""

    LOOKUPS: ClassVar[dict[str, str]] = {}

    def condition(self) -> Q:
        given = self.model_dump(exclude_none=True)
        return Q(**{self.LOOKUPS.get(name, name): value for name, value in given.items()})


class Period(Filters):
    LOOKUPS = {"since": "measured_at__gte", "until": "measured_at__lt"}

    since: Instant = Field(None, description="Measured at or after this time. UTC without an offset.")
    until: Instant = Field(None, description="Measured before this time.")


class Place(Filters):
    LOOKUPS = {"plant": "generator__plant__slug", "sensor": "pk"}

    plant: Slug | None = None
    generator: Id | None = None
    sensor: Id | None = None

    def sensors(self, token: Token) -> QuerySet[Sensor]:
        return Sensor.objects.visible_to(token).filter(self.condition())


@dataclass(frozen=True)
class Scope:
    """Measurements or analyses of some sensors in a period, as two conditions that the same rows meet."""

    sensors: QuerySet[Sensor]
    period: Period

    @cached_property
    def _sensor_ids(self) -> list[int]:
        """Only from the ids themselves can PostgreSQL tell how long these histories are."""
        return list(self.sensors.order_by().values_list("pk", flat=True))

    def by_sensor(self) -> Q:
        """Return a condition that takes the database through the period of each sensor's history."""
        period = self.period.condition()
        if self.sensors.query.has_filters() or self.period.since:
            return Q(sensor__in=self._sensor_ids) & period
        return period  # Most of the fleet's history, for which one plain scan is quicker.

    def by_id(self) -> Q:
        """Return a condition that goes through all in the order of id, if they are too many to sort."""
        if Measurement.objects.filter(self.by_sensor())[MOST_SORTED:].exists():
            return at_sensors(self.sensors) & self.period.condition()
        return self.by_sensor()
