"""Show a generator's stage of ageing: the chart, and the stages that people assign."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from dashboard.fleet.models import Generator
from dashboard.learning import versions
from dashboard.learning.ageing import history, periods
from dashboard.learning.ageing.charts import over_time
from dashboard.learning.forms import StagePeriodForm
from dashboard.learning.models import StagePeriod
from dashboard.site.models import Role
from dashboard.site.pages import find, posted, rights, saved
from dashboard.site.periods import PeriodForm


def chart(request: HttpRequest, pk: int) -> HttpResponse:
    """Render a card that the generator's pages fetch later, so that the network never slows them."""
    generator = find(request, Generator.objects.select_related("plant"), pk)
    zone, network = generator.plant.zone, versions.network_for(generator.plant)
    context: dict[str, Any] = {
        "generator": generator,
        "network": network,
        "can": rights(request, generator.plant),
    }
    if network and (points := history.stages(generator, network, PeriodForm(request.GET).period(zone))):
        first, last = (each.measured_at.astimezone(zone).date() for each in (points[0], points[-1]))
        assigned = list(generator.stage_periods.filter(first__lte=last, last__gte=first))
        for each in assigned:
            each.first, each.last = max(each.first, first), min(each.last, last)
        figure = over_time(list(generator.sensors.all()), points, assigned, zone)
        context |= {"figure": figure, "assigned": assigned, "most": history.MOST_MEASUREMENTS}
    elif context["can"]["label"]:
        context["can_assign"] = generator.stage_periods.exists() or periods.usable(generator).exists()
    return render(request, "learning/ageing/chart.html", context)


def assign(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk, Role.ANALYST)
    form = StagePeriodForm(
        posted(request), instance=StagePeriod(generator=generator, user_id=request.user.pk)
    )
    if form.is_bound:
        with transaction.atomic():
            # Two people at once must not both find the dates free.
            Generator.objects.select_for_update(no_key=True).get(pk=pk)
            if saved(request, form):
                return redirect("generator_stages", pk)
    assigned = list(generator.stage_periods.select_related("sensor", "user").order_by("first"))
    covered = periods.covered_ids(assigned)
    rows = [(each, len(covered[each.pk])) for each in assigned]
    return render(
        request, "learning/ageing/assign.html", {"generator": generator, "form": form, "rows": rows}
    )


@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    period = find(request, StagePeriod.objects.all(), pk, Role.ANALYST)
    period.delete()
    messages.success(request, f"Removed: {period}.")
    return redirect("generator_stages", period.generator_id)
