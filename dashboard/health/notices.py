"""Tell recipients of alerts. All that waits for one goes as one message, so there is never a storm."""

import logging
import smtplib
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import urllib3
from django.conf import settings
from django.core.mail import get_connection, send_mail
from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from dashboard.fleet.models import Sensor
from dashboard.health import transports
from dashboard.health.models import Alert, Notice, Recipient
from dashboard.jobs.claims import Claim
from dashboard.jobs.models import RULES, Kind, Queue
from dashboard.jobs.queueing import LONGEST_WAIT, enqueue, keys_of
from dashboard.measurements.models import Measurement

SETTLE = timedelta(seconds=20)  # An alert that only a half-imported history implied is gone by then.
QUIET = timedelta(minutes=15)
FIRST_RETRY = timedelta(seconds=30)
LONGEST_HOLD = timedelta(hours=1)
MAIL_DEADLINE_S, WEBHOOK_DEADLINE_S = RULES[Kind.NOTICE].time_limit_s, 30
TEST_DEADLINE_S = 15  # Someone is waiting for the page.
GAVE_UP = "The worker stopped each time that it sent this notice."
MOST_LISTED = 25
PAYLOAD_VERSION = 1

logger = logging.getLogger(__name__)


class DeliveryError(Exception):
    pass


def queue_notices(alert: Alert) -> None:
    at_plant = Q(plant=None) | Q(plant=alert.sensor.generator.plant_id)
    recipients = Recipient.objects.filter(at_plant, least_grade__lte=alert.grade)
    now = timezone.now()
    for recipient in recipients.order_by("pk").select_for_update(no_key=True):
        recipient.notices.create(alert=alert)
        quiet_until = recipient.sent_at + QUIET if recipient.sent_at and recipient.sent_at <= now else now
        enqueue(Kind.NOTICE, [recipient.pk], due_at=max(now + SETTLE, quiet_until))


def send_waiting(claim: Claim) -> None:
    """Send all that waits for one recipient. A worker that dies in mid-send has it sent again."""
    row = Recipient.objects.filter(pk=claim.job.key)
    if (recipient := row.first()) is None:
        return claim.finish()
    notices = dict(_ready(recipient).values_list("pk", "alert"))
    wanted = _still_wanted(recipient, set(notices.values()))
    if not connection.in_atomic_block:
        connection.close()  # Many may wait at once for one slow server.
    try:
        if claim.is_spent:
            raise DeliveryError(GAVE_UP)
        if wanted:
            deliver(recipient, wanted)
            row.update(sent_at=timezone.now(), failures=0, error="")
    except DeliveryError as error:
        logger.warning("%s could not be told of alerts, and will be tried again: %s", recipient, error)
        row.update(failures=min(recipient.failures + 1, 1000), error=str(error))
        return claim.postpone(min(FIRST_RETRY * 2 ** min(recipient.failures, 10), LONGEST_WAIT))
    Notice.objects.filter(pk__in=notices).delete()
    with transaction.atomic():
        list(row.select_for_update(no_key=True).values("pk"))  # The lock that `queue_notices` takes.
        return claim.postpone(QUIET if wanted else SETTLE) if recipient.notices.exists() else claim.finish()


def _still_wanted(recipient: Recipient, ids: set[int]) -> list[Alert]:
    alerts = Alert.objects.filter(pk__in=ids, state=Alert.State.OPEN, grade__gte=recipient.least_grade)
    if recipient.plant_id:
        alerts = alerts.filter(sensor__generator__plant=recipient.plant_id)
    return list(alerts.select_related("sensor__generator__plant").order_by("-grade", "pk"))


def _ready(recipient: Recipient) -> QuerySet[Notice]:
    """A history that is still being imported or analysed again may yet withdraw its alert.

    So may the first assessment of its peers. After an upgrade, that makes one message of all that is new.
    """
    busy = Measurement.objects.filter(pk__in=keys_of(Kind.ANALYSIS, queue=Queue.BULK)).values("sensor")
    held = Q(alert__raised_at__gt=timezone.now() - LONGEST_HOLD)
    is_starting = Sensor.objects.filter(
        pk__in=keys_of(Kind.ASSESSMENT), assessment__assessed_at=None
    ).exists()
    return recipient.notices.exclude(held if is_starting else held & Q(alert__sensor__in=busy))


def deliver(recipient: Recipient, alerts: Sequence[Alert]) -> None:
    """Without alerts, it is a test. Raises `DeliveryError`."""
    subject, text = _subject(alerts), _text(alerts)
    if recipient.email and not settings.EMAIL_URL:
        raise DeliveryError("No mail server is set. Set STATORWATCH_EMAIL_URL, and restart.")
    try:
        if recipient.email:
            server = get_connection(timeout=MAIL_DEADLINE_S if alerts else TEST_DEADLINE_S)
            send_mail(subject, text, None, [recipient.email], connection=server)
        else:
            _post(recipient.webhook, f"{subject}\n\n{text}", alerts)
    except (OSError, smtplib.SMTPException, urllib3.exceptions.HTTPError) as error:
        raise DeliveryError(str(error) or type(error).__name__) from error


def _post(url: str, text: str, alerts: Sequence[Alert]) -> None:
    # Chat services read "text", and take what stands between angle brackets for a link or a mention.
    plain = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    payload = {"version": PAYLOAD_VERSION, "text": plain, "alerts": [_fields(alert) for alert in alerts]}
    if (status := transports.post(url, payload, WEBHOOK_DEADLINE_S if alerts else TEST_DEADLINE_S)) >= 300:
        raise DeliveryError(f"The webhook answered with status {status}.")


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
