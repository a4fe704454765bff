"""A long history as columns, and the few of its readings that draw the same picture as all of them."""

from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo
from typing import Any

import polars as pl
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from dashboard.charts.columns import Column, frame_of
from dashboard.health import common_unit, methods
from dashboard.health.readings import DAY_S

MOST_POINTS = 800  # On one line.
SCATTER_CELLS = 40  # Each way.
BREAK_STEPS = 6  # A step in time this many times the usual one is a silence.
# As `methods.method_columns` selects them.
_METHOD = {
    "unit": pl.String,
    "qm_method": pl.String,
    "model": pl.String,
    "pipeline": pl.Int64,
    "offline": pl.Boolean,
}
_MAGNITUDES = r"^(qm_(positive|negative)|nqn_.*|magnitude_p95|larger_raw_qm)$"


def load(
    rows: QuerySet, zone: tzinfo, baselines: Sequence[datetime], own: Mapping[str, Any], via: str = ""
) -> pl.DataFrame:
    """The columns "id", "time", "series", `own` and those that set a series apart, oldest first.

    `via` leads from a row to its measurement. Times are the plant's, since Plotly knows of no zones.
    "until" is the next of the `baselines`, at which a new winding or sensor starts a new series.
    """
    # Both databases write UTC here. Making Python's datetimes would cost more than all the rest.
    columns: dict[str, Column] = {
        "id": (f"{via}pk", pl.Int64),
        "time": (Cast(f"{via}measured_at", TextField()), pl.String),
    }
    for (name, dtype), selected in zip(_METHOD.items(), methods.method_columns(via), strict=True):
        columns[name] = selected, dtype
    readings = frame_of(rows, columns | {name: (name, dtype) for name, dtype in own.items()}).sort(
        "time", "id"
    )
    utc = (
        pl.col("time").str.slice(0, 19).str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", time_zone="UTC")
    )
    local = utc.dt.convert_time_zone(str(zone)).dt.replace_time_zone(None)
    readings = _in_series(readings, readings.select(utc).to_series(), baselines)
    return _in_common_units(readings).with_row_index("row").with_columns(time=local)


def _in_series(readings: pl.DataFrame, times: pl.Series, baselines: Sequence[datetime]) -> pl.DataFrame:
    """With "series", of which the newest is 0, and "until"."""
    kinds = readings.select(*_METHOD).unique()
    kinds = kinds.with_columns(code=methods.coded([methods.method_of(*kind) for kind in kinds.rows()]))
    codes = readings.join(kinds, list(_METHOD), "left", nulls_equal=True, maintain_order="left")["code"]
    series, era = methods.split(codes.to_numpy(), times.dt.epoch("s").to_numpy() / DAY_S, baselines)
    ends = pl.Series([*(at.date() for at in baselines), None], dtype=pl.Date)
    return readings.with_columns(series=series, until=ends.gather(era))


def _in_common_units(readings: pl.DataFrame) -> pl.DataFrame:
    for unit in readings["unit"].unique():
        common, factor = common_unit(unit)
        if common != unit:
            scale = pl.when(unit=unit).then(factor).otherwise(1.0)
            readings = readings.with_columns(
                pl.col(_MAGNITUDES) * scale, pl.col("unit").replace(unit, common)
            )
    return readings


def with_peaks(readings: pl.DataFrame, column: str) -> pl.DataFrame:
    """At most MOST_POINTS readings: the highest and the lowest in each stretch of time."""
    if len(readings) <= MOST_POINTS:
        return readings
    value, row = pl.col(column), pl.col("row")
    stretches = readings.group_by(steps("time", MOST_POINTS // 2)).agg(
        low=row.get(value.arg_min().fill_null(0)), high=row.get(value.arg_max().fill_null(0))
    )
    return readings.filter(row.is_in([*stretches["low"], *stretches["high"]]))


def with_breaks(readings: pl.DataFrame, column: str) -> pl.DataFrame:
    """With an empty value in each silence, so that no line suggests readings that were never taken."""
    step = pl.col("time").diff().to_physical()
    usual = pl.max_horizontal(step.shift(1), step.shift(-1), step.median())
    resumed = readings.filter(step > BREAK_STEPS * usual).with_columns(pl.lit(None, pl.Float64).alias(column))
    return pl.concat([resumed, readings]).sort("row", maintain_order=True)


def one_a_cell(readings: pl.DataFrame, *cells: pl.Expr | str) -> pl.DataFrame:
    """Of many readings, the newest in each cell. An outlier has a cell to itself, so it stays."""
    if len(readings) <= MOST_POINTS:
        return readings
    return readings.filter(pl.struct(*cells).is_last_distinct())


def steps(column: str, count: int) -> pl.Expr:
    """Which of `count` equal steps of the column's range each value is in."""
    value = pl.col(column).to_physical()
    share = (value - value.min()) / (value.max() - value.min())
    return (share.fill_nan(0) * count).cast(pl.Int32).clip(0, count - 1).alias(f"{column}_step")
