"""Plant → Generator → Sensor → Measurement → Analysis. Reach any of them through `objects.visible_to`."""

from dashboard.models import triggers  # noqa: F401
from dashboard.models.access import Grant, Role, Token, Who, allows, allows_anywhere, allows_everywhere
from dashboard.models.ageing import AgeingVersion, StagePeriod
from dashboard.models.alerts import Alert, AlertEvent, Notice, Recipient
from dashboard.models.analyses import Analysis, ImportedPattern, Label, SourceLevel
from dashboard.models.assets import Generator, MaintenanceEvent, Plant, Sensor
from dashboard.models.audit import AuditEntry
from dashboard.models.changes import Change, note_change
from dashboard.models.feeds import Feed, FeedError
from dashboard.models.health import Assessment, Grade, Limit, Trouble, ValuePage
from dashboard.models.imports import Attachment, Batch, BatchLine, LoggedConditions, Outcome
from dashboard.models.measurements import CONDITIONS, Measurement, OperatingPoint, Priority, Status
from dashboard.models.processes import Process
from dashboard.models.rates import MonthCount
from dashboard.models.training import TrainingJob
from dashboard.models.uploads import OriginalFile, StoredPattern, Upload
from dashboard.models.versions import ModelComparison, ModelVersion, Promotion, StoredModel, TrainingName

__all__ = [
    "CONDITIONS",
    "AgeingVersion",
    "Alert",
    "AlertEvent",
    "Analysis",
    "Assessment",
    "Attachment",
    "AuditEntry",
    "Batch",
    "BatchLine",
    "Change",
    "Feed",
    "FeedError",
    "Generator",
    "Grade",
    "Grant",
    "ImportedPattern",
    "Label",
    "Limit",
    "LoggedConditions",
    "MaintenanceEvent",
    "Measurement",
    "ModelComparison",
    "ModelVersion",
    "MonthCount",
    "Notice",
    "OperatingPoint",
    "OriginalFile",
    "Outcome",
    "Plant",
    "Priority",
    "Process",
    "Promotion",
    "Recipient",
    "Role",
    "Sensor",
    "SourceLevel",
    "StagePeriod",
    "Status",
    "StoredModel",
    "StoredPattern",
    "Token",
    "TrainingJob",
    "TrainingName",
    "Trouble",
    "Upload",
    "ValuePage",
    "Who",
    "allows",
    "allows_anywhere",
    "allows_everywhere",
    "note_change",
]
