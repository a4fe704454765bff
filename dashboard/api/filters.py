"""The query parameters that lists share."""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from django.db.models import Q
from ninja import Field, Schema
from pydantic import AfterValidator, BeforeValidator

from dashboard.api.access import Id
from dashboard.api.receiving import Moment


def _restore_plus(text: Any) -> Any:
    """In a query string, the + of an offset arrives as a space unless the client escaped it."""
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
    # The lookup of each parameter that is not named after its column.
    LOOKUPS: ClassVar[dict[str, str]] = {}

    def condition(self, through: str = "") -> Q:
        given = self.model_dump(exclude_none=True)
        return Q(**{through + self.LOOKUPS.get(name, name): value for name, value in given.items()})


class Period(Filters):
    LOOKUPS = {"since": "measured_at__gte", "until": "measured_at__lt"}

    since: Instant = Field(None, description="Measured at or after this time. UTC without an offset.")
    until: Instant = Field(None, description="Measured before this time.")


class OfMeasurements(Period):
    LOOKUPS = Period.LOOKUPS | {"plant": "sensor__generator__plant__slug", "generator": "sensor__generator"}

    plant: Slug | None = None
    generator: Id | None = None
    sensor: Id | None = None
