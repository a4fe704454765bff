"""Put the fleet in order of need, from stored assessments: three queries, however long the histories."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import QuerySet

from dashboard.fleet.models import Generator, Sensor, sensor_role
from dashboard.health.condition import leading
from dashboard.health.models import Grade, SignedAssessment


@dataclass
class Entry:
    id: int
    name: str
    plant_id: int
    plant: str
    next_outage: date | None
    grade: int = Grade.CHECK  # The leading one: the engineer's, where that stands.
    urgency: float = 0
    words: str = ""  # What a search looks through.

    @property
    def need(self) -> tuple[int, float]:
        return -self.grade, -self.urgency


ORDERS: dict[str, Callable[[Entry], Any]] = {
    "": lambda each: each.need,
    "name": lambda each: each.name.casefold(),
    "plant": lambda each: (each.plant.casefold(), each.need),
    "outage": lambda each: (each.next_outage or date.max, each.need),
}


def entries_of(generators: QuerySet[Generator]) -> list[Entry]:
    columns = generators.values_list("pk", "name", "plant", "plant__name", "next_outage")
    entries = {row[0]: Entry(*row) for row in columns}
    sensors = Sensor.objects.filter(generator__in=generators.values("pk")).order_by()
    assessed = "assessment__grade", "assessment__urgency", "assessment__reason"
    for pk, stated, position, grade, urgency, reason in sensors.values_list(
        "generator", "stated_role", "position", *assessed
    ):
        if (entry := entries.get(pk)) and sensor_role(stated, position) == Sensor.Role.WINDING:
            rank = Grade.CHECK if grade is None else grade, urgency or 0
            entry.grade, entry.urgency = max(rank, (entry.grade, entry.urgency)) if entry.words else rank
            entry.words += f" {reason or ''}"
    signed = SignedAssessment.objects.filter(generator__in=generators.values("pk"), is_latest=True)
    for pk, grade, lapse, conclusion in signed.values_list("generator", "grade", "lapse", "conclusion"):
        if entry := entries.get(pk):
            entry.grade = leading(entry.grade, grade, bool(lapse))
            entry.words += f" {conclusion}" + " Review again" * bool(lapse)
    return list(entries.values())


def chosen(
    entries: Sequence[Entry], search: str = "", grade: int | None = None, order: str = ""
) -> list[Entry]:
    """Filter and sort. Names must hold every word of the search, or else a reason must hold it whole."""
    phrase = search.casefold()

    def matches(entry: Entry) -> bool:
        names = f"{entry.name} {entry.plant}".casefold()
        return all(word in names for word in phrase.split()) or phrase in entry.words.casefold()

    return sorted(
        (each for each in entries if grade in (None, each.grade) and matches(each)), key=ORDERS[order]
    )
