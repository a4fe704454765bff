"""Plant → Generator → Sensor → Measurement → Analysis. Reach any of them through `objects.visible_to`."""

from dashboard.models.access import Grant, Role, Token, Who, allows, allows_anywhere, allows_everywhere
from dashboard.models.analyses import Analysis, Label, SourceLevel
from dashboard.models.assets import Generator, MaintenanceEvent, Plant, Sensor
from dashboard.models.audit import AuditEntry
from dashboard.models.feeds import Feed, FeedError, Tally
from dashboard.models.imports import Attachment, Batch, BatchLine, LoggedConditions, Outcome
from dashboard.models.measurements import CONDITIONS, Measurement, Priority, Status
from dashboard.models.uploads import OriginalFile, StoredPattern, Upload

__all__ = [
    "CONDITIONS",
    "Analysis",
    "Attachment",
    "AuditEntry",
    "Batch",
    "BatchLine",
    "Feed",
    "FeedError",
    "Generator",
    "Grant",
    "Label",
    "LoggedConditions",
    "MaintenanceEvent",
    "Measurement",
    "OriginalFile",
    "Outcome",
    "Plant",
    "Priority",
    "Role",
    "Sensor",
    "SourceLevel",
    "Status",
    "StoredPattern",
    "Tally",
    "Token",
    "Upload",
    "Who",
    "allows",
    "allows_anywhere",
    "allows_everywhere",
]
