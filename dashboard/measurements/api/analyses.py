"""List every result, those of earlier models too."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.measurements.api.filters import Filters, Name, Period, Place, Scope
from dashboard.measurements.models import Analysis
from dashboard.site.api import Id, LongList, LongPaging, Request, found

router = Router(tags=["analyses"])


class AnalysisOut(Schema):
    id: int
    measurement: int = Field(alias="measurement_id")
    current: bool
    model: str
    pipeline: int
    phase_offset_deg: float
    analysed_at: datetime
    result: dict[str, Any]

    @staticmethod
    def resolve_current(analysis: Analysis) -> bool:
        return analysis.measurement.analysis_id == analysis.pk


class AnalysisFilters(Filters):
    measurement: Id | None = None
    model: Name | None = None


def _visible(request: Request) -> QuerySet[Analysis]:
    return Analysis.objects.visible_to(request.auth).select_related("measurement")


@router.get("/analyses", response=list[AnalysisOut])
@paginate(LongPaging)
def list_analyses(
    request: Request, place: Query[Place], period: Query[Period], filters: Query[AnalysisFilters]
) -> LongList:
    """Newest first."""
    scope, rows = Scope(place.sensors(request.auth), period), Analysis.objects.filter(filters.condition())
    return LongList(
        to_find=rows.filter(scope.by_id()),
        to_count=rows.filter(scope.by_sensor()),
        to_read=_visible(request),
    )


@router.get("/analyses/{int:analysis_id}", response=AnalysisOut)
def get_analysis(request: Request, analysis_id: int) -> Analysis:
    return found(_visible(request), analysis_id)
