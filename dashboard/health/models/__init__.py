from dashboard.health.models.alerts import Alert, AlertEvent, Notice, Recipient
from dashboard.health.models.assessments import Assessment, Grade, Limit, MonthCount, Trouble

__all__ = [
    "Alert",
    "AlertEvent",
    "Assessment",
    "Grade",
    "Limit",
    "MonthCount",
    "Notice",
    "Recipient",
    "Trouble",
]
