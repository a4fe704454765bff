from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile
from ninja import Status as Reply
from ninja.pagination import paginate

from dashboard.api.access import Id, Request, found
from dashboard.api.paging import Paging
from dashboard.api.receiving import Sent, receive
from dashboard.models import CONDITIONS, Measurement, Status

router = Router(tags=["measurements"])


class Accepted(Schema):
    id: int
    status: str
    upload: int | None = Field(alias="upload_id")


class MeasurementOut(Accepted):
    sensor: int = Field(alias="sensor_id")
    measured_at: datetime | None
    file: str = Field(alias="name")
    channel: str
    simulated: bool
    conditions: dict[str, bool | float | None]
    notes: list[str]
    error: str | None
    analysis: dict[str, Any] | None

    @staticmethod
    def resolve_conditions(measurement: Measurement) -> dict[str, Any]:
        return {name: getattr(measurement, name) for name in CONDITIONS}

    @staticmethod
    def resolve_error(measurement: Measurement) -> str | None:
        return measurement.error or None

    @staticmethod
    def resolve_analysis(measurement: Measurement) -> dict[str, Any] | None:
        return {"file": measurement.name} | measurement.analysis.result if measurement.analysis else None


class Filters(Schema):
    sensor: Id | None = None
    upload: Id | None = None
    status: Status | None = None


def visible(request: Request) -> QuerySet[Measurement]:
    return Measurement.objects.visible_to(request.auth).select_related("analysis")


@router.post("/measurements", response={200: Accepted, 202: Accepted})
def add_measurement(request: Request, sent: Form[Sent], file: File[list[UploadedFile]]) -> Reply[Measurement]:
    """Store one record, in one file or in parts. A repeat gives 200 and the same id."""
    [receipt] = receive(request, sent, file, one_record=True)
    return Reply(200 if receipt.repeated else 202, receipt.measurement)


@router.get("/measurements", response=list[MeasurementOut])
@paginate(Paging)
def list_measurements(request: Request, filters: Query[Filters]) -> QuerySet[Measurement]:
    """Most recently received first."""
    return visible(request).filter(**filters.model_dump(exclude_none=True)).order_by("-pk")


@router.get("/measurements/{int:measurement_id}", response=MeasurementOut)
def get_measurement(request: Request, measurement_id: int) -> Measurement:
    return found(visible(request), measurement_id)
