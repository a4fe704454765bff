"""Show what became of each record of a batch."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from dashboard.measurements.diagnosis import with_diagnosis
from dashboard.measurements.models import Measurement
from dashboard.site import audit, exports
from dashboard.site.pages import page_of
from dashboard.uploads import retry
from dashboard.uploads.models import Batch, BatchLine, Outcome
from dashboard.uploads.report import STATES, WAITING, rows_of


def own_line(request: HttpRequest, pk: int) -> BatchLine:
    return get_object_or_404(BatchLine, pk=pk, batch__user=request.user)


def batch(request: HttpRequest, pk: int) -> HttpResponse:
    batch = get_object_or_404(Batch, pk=pk, user=request.user)
    rows, shown = rows_of(batch, request.user), request.GET.get("show")
    counts = Counter(row.state for row in rows)
    chosen = [row for row in rows if row.state == shown] if shown in STATES else rows
    page = page_of(request, chosen)
    on_page = with_diagnosis(Measurement.objects.select_related("sensor__generator__plant"))
    measurements = on_page.in_bulk([row.measurement_id for row in page if row.measurement_id])
    context = {
        "batch": batch,
        "page": page,
        "rows": [(row, measurements.get(row.measurement_id)) for row in page],
        "counts": [(state, counts[state]) for state in Outcome.values],
        "shown": shown,
        "total": len(rows),
        "finished": len(rows) - counts[WAITING],
    }
    return render(request, "uploads/batch.html", context)


@require_POST
@audit.slow
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    line = own_line(request, pk)
    retry.undo(line, request.user)
    return redirect("upload_batch", line.batch_id)


def original(request: HttpRequest, pk: int, file_pk: int) -> HttpResponse:
    return exports.original(get_object_or_404(own_line(request, pk).originals(), pk=file_pk).load())
