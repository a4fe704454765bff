"""Check what a sender says of a measurement, and make a name fit to store."""

from datetime import UTC, datetime, timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from classifier.readers import Conditions, ReadOptions
from classifier.readers.conditions import DEFINITIONS
from classifier.text import printable
from dashboard.fleet.models import Plant

EARLIEST = datetime(1950, 1, 1, tzinfo=UTC)
CLOCK_SLACK = timedelta(days=1)
NAME_LENGTH = 255


def checked_time(moment: datetime, plant: Plant) -> datetime:
    """Check a time. A measurement from the future would pass for the latest until that day came."""
    moment = plant.localise(moment)
    if not EARLIEST <= moment <= timezone.now() + CLOCK_SLACK:
        side = "in the future" if moment > EARLIEST else "too long ago"
        raise ValidationError(f"{moment.date()} is {side}. Check the date, and the instrument's clock.")
    return moment


def checked_conditions(conditions: Conditions) -> dict[str, object]:
    values = dict(vars(conditions))
    for name, each in DEFINITIONS.items():
        low, high = each.limits
        if values[name] is not None and each.unit and not low <= values[name] <= high:
            raise ValidationError(f"The {each.label} cannot be {values[name]:g}. Give {low} to {high}.")
    return values


def checked_options(options: ReadOptions) -> dict[str, float | str]:
    values = options.to_dict()
    for name, value in values.items():
        if str(value) != fit_name(str(value)):
            raise ValidationError(
                f"The option {name} is too long, or has a control character. Type it again."
            )
    return values


def fit_name(name: str) -> str:
    """Shorten a name. A long name keeps its end, which has the extension."""
    return printable(name[-NAME_LENGTH:])
