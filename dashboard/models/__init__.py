"""Plant → Generator → Sensor → Measurement → Analysis. Reach any of them through `objects.visible_to`."""

from dashboard.models.access import Grant, Role, Token, Who, allows, allows_everywhere
from dashboard.models.analyses import Analysis, Label, SourceLevel
from dashboard.models.assets import Generator, MaintenanceEvent, Plant, Sensor
from dashboard.models.imports import Attachment, Batch, BatchLine, LoggedConditions, Outcome
from dashboard.models.measurements import CONDITIONS, Measurement, Priority, Status
from dashboard.models.uploads import OriginalFile, StoredPattern, Upload

__all__ = [
    "CONDITIONS",
    "Analysis",
    "Attachment",
    "Batch",
    "BatchLine",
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
    "Token",
    "Upload",
    "Who",
    "allows",
    "allows_everywhere",
]
