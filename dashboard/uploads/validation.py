"""Check what a sender says of a measurement, and make a name fit to store."""

from datetime import UTC, datetime, timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from classifier.readers import Conditions, ReadOptions
from classifier.readers.conditions import DEFINITIONS
from classifier.readers.patterns.draft import LARGEST_VALUE
from classifier.text import printable
from dashboard.fleet.models import Plant

EARLIEST = datetime(1950, 1, 1, tzinfo=UTC)
CLOCK_SLACK = timedelta(days=1)
NAME_LENGTH = 255
NO_TIME = "no_time"  # The code for a record that does not say when it was measured.
UNPLACED = "unplaced"  # And for one whose names single out no sensor.


def checked_time(moment: datetime, plant: Plant) -> datetime:
    """Check a time. A measurement from the future would pass for the latest until that day came."""
    moment = plant.localise(moment)
    if not EARLIEST <= moment <= timezone.now() + CLOCK_SLACK:
        side = "in the future" if moment > EARLIEST else "too long ago"
        raise ValidationError(
            f"{moment.date()} is {side}. Check the date, and the instrument's clock.", "bad_date"
        )
    return moment


def zone_read_in(moment: datetime | None, plant: Plant) -> str:
    return plant.time_zone if moment and not moment.tzinfo else ""


def check_figures(unit: str, *figures: float | None) -> None:
    lowest = -LARGEST_VALUE if unit.startswith("dB") else 0
    for figure in figures:
        if figure is not None and not lowest <= figure <= LARGEST_VALUE:
            raise ValidationError(f"{figure:g} cannot be a Qm, an NQN or a full scale. Give its magnitude.")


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
