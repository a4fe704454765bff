"""Turn the times of a table's rows into UTC, by the zone of each row's plant."""

from collections.abc import Mapping
from datetime import datetime, time, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import polars as pl
from django.utils import timezone

from classifier.readers.tables.values import mapped
from dashboard.uploads.validation import CLOCK_SLACK


def in_utc(frame: pl.DataFrame, zones: Mapping[int, str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows with their `utc`, and the problems of the others. `zones` are by `source`."""
    utc = frame["at"]
    for zone in set(zones.values()) - {"UTC"}:
        is_local = frame["source"].is_in([at for at in zones if zones[at] == zone]) & ~frame["is_utc"]
        # Clocks change on a quarter of an hour.
        quarters = frame["at"].dt.truncate("15m").set(~is_local, None)
        offsets = mapped(quarters, partial(_offset, ZoneInfo(zone)), pl.Duration("us"))
        utc = (frame["at"] - offsets).zip_with(is_local, utc)
    frame = frame.with_columns(utc=utc.dt.replace_time_zone("UTC"))
    is_sound = (frame["utc"] <= timezone.now() + CLOCK_SLACK).fill_null(False)
    problem = (
        pl.when(pl.col("utc").is_null())
        .then(pl.lit(" is unclear, since the plant's clocks changed then. Give its offset from UTC too."))
        .otherwise(pl.lit(" is in the future. Check the date, and the instrument's clock."))
    )
    said = pl.col("at").dt.to_string("%Y-%m-%d %H:%M") + problem
    problems = frame.filter(~is_sound).select("row", code=pl.lit("bad_date"), problem=said)
    return frame.filter(is_sound) if len(problems) else frame, problems


def _offset(zone: ZoneInfo, moment: datetime) -> timedelta | None:
    first, second = (moment.replace(tzinfo=zone, fold=fold).utcoffset() for fold in (0, 1))
    # A date without a time is taken as midnight, which some zones skip.
    return first if first == second or moment.time() == time() else None


def with_steps_apart(frame: pl.DataFrame) -> pl.DataFrame:
    """Put off-line voltage steps that share a time a second apart, so that a step down is no repeat."""
    if not {"online", "voltage_kv"} <= set(frame.columns) or frame["online"].all():
        return frame
    step = pl.col("voltage_kv").rle_id().over("source", "utc", "online")
    later = pl.when(pl.col("online").not_()).then(step).otherwise(0)
    return frame.with_columns(utc=pl.col("utc") + pl.duration(seconds=later))
