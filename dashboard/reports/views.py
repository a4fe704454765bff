"""Serve the condition reports, as PDF."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from dashboard.fleet.models import Generator, Plant
from dashboard.reports import content
from dashboard.reports.typeset import typeset
from dashboard.site.charts import Json
from dashboard.site.exports import attachment
from dashboard.site.pages import find


def generator(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk)
    data = content.of_generator(generator, request.user.get_username())
    return _pdf("generator", data, f"{generator.plant} {generator}")


def fleet(request: HttpRequest) -> HttpResponse:
    """Serve the report of every generator that the user may see."""
    return _of_many(request, Generator.objects.visible_to(request.user), "Fleet")


def plant(request: HttpRequest, pk: int) -> HttpResponse:
    plant = find(request, Plant.objects.all(), pk)
    return _of_many(request, plant.generators.all(), plant.name)


def _of_many(request: HttpRequest, generators: QuerySet[Generator], scope: str) -> HttpResponse:
    data = content.of_fleet(list(generators.select_related("plant")), scope, request.user.get_username())
    return _pdf("fleet", data, scope)


def _pdf(template: str, data: Json, name: str) -> HttpResponse:
    return attachment(
        typeset(template, data), f"{name} condition {timezone.localdate()}", "pdf", "application/pdf"
    )
