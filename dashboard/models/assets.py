"""Keep `time_zones` where the first migration, which is never edited, imports it."""

from dashboard.fleet.models import time_zones

__all__ = ["time_zones"]
