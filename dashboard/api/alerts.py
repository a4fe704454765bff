from datetime import datetime

from django.db.models import QuerySet
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.api.access import Request, found
from dashboard.api.filters import Filters, Place
from dashboard.api.paging import Paging
from dashboard.models import Alert

router = Router(tags=["alerts"])


class AlertOut(Schema):
    id: int
    sensor: int = Field(alias="sensor_id")
    kind: Alert.Kind
    state: Alert.State
    grade: str = Field(alias="grade_name", description="check, watch, investigate or act")
    summary: str
    provisional: bool
    holds: bool = Field(description="The history still shows it, even if a person has closed it.")
    since: datetime = Field(description="By the readings' own dates.")
    raised_at: datetime


class AlertFilters(Filters):
    kind: Alert.Kind | None = None
    state: Alert.State | None = None


@router.get("/alerts", response=list[AlertOut])
@paginate(Paging)
def list_alerts(request: Request, place: Query[Place], filters: Query[AlertFilters]) -> QuerySet[Alert]:
    """One for each defect, the latest raised first."""
    alerts = Alert.objects.filter(filters.condition(), sensor__in=place.sensors(request.auth))
    return alerts.order_by("-raised_at", "pk")


@router.get("/alerts/{int:alert_id}", response=AlertOut)
def get_alert(request: Request, alert_id: int) -> Alert:
    return found(Alert.objects.visible_to(request.auth), alert_id)
