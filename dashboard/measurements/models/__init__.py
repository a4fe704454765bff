from dashboard.measurements.models.analyses import Analysis, Label, SourceLevel
from dashboard.measurements.models.measurements import (
    CONDITIONS,
    Measurement,
    OperatingPoint,
    Priority,
    Status,
)
from dashboard.measurements.models.uploads import OriginalFile, StoredPattern, Upload
from dashboard.measurements.models.values import ValuePage

__all__ = [
    "CONDITIONS",
    "Analysis",
    "Label",
    "Measurement",
    "OperatingPoint",
    "OriginalFile",
    "Priority",
    "SourceLevel",
    "Status",
    "StoredPattern",
    "Upload",
    "ValuePage",
]
