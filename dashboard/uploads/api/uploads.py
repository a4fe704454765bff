from dataclasses import replace
from typing import Any

from ninja import File, Form, Router, Schema, UploadedFile
from ninja import Status as Reply
from ninja.errors import HttpError

from dashboard.feeds.models import Feed
from dashboard.measurements.models import Measurement
from dashboard.site.api import Request
from dashboard.site.models import Role, plant_ids
from dashboard.uploads.api.receiving import READ_ONLY, SentBatch, files_of, order_of, target
from dashboard.uploads.delivery import deliver
from dashboard.uploads.models import BatchLine, Outcome

router = Router(tags=["uploads"])


class RecordOut(Schema):
    id: int
    file: str
    status: str
    repeated: bool
    error: str | None


class OtherOut(Schema):
    file: str
    kind: str
    outcome: Outcome
    message: str


class UploadOut(Schema):
    id: int | None
    measurements: list[RecordOut]
    others: list[OtherOut]


@router.post("/uploads", response={200: UploadOut, 202: UploadOut})
def add_upload(request: Request, sent: Form[SentBatch], file: File[list[UploadedFile]]) -> Reply[dict]:
    """Store a ZIP, a table or several files. If nothing is new, the answer is 200."""
    if sent.sensor is None and plant_ids(request.auth, Role.TECHNICIAN) == []:
        raise HttpError(403, READ_ONLY)
    order = order_of(request, sent, None if sent.sensor is None else target(request, sent.sensor))
    lines = deliver(replace(order, keep_attachments=sent.keep_attachments), files_of(file, sent.folder))
    if all(line.outcome == Outcome.REJECTED for line in lines):
        raise HttpError(422, " ".join(f"{line.name}: {line.message}" for line in lines[:5]))
    new = [line for line in lines if line.outcome == Outcome.ACCEPTED]
    Feed.objects.count_for(request.auth, repeated=not new)
    answer = {
        "id": (new or [line for line in lines if line.outcome == Outcome.REPEATED])[0].upload_id,
        "measurements": [_record(line, line.measurement) for line in lines if line.measurement],
        "others": [vars(line) | {"file": line.name} for line in lines if not line.measurement],
    }
    return Reply(202 if new else 200, answer)


def _record(line: BatchLine, row: Measurement) -> dict[str, Any]:
    repeated = line.outcome == Outcome.REPEATED
    return {
        "id": row.pk,
        "file": row.name,
        "status": row.status,
        "error": row.error or None,
        "repeated": repeated,
    }
