from ninja import File, Form, Router, Schema, UploadedFile
from ninja import Status as Reply

from dashboard.api.access import Request
from dashboard.api.receiving import Sent, receive

router = Router(tags=["uploads"])


class RecordOut(Schema):
    id: int
    file: str
    status: str
    repeated: bool
    error: str | None


class UploadOut(Schema):
    id: int | None
    measurements: list[RecordOut]


@router.post("/uploads", response={200: UploadOut, 202: UploadOut})
def add_upload(request: Request, sent: Form[Sent], file: File[list[UploadedFile]]) -> Reply[dict]:
    """Store a ZIP or several files, each record as a measurement. If all are repeats, the answer is 200."""
    receipts = receive(request, sent, file, one_record=False)
    new = [receipt for receipt in receipts if not receipt.repeated]
    records = [
        {
            "id": row.pk,
            "file": row.name,
            "status": row.status,
            "error": row.error or None,
            "repeated": repeated,
        }
        for row, repeated in ((receipt.measurement, receipt.repeated) for receipt in receipts)
    ]
    return Reply(
        202 if new else 200, {"id": (new or receipts)[0].measurement.upload_id, "measurements": records}
    )
