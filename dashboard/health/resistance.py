"""Hold the latest insulation resistance to the minimums that are usual for a form-wound stator."""

from collections.abc import Iterator

from dashboard.fleet.models import MaintenanceEvent
from dashboard.health.effects import STALE_DAYS
from dashboard.health.findings import Finding, Kind, Setting, amount
from dashboard.health.models import Grade

LEAST_MOHM, LEAST_INDEX = 100, 2
DRY_MOHM = 5000  # Above it, the current is too small for the index to mean anything.


def resistance_findings(setting: Setting, now: float) -> Iterator[Finding]:
    test = setting.resistance
    if not test or test.day < max(now - STALE_DAYS, setting.last(MaintenanceEvent.Kind.REWIND)):
        return
    if test.mohm is not None and test.mohm < LEAST_MOHM:
        name, figure, least = "insulation resistance", amount(test.mohm, "MΩ"), f"{LEAST_MOHM} MΩ"
    elif (index := test.polarisation_index) and index < LEAST_INDEX and (test.mohm or 0) <= DRY_MOHM:
        name, figure, least = "polarisation index", f"{index:.3g}", str(LEAST_INDEX)
    else:
        return
    was = f"was {figure} on {setting.date(test.day)}, under the usual minimum of {least}"
    advice = f"Look for moisture and dirt on {setting.place}, and test its insulation resistance again."
    yield Finding(
        Grade.WATCH, Kind.LOW_RESISTANCE, f"The {name} of {setting.place} {was}.", advice, urgency=3
    )
