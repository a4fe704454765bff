"""Look up a generator's stored grade, reason and advice. Its worst winding sensor sets them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from dashboard.fleet.models import Generator, Sensor
from dashboard.health.findings import Kind
from dashboard.health.models import Assessment, Grade

NO_SENSORS = "This generator has no sensors on its winding."


@dataclass(frozen=True)
class GeneratorCondition:
    assessments: Sequence[Assessment]  # One a sensor, worst first, each with its `sensor`.

    @classmethod
    def of(cls, sensors: Iterable[Sensor]) -> "GeneratorCondition":
        return cls(sorted(map(assessment_of, sensors), key=lambda each: (-each.grade, -each.urgency)))

    @property
    def worst(self) -> Assessment | None:
        return next((each for each in self.assessments if each.sensor.role == Sensor.Role.WINDING), None)

    @property
    def grade(self) -> Grade:
        return Grade(self.worst.grade) if self.worst else Grade.CHECK

    @property
    def reason(self) -> str:
        return self.worst.reason if self.worst else NO_SENSORS

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Those of every sensor, worst first."""
        return sorted(
            (one for each in self.assessments for one in findings_of(each)), key=lambda one: -one["grade"]
        )

    @property
    def remarks(self) -> list[str]:
        """All else that is worth a sentence, on any sensor."""
        return [each for each in _said_once(one["summary"] for one in self.findings) if each != self.reason]

    @property
    def advice(self) -> list[str]:
        """What to do now."""
        return _said_once(each["advice"] for each in self.findings)

    @property
    def outage_work(self) -> list[str]:
        return _said_once(each["outage_work"] for each in self.findings)

    @property
    def level_assessed(self) -> bool:
        return any(each.level_assessed for each in self.assessments)


def _said_once(sentences: Iterable[str]) -> list[str]:
    """Drop those that are empty, or that an earlier one starts with."""
    kept: list[str] = []
    for each in filter(None, sentences):
        if not any(earlier.startswith(each.removesuffix(".")) for earlier in kept):
            kept.append(each)
    return kept


def findings_of(assessment: Assessment) -> list[dict[str, Any]]:
    """Return them with their "sensor". That all is well is a reason, and no finding."""
    return [
        each | {"sensor": assessment.sensor_id} for each in assessment.findings if each["kind"] != Kind.STEADY
    ]


def conditions_of(generators: Iterable[Generator]) -> dict[int, GeneratorCondition]:
    """Return them by generator, in one query."""
    ids = [generator.pk for generator in generators]
    found = defaultdict(list)
    for sensor in Sensor.objects.filter(generator__in=ids).select_related("assessment"):
        found[sensor.generator_id].append(sensor)
    return {pk: GeneratorCondition.of(found[pk]) for pk in ids}


def condition_of(generator: Generator) -> GeneratorCondition:
    return conditions_of([generator])[generator.pk]


def assessment_of(sensor: Sensor) -> Assessment:
    stored = getattr(sensor, "assessment", None)
    if stored and stored.reason:
        return stored
    return Assessment(sensor=sensor, reason=f"{sensor} has not been assessed yet.")
