"""Tell recipients of alerts. All that waits for one goes as one message, so there is never a storm."""

import logging
import smtplib
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import urllib3
from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from dashboard.health.models import Alert, Assessment, Notice, Recipient
from dashboard.measurements.models import Measurement, Priority

SETTLE = timedelta(seconds=20)  # An alert that only a half-imported history implied is gone by then.
QUIET = timedelta(minutes=15)
LEASE, FIRST_RETRY, LONGEST_RETRY = timedelta(minutes=2), timedelta(seconds=30), timedelta(hours=1)
LONGEST_HOLD = timedelta(hours=1)
MOST_LISTED = 25
PAYLOAD_VERSION = 1

logger = logging.getLogger(__name__)


class DeliveryError(Exception):
    pass


def queue_notices(alert: Alert) -> None:
    at_plant = Q(plant=None) | Q(plant=alert.sensor.generator.plant_id)
    recipients = Recipient.objects.filter(at_plant, least_grade__lte=alert.grade)
    soon = timezone.now() + SETTLE
    for recipient in recipients.order_by("pk").select_for_update(no_key=True):
        recipient.notices.create(alert=alert)
        if recipient.due_at is None:
            recipient.due_at = max(soon, recipient.sent_at + QUIET) if recipient.sent_at else soon
            recipient.save(update_fields=["due_at"])


def due() -> QuerySet[Recipient]:
    return Recipient.objects.filter(due_at__lte=timezone.now())


def send_waiting(recipient: Recipient) -> None:
    """Safe to call at once from two workers. One that dies in mid-send has it sent again."""
    row = Recipient.objects.filter(pk=recipient.pk)
    if not row.filter(due_at=recipient.due_at).update(due_at=timezone.now() + LEASE):
        return
    notices = list(_ready(recipient).values_list("pk", "alert"))
    alerts = Alert.objects.filter(pk__in={alert for _, alert in notices}, state=Alert.State.OPEN)
    alerts = alerts.filter(grade__gte=recipient.least_grade)
    if recipient.plant_id:
        alerts = alerts.filter(sensor__generator__plant=recipient.plant_id)
    wanted = list(alerts.select_related("sensor__generator__plant").order_by("-grade", "pk"))
    try:
        if wanted:
            deliver(recipient, wanted)
            row.update(sent_at=timezone.now(), failures=0, error="")
    except DeliveryError as error:
        logger.warning("%s could not be told of alerts, and will be tried again: %s", recipient, error)
        failures = min(recipient.failures + 1, 1000)
        wait = min(FIRST_RETRY * 2 ** min(recipient.failures, 10), LONGEST_RETRY)
        row.update(due_at=timezone.now() + wait, failures=failures, error=str(error))
        return
    with transaction.atomic():
        row.update(due_at=None)  # First, for the lock that `queue_notices` takes.
        Notice.objects.filter(pk__in=[pk for pk, _ in notices]).delete()
        if recipient.notices.exists():
            row.update(due_at=timezone.now() + (QUIET if wanted else SETTLE))


def _ready(recipient: Recipient) -> QuerySet[Notice]:
    """A history that is still being imported or analysed again may yet withdraw its alert.

    So may the first assessment of its peers. After an upgrade, that makes one message of all that is new.
    """
    busy = Measurement.objects.filter(priority=Priority.BULK, due_at__isnull=False).values("sensor")
    held = Q(alert__raised_at__gt=timezone.now() - LONGEST_HOLD)
    is_starting = Assessment.objects.filter(assessed_at=None).exists()
    return recipient.notices.exclude(held if is_starting else held & Q(alert__sensor__in=busy))


def deliver(recipient: Recipient, alerts: Sequence[Alert]) -> None:
    """Without alerts, it is a test. Raises `DeliveryError`."""
    subject, text = _subject(alerts), _text(alerts)
    if recipient.email and not settings.EMAIL_URL:
        raise DeliveryError("No mail server is set. Set STATORWATCH_EMAIL_URL, and restart.")
    try:
        if recipient.email:
            send_mail(subject, text, None, [recipient.email])
        else:
            _post(recipient.webhook, f"{subject}\n\n{text}", alerts)
    except (OSError, smtplib.SMTPException, urllib3.exceptions.HTTPError) as error:
        raise DeliveryError(str(error) or type(error).__name__) from error


def _post(url: str, text: str, alerts: Sequence[Alert]) -> None:
    # Chat services read "text", and take what stands between angle brackets for a link or a mention.
    plain = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    payload = {"version": PAYLOAD_VERSION, "text": plain, "alerts": [_fields(alert) for alert in alerts]}
    reply = urllib3.request(
        "POST",
        url,
        json=payload,
        timeout=settings.EMAIL_TIMEOUT,
        retries=False,
        redirect=False,
        preload_content=False,
    )
    reply.close()
    if reply.status >= 300:
        raise DeliveryError(f"The webhook answered with status {reply.status}.")


def _subject(alerts: Sequence[Alert]) -> str:
    if len(alerts) != 1:
        return f"StatorWatch: {len(alerts)} alerts" if alerts else "StatorWatch: test notice"
    [alert] = alerts
    return " ".join(f"StatorWatch: {alert.get_kind_display().lower()} on {alert.sensor.generator}".split())


def _text(alerts: Sequence[Alert]) -> str:
    lines = [
        f"{each.get_grade_display()}: {each.sensor.plant}{' (simulated)' * each.sensor.plant.simulated}, "
        f"{each.sensor.generator}\n{each.summary}\n{_link(each)}".strip()
        for each in alerts[:MOST_LISTED]
    ]
    if len(alerts) > MOST_LISTED:
        lines.append(f"And {len(alerts) - MOST_LISTED} more, on the Alerts page.")
    return "\n\n".join(lines) or "Notices of alerts will arrive like this one."


def _link(alert: Alert) -> str:
    return settings.PUBLIC_URL and settings.PUBLIC_URL + reverse("alert", args=[alert.pk])


def _fields(alert: Alert) -> dict[str, Any]:
    sensor = alert.sensor
    where = {"plant": sensor.plant.slug, "generator": sensor.generator.name, "sensor": sensor.pk}
    what = {name: getattr(alert, name) for name in ("id", "kind", "state", "summary", "provisional")}
    return (
        what
        | where
        | {"grade": alert.grade_name, "since": alert.since.isoformat(), "url": _link(alert) or None}
    )
