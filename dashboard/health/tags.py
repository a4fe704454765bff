"""Show grades and alerts on any page: `{% load health %}`."""

import math
from typing import Any

from django import template
from django.utils.html import format_html

from dashboard.fleet.models import Generator
from dashboard.health.findings import point_name
from dashboard.health.models import Alert, Assessment, Grade
from dashboard.measurements.models import Measurement
from dashboard.measurements.tags import qm
from dashboard.site.tags import UNKNOWN

register = template.Library()


@register.inclusion_tag("health/grade.html")
def grade_badge(grade: int) -> dict[str, Any]:
    return {"grade": Grade(grade)}


@register.filter
def grade_class(grade: int) -> str:
    return f"grade-{Grade(grade).name.lower()}"


@register.filter
def verdict_name(kind: str) -> str:
    return kind.removeprefix("repair_").replace("_", " ").capitalize()


@register.filter
def growth(percent: int | None) -> str:
    return UNKNOWN if percent is None else f"{percent:+,}%".replace("-", "−").replace("+0%", "0%")


@register.inclusion_tag("health/open_alerts.html")
def open_alerts(generator: Generator) -> dict[str, Any]:
    """Show a card of the alerts that are not closed, or nothing."""
    alerts = Alert.objects.filter(sensor__generator=generator).exclude(state=Alert.State.CLOSED)
    return {
        "alerts": alerts.select_related("sensor__generator__plant").order_by("-grade"),
        "generator": generator,
    }


@register.simple_tag
def sparkline(assessment: Assessment | None) -> str:
    """Draw a small trend in the colour of the nearest grade around it."""
    if not (assessment and assessment.spark):
        return ""
    points = " ".join(f"{100 * x:.1f},{36 - 34 * y:.1f}" for x, y in assessment.spark)
    return format_html(
        '<svg class="spark" viewBox="0 0 100 36" role="img" aria-label="Trend of Qm, {}">'
        '<polygon points="0,36 {} 100,36"/><polyline points="{}"/></svg>',
        assessment.sensor,
        points,
        points,
    )


register.filter("point_name", point_name)


@register.filter
def higher_qm(measurement: Measurement) -> str:
    negative = (measurement.qm_negative or -math.inf) > (measurement.qm_positive or -math.inf)
    return qm(measurement, "negative" if negative else "positive")
