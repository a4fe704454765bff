"""The kinds of file that an upload may be."""

from collections.abc import Set
from enum import StrEnum

from classifier.readers.conditions import DEFINITIONS
from classifier.readers.parsing.vocabulary import ASSET_FACTS, FIGURES, NAMES, OFFLINE


class Kind(StrEnum):
    MEASUREMENT = "measurement"  # Also whatever is no other kind: `read` then says what is wrong.
    ARCHIVE = "archive"
    ATTACHMENT = "attachment"
    PAST_MEASUREMENTS = "past readings"
    OFFLINE_RESULTS = "off-line results"
    ASSETS = "assets"
    CONDITIONS = "conditions"
    TABLE = "table"  # Of columns that a person must name.
    MANIFEST = "manifest"
    LABELS = "labels"


CLOCK = ("date", "time", "half_day")
_DATED = (*CLOCK, *NAMES)
_OF_VISIT = ("operating_point", "visit", *DEFINITIONS)
# What each kind of table can keep.
ROLES_OF = {
    Kind.PAST_MEASUREMENTS: (
        *_DATED, *FIGURES, "unit", "range", "full_scale", *_OF_VISIT, "qm_method", "comment",
    ),
    Kind.OFFLINE_RESULTS: (*_DATED, *OFFLINE, "comment"),
    Kind.CONDITIONS: (*CLOCK, "plant", "generator", "place", *DEFINITIONS),
    Kind.ASSETS: ("plant", "generator", "phase", "sensor", "role", "voltage_kv", *ASSET_FACTS),
    Kind.TABLE: _DATED,
    Kind.MANIFEST: ("file", "channel", *CLOCK, *NAMES[:4], "duration_s", *_OF_VISIT),
    Kind.LABELS: ("file", "sources", "generator", "stage", "phase_offset_deg"),
}  # fmt: skip
# A row that has none of these is empty.
VALUES_OF = {
    Kind.PAST_MEASUREMENTS: tuple(FIGURES),
    Kind.OFFLINE_RESULTS: tuple(OFFLINE),
    Kind.CONDITIONS: tuple(DEFINITIONS),
}
IMPORTED_TABLES = (*VALUES_OF, Kind.ASSETS, Kind.TABLE)


def table_kind(roles: Set[str | None]) -> Kind:
    """Tell a table's kind from what its columns hold."""
    is_dated = bool(roles & {"date", "time"})
    if roles & FIGURES.keys():
        return Kind.PAST_MEASUREMENTS
    if "file" in roles:
        return Kind.LABELS if "sources" in roles else Kind.MANIFEST
    if roles & OFFLINE.keys():
        return Kind.OFFLINE_RESULTS
    if is_dated and roles & DEFINITIONS.keys() and not roles & {"phase", "sensor", "rating_mva"}:
        return Kind.CONDITIONS
    return Kind.ASSETS if "generator" in roles and (not is_dated or "rating_mva" in roles) else Kind.TABLE
