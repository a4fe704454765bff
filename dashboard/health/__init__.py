"""The health rules. docs/method/health.md states them in words.

`history.readings_of` turns rows into `Reading`s. All from there to a grade is a pure function of those.
"""

from dashboard.health.condition import Condition, condition_of, conditions_of
from dashboard.health.history import readings_of
from dashboard.health.levels import percentile
from dashboard.health.readings import Figures, Method, Reading, common_unit
from dashboard.health.series import Series, series_of
from dashboard.health.trend import Trend, fit_trend

__all__ = [
    "Condition",
    "Figures",
    "Method",
    "Reading",
    "Series",
    "Trend",
    "common_unit",
    "condition_of",
    "conditions_of",
    "fit_trend",
    "percentile",
    "readings_of",
    "series_of",
]
