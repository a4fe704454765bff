"""Grades and alerts on any page: `{% load health %}`."""

from typing import Any

from django import template

from dashboard.health import condition_of
from dashboard.models import Alert, Generator, Grade

register = template.Library()


@register.inclusion_tag("health/grade.html")
def grade_badge(grade: int) -> dict[str, Any]:
    return {"grade": Grade(grade)}


@register.inclusion_tag("health/condition.html")
def condition_card(generator: Generator) -> dict[str, Any]:
    """The grade, its reason, and what to do now and at the next outage."""
    return {"generator": generator, "condition": condition_of(generator)}


@register.inclusion_tag("health/open_alerts.html")
def open_alerts(generator: Generator) -> dict[str, Any]:
    """A card of the alerts that are not closed, or nothing."""
    alerts = Alert.objects.filter(sensor__generator=generator).exclude(state=Alert.State.CLOSED)
    return {"alerts": alerts.order_by("-grade", "-raised_at")}
