"""Read the files that technicians have. docs/formats.md describes each format.

    for record in unpack(files_or_paths):           # ZIPs and folders are opened, and parts are paired.
        if record.kind is Kind.MEASUREMENT:
            recordings = record.read(options)       # Or read(files, options). Raises only ReadError.
        elif record.kind is Kind.PAST_READINGS:
            readings = read_past_readings(record.files[0], options)

The other tables go the same way: `read_assets`, `read_conditions`, `read_manifest` and `read_labels`.
`TEMPLATES` maps a file name to a `Template` with `name`, `title` and `data`.
"""

from classifier.readers import limits, native
from classifier.readers.batch import Record, plan, unpack
from classifier.readers.errors import AmbiguousError, AttachmentError, ReadError
from classifier.readers.formats import kind_of, read
from classifier.readers.kinds import Kind
from classifier.readers.names import pair
from classifier.readers.options import OPTIONS, UNITS, Option, ReadOptions
from classifier.readers.recording import Conditions, File, Recording, SensorHint
from classifier.readers.rows import Asset, ConditionsSample, Label, ManifestEntry, PastReading
from classifier.readers.tables import (
    read_assets,
    read_conditions,
    read_labels,
    read_manifest,
    read_past_readings,
)
from classifier.readers.templates import TEMPLATES, Template

__all__ = [
    "OPTIONS",
    "TEMPLATES",
    "UNITS",
    "AmbiguousError",
    "Asset",
    "AttachmentError",
    "Conditions",
    "ConditionsSample",
    "File",
    "Kind",
    "Label",
    "ManifestEntry",
    "Option",
    "PastReading",
    "ReadError",
    "ReadOptions",
    "Record",
    "Recording",
    "SensorHint",
    "Template",
    "kind_of",
    "limits",
    "native",
    "pair",
    "plan",
    "read",
    "read_assets",
    "read_conditions",
    "read_labels",
    "read_manifest",
    "read_past_readings",
    "unpack",
]
