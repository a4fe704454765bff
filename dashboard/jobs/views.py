"""The page of an import, an export or a report. Only the person who started it sees it."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from classifier.text import printable
from dashboard.jobs import files, queueing
from dashboard.jobs.models import Job, Kind, Queue, State
from dashboard.site import audit
from dashboard.site.exports import TooLargeError
from dashboard.site.models import AuditEntry
from dashboard.site.pages import user_of


class DeferLargeDownloads(MiddlewareMixin):
    """Hand a download that is too large to wait for to a worker, which makes the same request again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, TooLargeError):
            return None
        user, asked = user_of(request), {"path": request.path_info, "query": request.GET.urlencode()}
        key, back = files.key_of(user, repr(asked).encode()), request.headers.get("Referer")
        if back and url_has_allowed_host_and_scheme(back, request.get_host()):
            asked["back"] = printable(back)
        job, _ = queueing.start_once(Kind.DOWNLOAD, key, user, asked)
        return redirect("job", job.pk)


def show(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "jobs/job.html", {"job": _own(request, pk)})


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    cancel_and_log(request, _own(request, pk))
    return redirect("job", pk)


def cancel_and_log(request: HttpRequest, job: Job) -> None:
    if queueing.cancel(job):
        audit.record(request.user, AuditEntry.Kind.EDIT, f"Cancelled job {job.pk}: {job}")
    else:
        messages.warning(request, "That job had already ended.")


def download(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    job = _own(request, pk)
    if (job.kind, job.state) != (Kind.DOWNLOAD, State.DONE):
        raise Http404
    return StreamingHttpResponse(files.read(job), headers=job.options["headers"])


def _own(request: HttpRequest, pk: int) -> Job:
    return get_object_or_404(Job, pk=pk, user=request.user, queue=Queue.FILES)
