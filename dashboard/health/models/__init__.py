from dashboard.health.models.alerts import Alert, AlertEvent, Notice, Recipient
from dashboard.health.models.assessments import Assessment, Grade, Limit, MonthCount, Trouble
from dashboard.health.models.decisions import Cause, Photograph, SignedAssessment, WorkItem

__all__ = [
    "Alert",
    "AlertEvent",
    "Assessment",
    "Cause",
    "Grade",
    "Limit",
    "MonthCount",
    "Notice",
    "Photograph",
    "Recipient",
    "SignedAssessment",
    "Trouble",
    "WorkItem",
]
