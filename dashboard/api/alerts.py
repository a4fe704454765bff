from datetime import datetime

from django.db.models import QuerySet
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.api.access import Id, Request, found
from dashboard.api.filters import Filters, OfMeasurements, Slug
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
    LOOKUPS = OfMeasurements.LOOKUPS

    plant: Slug | None = None
    generator: Id | None = None
    sensor: Id | None = None
    kind: Alert.Kind | None = None
    state: Alert.State | None = None


@router.get("/alerts", response=list[AlertOut])
@paginate(Paging)
def list_alerts(request: Request, filters: Query[AlertFilters]) -> QuerySet[Alert]:
    """One for each defect, the latest raised first."""
    return Alert.objects.visible_to(request.auth).filter(filters.condition()).order_by("-raised_at", "pk")


@router.get("/alerts/{int:alert_id}", response=AlertOut)
def get_alert(request: Request, alert_id: int) -> Alert:
    return found(Alert.objects.visible_to(request.auth), alert_id)
