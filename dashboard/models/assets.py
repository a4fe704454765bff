"""The first migration, which is never edited, imports `time_zones` from here."""

from dashboard.fleet.models import time_zones

__all__ = ["time_zones"]
