"""Whether readings still arrive, and what went wrong with those that did not get through."""

from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from dashboard import audit, exports, mqtt
from dashboard.models import AuditEntry, Feed, FeedError, Measurement, Plant, Role, Sensor, Status
from dashboard.views.common import find, page_of

LATEST_ERRORS = 5
_IS_KEPT = Q(message__isnull=False)


@dataclass(frozen=True)
class Trouble:
    at: datetime
    subject: str
    reason: str
    measurement_id: int | None = None


def feeds(request: HttpRequest) -> HttpResponse:
    listed = Feed.objects.visible_to(request.user).active().order_by("token__name")
    if exports.wanted(request):
        columns = ["Feed", "Kind", "Last contact", "Stored", "Repeated", "Refused"]
        figures = attrgetter("token.name", "kind", "last_contact_at", "stored", "repeated", "refused")
        return exports.download(request, exports.Table("feeds", columns, map(figures, listed)))
    managed = set(Feed.objects.visible_to(request.user, Role.ADMIN).values_list("pk", flat=True))
    return render(
        request, "feeds/feeds.html", {"cards": [_card(feed, feed.pk in managed) for feed in listed]}
    )


def _card(feed: Feed, managed: bool) -> dict[str, object]:
    unread = Measurement.objects.filter(upload__token=feed.token, status__in=[Status.REJECTED, Status.FAILED])
    unread = unread.filter(sensor__in=Sensor.objects.visible_to(feed.token))  # It may have been moved since.
    latest = unread.order_by("-pk").values_list("upload__received_at", "name", "error", "pk")
    troubles = [Trouble(*row) for row in latest[:LATEST_ERRORS]]
    errors = feed.errors.order_by("-pk").values_list("at", "subject", "reason")
    troubles += [Trouble(*row) for row in errors[:LATEST_ERRORS]]
    sensors = Sensor.objects.visible_to(feed.token).with_plant().order_by("generator", "phase", "position")
    return {
        "feed": feed,
        "managed": managed,
        "plants": Plant.objects.visible_to(feed.token),
        "unread": unread.count(),
        "kept": feed.errors.filter(_IS_KEPT).count(),
        "troubles": sorted(troubles, key=attrgetter("at"), reverse=True)[:LATEST_ERRORS],
        "topics": [(each, mqtt.topic_of(each)) for each in sensors] if feed.kind == Feed.Kind.MQTT else [],
    }


def kept_messages(request: HttpRequest, pk: int) -> HttpResponse:
    """The MQTT messages that a feed refused. The broker has let go of them, so these are the only copies."""
    feed = find(request, Feed.objects.select_related("token"), pk, Role.ADMIN)
    kept = feed.errors.filter(_IS_KEPT).order_by("-pk")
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
    error = get_object_or_404(feed.errors.filter(_IS_KEPT), pk=message_pk)
    return exports.attachment(
        bytes(error.message or b""), f"message-{error.pk}", "bin", "application/octet-stream"
    )
