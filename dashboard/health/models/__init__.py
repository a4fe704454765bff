from dashboard.health.models.alerts import Alert, AlertEvent, Notice, Recipient
from dashboard.health.models.assessments import Assessment, Grade, Limit, Trouble
from dashboard.health.models.rates import MonthCount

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
