"""Every result, those of earlier models too."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from dashboard.api.access import Id, Request, found
from dashboard.api.filters import Name, OfMeasurements
from dashboard.api.paging import Paging
from dashboard.models import Analysis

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


def _visible(request: Request) -> QuerySet[Analysis]:
    return Analysis.objects.visible_to(request.auth).select_related("measurement")


@router.get("/analyses", response=list[AnalysisOut])
@paginate(Paging)
def list_analyses(
    request: Request, filters: Query[OfMeasurements], measurement: Id | None = None, model: Name | None = None
) -> QuerySet[Analysis]:
    """Newest first."""
    own = {
        name: value
        for name, value in {"measurement": measurement, "model": model}.items()
        if value is not None
    }
    return _visible(request).filter(filters.condition(through="measurement__"), **own).order_by("-pk")


@router.get("/analyses/{int:analysis_id}", response=AnalysisOut)
def get_analysis(request: Request, analysis_id: int) -> Analysis:
    return found(_visible(request), analysis_id)
