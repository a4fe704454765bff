"""Turn one column's cells into texts, numbers or times. A cell that gives none becomes null."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import MISSING, Sheet
from classifier.readers.conditions import Scales
from classifier.readers.parsing import dates
from classifier.readers.parsing.units import unit_named

YEAR_LAST = r"^\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)(\D|$)"
_CLOCKS = ("", " %H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f", "T%H:%M")
_TIME = pl.Datetime("us")


def texts(sheet: Sheet, column: int) -> pl.Series:
    """Return the tidied cells, with null for each missing value."""
    cells = sheet.cells(column)
    distinct = cells.unique()
    tidy = distinct.str.normalize("NFC").str.replace_all(r"[\s\p{Cc}]+", " ").str.strip_chars()
    tidy = tidy.set(tidy.str.to_lowercase().is_in(MISSING).fill_null(False), None)
    return cells if tidy.equals(distinct) else cells.replace_strict(distinct, tidy, return_dtype=pl.String)


def mapped(cells: pl.Series, convert: Callable[[Any], Any], dtype: Any = pl.String) -> pl.Series:
    """Convert each distinct cell once."""
    distinct = cells.drop_nulls().unique()
    new = pl.Series([convert(each) for each in distinct.to_list()], dtype=dtype)
    if cells.dtype == pl.Struct:
        known = pl.DataFrame({"cell": distinct, "new": new})
        return cells.to_frame("cell").join(known, "cell", "left", maintain_order="left", nulls_equal=True)[
            "new"
        ]
    return cells.replace_strict(distinct, new, default=None, return_dtype=dtype)


def measured(sheet: Sheet, column: int, unit: str | None, scales: Scales) -> pl.Series:
    """Return the numbers in the stored unit. A unit that follows a number outranks the column's."""
    cells = sheet.cells(column)
    values, units = numbers.parse(cells, sheet.decimal_mark)
    factor, offset = scales.get(unit, (float("nan"), 0))
    if units - {unit}:
        suffixes = cells.str.strip_chars().str.extract(r"([A-Za-zµμ°%]+)$")
        own = [
            mapped(
                suffixes, lambda text, at=at: scales.get(unit_named(text), (float("nan"), 0))[at], pl.Float64
            )
            for at in (0, 1)
        ]
        values = (values * own[0].fill_null(factor) + own[1].fill_null(offset)).round(9)
    elif (factor, offset) != (1, 0):
        values = (values * factor + offset).round(9)
    return values.set(~values.is_finite().fill_null(True), None)


def moments(days: pl.Series, clocks: pl.Series | None, day_first: bool, zone: str | None) -> pl.DataFrame:
    """Return each row's time `at`, and `is_utc` where its offset is known. `zone` is such as UTC+01:00."""
    at = _in_usual_forms(days, day_first)
    if clocks is not None:
        whole = at.dt.to_string("%Y-%m-%d").fill_null(
            mapped(days.set(at.is_not_null(), None), _day(day_first))
        )
        joined = whole + " " + mapped(clocks, _clock)
        days = joined.zip_with(clocks.is_not_null(), days)
        at = _in_usual_forms(days, day_first)
    rest = days.set(at.is_not_null(), None)
    parsed = {text: dates.parse(text, day_first) for text in rest.drop_nulls().unique()}
    at = at.fill_null(mapped(rest, lambda text: _without_zone(parsed[text]), _TIME))
    is_utc = rest.is_in([text for text, each in parsed.items() if each and each.tzinfo]).fill_null(False)
    if zone:
        offset = datetime.fromisoformat(f"2000-01-01T00:00{zone[3:] or 'Z'}").utcoffset()
        at, is_utc = at.zip_with(is_utc, at - (offset or timedelta())), is_utc | True
    return pl.DataFrame({"at": at, "is_utc": is_utc})


def _in_usual_forms(cells: pl.Series, day_first: bool) -> pl.Series:
    """Parse the cells that are written like the first, which polars does a hundred times faster."""
    first = cells.drop_nulls().head(1)
    order = ("%d{0}%m{0}%Y" if day_first else "%m{0}%d{0}%Y").format
    is_year_last = first.str.contains(YEAR_LAST).any()
    at = pl.repeat(None, len(cells), dtype=_TIME, eager=True)
    for day in map(order, "/.-") if is_year_last else ["%Y-%m-%d"]:
        for clock in _CLOCKS:
            if first.str.strptime(_TIME, day + clock, strict=False).is_not_null().any():
                at = cells.str.strptime(_TIME, day + clock, strict=False)
    return at.set(~at.dt.year().is_between(dates.FIRST_YEAR, dates.LAST_YEAR).fill_null(True), None)


def _day(day_first: bool) -> Callable[[str], str | None]:
    return lambda text: ((moment := dates.parse(text, day_first)) and f"{moment:%Y-%m-%d}") or None


def _clock(text: str) -> str | None:
    if re.fullmatch(r"0[.,]\d+", text):  # A spreadsheet's share of the day.
        with suppress(ValueError):
            return str(timedelta(seconds=min(round(float(text.replace(",", ".")) * 86_400), 86_399))).zfill(8)
    moment = dates.parse(f"2001-01-01 {text}", True) or dates.parse(text, True)
    return moment.timetz().isoformat() if moment else None


def _without_zone(moment: datetime | None) -> datetime | None:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment and moment.tzinfo else moment


def joined(columns: list[pl.Series], separator: str) -> pl.Series:
    """Join the texts that each row has."""
    if len(columns) == 1:
        return columns[0]
    frame = pl.DataFrame({str(at): each for at, each in enumerate(columns)})
    return (
        frame.select(pl.concat_str(pl.all(), separator=separator, ignore_nulls=True))
        .to_series()
        .replace("", None)
    )
