"""List generators in order of need: the whole fleet, or one plant."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from dashboard.fleet.models import Generator, Plant, Sensor
from dashboard.health import ranking
from dashboard.health.condition import GeneratorCondition, conditions_of
from dashboard.health.forms import FleetFilter
from dashboard.health.models import Alert, Assessment, Grade
from dashboard.health.views.guide import GRADES
from dashboard.jobs.models import Kind
from dashboard.jobs.queueing import GATHER_CHANGES, keys_of
from dashboard.measurements.diagnosis import with_diagnosis
from dashboard.measurements.lists import count_waiting
from dashboard.measurements.models import Measurement
from dashboard.site import exports
from dashboard.site.models import Role, allows_everywhere
from dashboard.site.pages import find, in_order, page_of, rights

PAGE_ROWS = 25
MOST_COUNTED = 1000  # Of the waiting jobs. The page then says "or more".
_COLUMNS = (
    *("Generator", "Plant", "Grade", "Reason", "Also", "Level assessed"),
    *("What to do now", "Next outage", "Outage work"),
)


@dataclass(frozen=True)
class Row:
    generator: Generator
    condition: GeneratorCondition
    alerts: int
    latest: Mapping[int, Measurement]  # By sensor.

    @property
    def phases(self) -> dict[str, list[tuple[Assessment, Grade, Measurement | None]]]:
        """Each phase's sensors, worst first."""
        found: dict[str, list[Any]] = {phase: [] for phase in Sensor.Phase.values}
        for each in self.condition.assessments:
            found[each.sensor.phase].append((each, Grade(each.grade), self.latest.get(each.sensor_id)))
        return found


def fleet(request: HttpRequest) -> HttpResponse:
    return _ranked(request, None)


def plant(request: HttpRequest, pk: int) -> HttpResponse:
    return _ranked(request, find(request, Plant.objects.all(), pk))


def _ranked(request: HttpRequest, plant: Plant | None) -> HttpResponse:
    generators = plant.generators.all() if plant else Generator.objects.visible_to(request.user)
    form, entries = FleetFilter(request.GET), ranking.entries_of(generators)
    chosen = ranking.chosen(entries, **form.given())
    if exports.wanted(request):
        return exports.download(request, _table(plant.name if plant else "fleet", chosen))
    page = page_of(request, chosen, PAGE_ROWS)
    counts = Counter(each.grade for each in entries)
    sensors = Sensor.objects.filter(generator__in=generators.values("pk")).values("pk")
    context = {
        "plant": plant,
        "plants": Plant.objects.visible_to(request.user),
        "can": plant and rights(request, plant),
        "form": form,
        "page": page,
        "rows": _rows([each.id for each in page]),
        "generators": len(entries),
        "tiles": [(grade, counts[grade], brief) for grade, (brief, _) in GRADES.items()],
        "outages": plant and _outages(entries),
        "waiting": count_waiting(sensors, MOST_COUNTED),
        "most_counted": MOST_COUNTED,
        "assessing": _is_assessing(sensors),
        "can_add_plant": allows_everywhere(request.user, Role.ADMIN),
        "can_upload": Plant.objects.visible_to(request.user, Role.TECHNICIAN).exists(),
    }
    return render(request, "health/fleet/fleet.html", context)


def _is_assessing(sensors: QuerySet[Sensor, Any]) -> bool:
    return keys_of(Kind.ASSESSMENT, key__in=sensors, due_at__lte=timezone.now() + GATHER_CHANGES).exists()


def _rows(ids: list[int]) -> list[Row]:
    generators = in_order(ids, Generator.objects.select_related("plant"))
    conditions = conditions_of(generators)
    newest = with_diagnosis(Measurement.objects.latest_of(Sensor.objects.filter(generator__in=ids)))
    latest = {each.sensor_id: each for each in newest}
    unclosed = Alert.objects.filter(sensor__generator__in=ids).exclude(state=Alert.State.CLOSED)
    alerts = dict(unclosed.values_list("sensor__generator").annotate(Count("pk")))
    return [Row(each, conditions[each.pk], alerts.get(each.pk, 0), latest) for each in generators]


def _outages(entries: Sequence[ranking.Entry]) -> list[tuple[ranking.Entry, list[str]]]:
    """Return the work that waits for each generator, soonest outage first."""
    ailing = [each for each in ranking.chosen(entries, order="outage") if each.grade > Grade.BASELINE]
    conditions = conditions_of(Generator(pk=each.id) for each in ailing)
    return [(each, work) for each in ailing if (work := conditions[each.id].outage_work)]


def _table(name: str, entries: Sequence[ranking.Entry]) -> exports.Table:
    conditions = conditions_of(Generator(pk=each.id) for each in entries)

    def cells(entry: ranking.Entry, condition: GeneratorCondition) -> list[exports.Cell]:
        return [
            entry.name,
            entry.plant,
            str(condition.grade.label),
            condition.reason,
            " ".join(condition.remarks),
            condition.level_assessed,
            " ".join(condition.advice),
            entry.next_outage,
            " ".join(condition.outage_work),
        ]

    return exports.Table(name, _COLUMNS, (cells(each, conditions[each.id]) for each in entries))
