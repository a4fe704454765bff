"""A generator's stored grade, reason and advice. Its worst sensor sets them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dashboard.models import Assessment, Generator, Grade, Sensor

NO_SENSORS = "This generator has no sensors."


@dataclass(frozen=True)
class Condition:
    assessments: Sequence[Assessment]  # One a sensor, worst first, each with its `sensor`.

    @property
    def worst(self) -> Assessment | None:
        return next(iter(self.assessments), None)

    @property
    def grade(self) -> Grade:
        return Grade(self.worst.grade) if self.worst else Grade.CHECK

    @property
    def reason(self) -> str:
        return self.worst.reason if self.worst else NO_SENSORS

    @property
    def provisional(self) -> bool:
        return bool(self.worst and self.worst.provisional)

    @property
    def remarks(self) -> list[str]:
        """All else that is worth a sentence, on any sensor."""
        said = ([each.reason] * (each.grade > Grade.NORMAL) + each.remarks for each in self.assessments)
        return [sentence for sentence in _once(said) if sentence != self.reason]

    @property
    def advice(self) -> list[str]:
        """What to do now."""
        return _once(each.advice for each in self.assessments)

    @property
    def outage_work(self) -> list[str]:
        return _once(each.outage_work for each in self.assessments)

    @property
    def level_assessed(self) -> bool:
        return any(each.level_assessed for each in self.assessments)


def _once(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(sentence for sentences in lists for sentence in sentences))


def conditions_of(generators: Iterable[Generator]) -> dict[int, Condition]:
    """By generator, in one query."""
    ids = [generator.pk for generator in generators]
    found = defaultdict(list)
    for sensor in Sensor.objects.filter(generator__in=ids).select_related("assessment"):
        found[sensor.generator_id].append(assessment_of(sensor))
    return {pk: Condition(sorted(found[pk], key=lambda each: (-each.grade, -each.urgency))) for pk in ids}


def condition_of(generator: Generator) -> Condition:
    return conditions_of([generator])[generator.pk]


def assessment_of(sensor: Sensor) -> Assessment:
    stored = getattr(sensor, "assessment", None)
    if stored and stored.assessed_at:
        return stored
    return Assessment(sensor=sensor, reason=f"{sensor} has not been assessed yet.")
