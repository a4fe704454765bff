"""Serve the draft reports as PDF, and list, issue and serve a generator's issued ones."""

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from dashboard.fleet.models import Generator, Plant
from dashboard.health.signing import name_of
from dashboard.reports import content, issuing
from dashboard.reports.models import IssuedReport
from dashboard.reports.typesetting import typeset
from dashboard.site import audit
from dashboard.site.exports import attachment, defer_if
from dashboard.site.models import Role
from dashboard.site.pages import find, page_of, rights

MOST_GENERATORS_AT_ONCE = 100


def generator(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk)
    return _draft(issuing.Draft.of(generator).pdf(request.user), f"{generator.plant} {generator}")


def fleet(request: HttpRequest) -> HttpResponse:
    """Serve the report of every generator that the user may see."""
    return _of_many(request, Generator.objects.visible_to(request.user), "Fleet")


def plant(request: HttpRequest, pk: int) -> HttpResponse:
    plant = find(request, Plant.objects.all(), pk)
    return _of_many(request, plant.generators.all(), plant.name)


def reports(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk)
    context = {
        "generator": generator,
        "plant": generator.plant,
        "can": rights(request, generator.plant),
        "draft": issuing.Draft.of(generator),
        "page": page_of(request, generator.issued_reports.defer("pdf")),
    }
    return render(request, "reports/reports.html", context)


@audit.slow
@audit.only_changes
@require_POST
def issue(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk, Role.ANALYST)
    try:
        number = forms.IntegerField(required=False).clean(request.POST.get("number"))
        report, is_new = issuing.issue(generator, number or 0, request.user)
    except ValidationError as error:
        messages.error(request, error.messages[0])
    else:
        if is_new:
            messages.success(request, f"Issued report {report.number}.")
        else:
            messages.info(request, f"Report {report.number} has been issued already, by {report.author}.")
    return redirect("generator_reports", pk)


def issued(request: HttpRequest, pk: int) -> HttpResponse:
    report = find(request, IssuedReport.objects.all(), pk)
    return attachment(bytes(report.pdf), report.name, "pdf", "application/pdf")


def _of_many(request: HttpRequest, generators: QuerySet[Generator], scope: str) -> HttpResponse:
    defer_if(generators.count() > MOST_GENERATORS_AT_ONCE)
    data = content.of_fleet(list(generators.select_related("plant")), scope, name_of(request.user))
    return _draft(typeset("fleet", data), scope)


def _draft(pdf: bytes, name: str) -> HttpResponse:
    return attachment(pdf, f"{name} condition {timezone.localdate()}", "pdf", "application/pdf")
