"""The kinds of file that an upload may be."""

from collections.abc import Set
from enum import StrEnum

from classifier.readers.conditions import DEFINITIONS

MEASUREMENT_ROLES = ("qm_positive", "qm_negative", "nqn_positive", "nqn_negative")
CONDITION_ROLES = {each.role for each in DEFINITIONS.values()}


class Kind(StrEnum):
    MEASUREMENT = "measurement"  # Also whatever is no other kind: `read` then says what is wrong.
    ARCHIVE = "archive"
    ATTACHMENT = "attachment"
    PAST_MEASUREMENTS = "past readings"
    ASSETS = "assets"
    CONDITIONS = "conditions"
    MANIFEST = "manifest"
    LABELS = "labels"


def table_kind(roles: Set[str]) -> Kind | None:
    """From what the columns hold."""
    if "amplitude" in roles and roles & {"phase", "phase_bin"}:
        return Kind.MEASUREMENT
    if roles & set(MEASUREMENT_ROLES):
        return Kind.PAST_MEASUREMENTS
    if "file" in roles:
        return Kind.LABELS if "sources" in roles else Kind.MANIFEST
    if roles & {"date", "time"} and roles & CONDITION_ROLES and "phase" not in roles:
        return Kind.CONDITIONS
    if "plant" in roles and roles & {"generator", "unit"}:
        return Kind.ASSETS
    return None
