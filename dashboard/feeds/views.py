"""Show whether measurements still arrive, and what went wrong with those that did not get through."""

from operator import attrgetter

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dashboard.feeds import mqtt
from dashboard.feeds.feed_reports import IS_KEPT, reports_on
from dashboard.feeds.models import Feed, FeedError
from dashboard.site import audit, exports
from dashboard.site.models import AuditEntry, Role
from dashboard.site.pages import find, page_of
from dashboard.uploads.models import Batch


def feeds(request: HttpRequest) -> HttpResponse:
    listed = Feed.objects.visible_to(request.user).active().order_by("token__name")
    if exports.wanted(request):
        columns = ["Feed", "Kind", "Last contact", "Stored", "Repeated", "Refused"]
        figures = attrgetter("token.name", "kind", "last_contact_at", "stored", "repeated", "refused")
        return exports.download(request, exports.Table("feeds", columns, map(figures, listed)))
    managed = set(Feed.objects.visible_to(request.user, Role.ADMIN).values_list("pk", flat=True))
    waiting = Batch.objects.waiting_for(request.user).filter(token__isnull=False).count()
    context = {"reports": reports_on(list(listed)), "managed": managed, "waiting": waiting}
    return render(request, "feeds/feeds.html", context)


@audit.slow
def kept_messages(request: HttpRequest, pk: int) -> HttpResponse:
    """List the MQTT messages that a feed refused.

    The broker has let go of them, so these are the only copies.
    """
    feed = find(request, Feed.objects.select_related("token"), pk, Role.ADMIN)
    kept = feed.errors.filter(IS_KEPT).order_by("-pk")
    if "discard" in request.POST:
        count, _ = kept.delete()
        audit.record(
            request.user, AuditEntry.Kind.REMOVAL, f"Discarded {count} refused messages of feed {feed}"
        )
        return redirect("feeds")
    if "retry" in request.POST:
        stored = sum(_stored_now(feed, error) for error in kept.iterator(chunk_size=10))
        messages.success(request, f"Stored now: {stored}. Still refused: {kept.count()}.")
        return redirect("feeds_messages", pk)
    return render(
        request, "feeds/messages.html", {"feed": feed, "page": page_of(request, kept.defer("message"))}
    )


def _stored_now(feed: Feed, error: FeedError) -> bool:
    try:
        mqtt.store(feed, error.subject, bytes(error.message or b""), error.fields)
    except mqtt.RefusedError as refusal:
        feed.errors.filter(pk=error.pk).update(reason=str(refusal))
        return False
    error.delete()
    return True


def kept_message(request: HttpRequest, pk: int, message_pk: int) -> HttpResponse:
    feed = find(request, Feed.objects.all(), pk, Role.ADMIN)
    error = get_object_or_404(feed.errors.filter(IS_KEPT), pk=message_pk)
    return exports.attachment(
        bytes(error.message or b""), f"message-{error.pk}", "bin", "application/octet-stream"
    )
