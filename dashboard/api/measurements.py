from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Coalesce
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile
from ninja import Status as Reply
from ninja.pagination import paginate

from classifier.result import Verdict
from classifier.sources import Source
from dashboard.api.access import Id, Request, found
from dashboard.api.filters import OfMeasurements
from dashboard.api.paging import Paging
from dashboard.api.receiving import Sent, receive
from dashboard.models import CONDITIONS, Measurement, Status

router = Router(tags=["measurements"])


class Accepted(Schema):
    id: int
    status: str
    upload: int | None = Field(alias="upload_id")


class LabelOut(Schema):
    kind: str
    sources: list[str] = Field(alias="source_list")
    note: str
    labelled_at: datetime


class MeasurementOut(Accepted):
    sensor: int = Field(alias="sensor_id")
    measured_at: datetime | None
    file: str = Field(alias="name")
    channel: str
    simulated: bool
    conditions: dict[str, bool | float | None]
    notes: list[str]
    error: str | None
    unit: str
    qm_positive: float | None
    qm_negative: float | None
    nqn_positive: float | None
    nqn_negative: float | None
    analysis: dict[str, Any] | None
    label: LabelOut | None

    @staticmethod
    def resolve_conditions(measurement: Measurement) -> dict[str, Any]:
        return {name: getattr(measurement, name) for name in CONDITIONS}

    @staticmethod
    def resolve_error(measurement: Measurement) -> str | None:
        return measurement.error or None

    @staticmethod
    def resolve_analysis(measurement: Measurement) -> dict[str, Any] | None:
        return {"file": measurement.name} | measurement.analysis.result if measurement.analysis else None


class MeasurementFilters(OfMeasurements):
    LOOKUPS = OfMeasurements.LOOKUPS | {"verdict": "said", "source": "named__contains"}

    upload: Id | None = None
    status: Status | None = None
    verdict: Verdict | None = Field(None, description="The label's if there is one, or else the model's.")
    source: Source | None = Field(None, description="Likewise.")


def visible(request: Request) -> QuerySet[Measurement]:
    return Measurement.objects.visible_to(request.auth).select_related("analysis", "label")


@router.post("/measurements", response={200: Accepted, 202: Accepted})
def add_measurement(request: Request, sent: Form[Sent], file: File[list[UploadedFile]]) -> Reply[Measurement]:
    """Store one record, in one file or in parts. A repeat gives 200 and the same id."""
    [receipt] = receive(request, sent, file, one_record=True)
    return Reply(200 if receipt.repeated else 202, receipt.measurement)


@router.get("/measurements", response=list[MeasurementOut])
@paginate(Paging)
def list_measurements(request: Request, filters: Query[MeasurementFilters]) -> QuerySet[Measurement]:
    """Most recently received first."""
    in_force = {"said": Coalesce("label__kind", "verdict"), "named": Coalesce("label__sources", "sources")}
    rows = visible(request).alias(**in_force) if filters.verdict or filters.source else visible(request)
    return rows.filter(filters.condition()).order_by("-pk")


@router.get("/measurements/{int:measurement_id}", response=MeasurementOut)
def get_measurement(request: Request, measurement_id: int) -> Measurement:
    return found(visible(request), measurement_id)
