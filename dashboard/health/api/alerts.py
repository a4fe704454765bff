"""List alerts, and acknowledge them."""

from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.health.api.writing import Text, for_analyst
from dashboard.health.models import Alert, AlertEvent
from dashboard.health.signing import name_of
from dashboard.measurements.api.filters import Filters, Place
from dashboard.site.api import Paging, Request, found

router = Router(tags=["alerts"])


class AlertOut(Schema):
    id: int
    sensor: int = Field(alias="sensor_id", description="Where the defect is gravest.")
    sensors: list[int] = Field(description="All that have shown it.")
    kind: Alert.Kind
    state: Alert.State
    grade: str = Field(alias="grade_name", description="check, watch, investigate or act")
    summary: str
    provisional: bool
    holds: bool = Field(description="The history still shows it, even if a person has closed it.")
    since: datetime = Field(description="By the measurements' own dates.")
    raised_at: datetime

    @staticmethod
    def resolve_sensors(alert: Alert) -> list[int]:
        return sorted(each.pk for each in alert.sensors.all())


class AlertFilters(Filters):
    kind: Alert.Kind | None = None
    state: Alert.State | None = None


@router.get("/alerts", response=list[AlertOut])
@paginate(Paging)
def list_alerts(request: Request, place: Query[Place], filters: Query[AlertFilters]) -> QuerySet[Alert]:
    """One for each defect, the latest raised first."""
    sensors = place.sensors(request.auth)
    seen_there = Q(sensor__in=sensors) | Q(pk__in=Alert.objects.filter(sensors__in=sensors).values("pk"))
    alerts = Alert.objects.filter(filters.condition(), seen_there).prefetch_related("sensors")
    return alerts.order_by("-raised_at", "pk")


@router.get("/alerts/{int:alert_id}", response=AlertOut)
def get_alert(request: Request, alert_id: int) -> Alert:
    return found(Alert.objects.visible_to(request.auth), alert_id)


class AcknowledgementIn(Schema):
    note: Text = ""


@router.post("/alerts/{int:alert_id}/acknowledge", response=AlertOut)
def acknowledge_alert(request: Request, alert_id: int, sent: AcknowledgementIn | None = None) -> Alert:
    """The body may be left out. To acknowledge an alert again changes nothing."""
    alert: Alert = for_analyst(request, Alert.objects, alert_id)
    still_open = Alert.objects.filter(pk=alert_id, state=Alert.State.OPEN, holds=True)
    with transaction.atomic():
        if still_open.update(state=Alert.State.ACKNOWLEDGED):
            text = f"Sent by {name_of(request.auth)}.\n{sent.note if sent else ''}".strip()
            alert.events.create(action=AlertEvent.Action.ACKNOWLEDGED, text=text)
    alert.refresh_from_db()
    if alert.state != Alert.State.ACKNOWLEDGED:
        raise ValidationError("This alert is closed, so it cannot be acknowledged.")
    return alert
