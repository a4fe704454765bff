"""Bring a sensor's alerts into step with its findings."""

from datetime import datetime, timedelta

from dashboard.health.findings import Finding
from dashboard.health.grading import Judgement
from dashboard.health.notices import queue_notices
from dashboard.models import Alert, AlertEvent, Sensor

NEWS_DAYS = 30
CLEARED = "The readings, labels and limits no longer show this."


def reconcile(sensor: Sensor, judgement: Judgement, now: datetime) -> None:
    """Inside a transaction."""
    stored = {alert.defect: alert for alert in sensor.alerts.select_for_update()}
    for defect, finding in judgement.alerts.items():
        alert = stored.pop(defect, None) or Alert(sensor=sensor, defect=defect, holds=False)
        if _update(alert, finding, now) and _is_news(finding, judgement, now):
            queue_notices(alert)
    for alert in stored.values():
        if alert.holds:
            alert.holds, alert.state = False, Alert.State.CLOSED
            alert.save()
            alert.events.create(action=AlertEvent.Action.CLEARED, text=CLEARED)


def _update(alert: Alert, finding: Finding, now: datetime) -> bool:
    """Whether it was raised. What a person acknowledged or closed stays so, until the defect gets worse."""
    action = AlertEvent.Action.WORSENED if alert.holds else AlertEvent.Action.RAISED
    raised = not alert.holds or _is_worse(alert, finding)
    if raised:
        alert.state, alert.holds, alert.raised_at = Alert.State.OPEN, True, now
        alert.raised_grade, alert.raised_log_level = finding.grade, finding.log_level
    elif alert.raised_log_level is None:  # Only the strongest source has a level, and this one has become it.
        alert.raised_log_level = finding.log_level
    assert finding.kind
    assert finding.since
    alert.kind, alert.grade, alert.since = finding.kind, finding.grade, finding.since
    alert.summary, alert.provisional = finding.sentence, finding.provisional
    alert.save()
    if raised:
        alert.events.create(action=action, text=finding.sentence)
    return raised


def _is_worse(alert: Alert, finding: Finding) -> bool:
    then, now = alert.raised_log_level, finding.log_level
    # A new method can move the level too, so only a rise, which is found within one method, counts.
    doubled = finding.kind == Alert.Kind.RISE and then is not None and now is not None and now >= then + 1
    return finding.grade > alert.raised_grade or doubled


def _is_news(finding: Finding, judgement: Judgement, now: datetime) -> bool:
    """An import of old history raises its alerts, but tells nobody."""
    if finding.kind == Alert.Kind.SILENT:
        return finding.since is not None and now - finding.since < timedelta(days=NEWS_DAYS)
    return now - judgement.believed[-1].at < timedelta(days=max(NEWS_DAYS, judgement.cadence.overdue_days))
