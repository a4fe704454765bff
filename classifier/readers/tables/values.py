"""Turn one column's cells into texts, numbers or times. A cell that gives none becomes null."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import MISSING, Sheet
from classifier.readers.conditions import Scales
from classifier.readers.parsing import date_order, dates, zones
from classifier.readers.parsing.units import unit_named

_CLOCKS = ("", " %H:%M", " %H:%M:%S%.f", "T%H:%M:%S%.f", "T%H:%M", " %I:%M %p", " %I:%M:%S %p")
_UNKNOWN_SCALE = float("nan"), 0.0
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
    return cells.replace_strict(distinct, new, default=None, return_dtype=dtype)


def mapped_pairs(cells: pl.Series, beside: pl.Series, convert: Callable[..., Any], dtype: Any) -> pl.Series:
    """Convert each distinct pair of a cell and the value beside it once."""
    pairs = pl.DataFrame({"cell": cells, "beside": beside})
    known = pairs.drop_nulls("cell").unique()
    known = known.with_columns(new=pl.Series([convert(*pair) for pair in known.rows()], dtype=dtype))
    return pairs.join(known, pairs.columns, "left", maintain_order="left", nulls_equal=True)["new"]


def measured(sheet: Sheet, column: int, unit: str | None, scales: Scales) -> pl.Series:
    """Return the numbers in the stored unit. A unit that follows a number outranks the column's."""
    cells = sheet.cells(column)
    values, units = numbers.parse(cells, sheet.decimal_mark)
    factor, offset = scales.get(unit, _UNKNOWN_SCALE)
    if units - {unit}:
        suffixes = cells.str.normalize("NFKC").str.strip_chars().str.extract(r"([A-Za-zµμ°%]+)$")
        own = {text: scales.get(unit_named(text), _UNKNOWN_SCALE) for text in suffixes.drop_nulls().unique()}
        factors = mapped(suffixes, lambda text: own[text][0], pl.Float64).fill_null(factor)
        offsets = mapped(suffixes, lambda text: own[text][1], pl.Float64).fill_null(offset)
        values = (values * factors + offsets).round(9)
    elif (factor, offset) != (1, 0):
        values = (values * factor + offset).round(9)
    return values.set(~values.is_finite().fill_null(True), None)


def year_first(cells: pl.Series, order: date_order.Order) -> pl.Series:
    """Rewrite each date in figures as 2026-03-25. One with several readings becomes null."""
    days = cells.str.extract(date_order.FIGURES, 0)
    plain = mapped(days, order.rewritten) + cells.str.replace(date_order.FIGURES, "")
    return plain.zip_with(days.is_not_null(), cells)


def half_day(text: str) -> str | None:
    """Return "am" or "pm", however it is spelt."""
    letters = re.sub(r"[.\s]", "", text.lower())
    return letters if letters in ("am", "pm") else None


def moments(
    days: pl.Series, clocks: pl.Series | None, halves: pl.Series | None, zone: str | None
) -> pl.DataFrame:
    """Return each row's time `at`, and `is_utc` where its offset is known. `zone` is such as UTC+01:00."""
    at = _in_usual_forms(days)
    if clocks is not None:
        unusual = mapped(days.set(at.is_not_null(), None), plain_day)
        plain_days = at.dt.to_string("%Y-%m-%d").fill_null(unusual)
        days = (plain_days + " " + mapped(clocks, _clock)).zip_with(clocks.is_not_null(), days)
        at = _in_usual_forms(days)
    rest = days.set(at.is_not_null(), None)
    parsed = {text: dates.parse(text, True) for text in rest.drop_nulls().unique()}
    at = at.fill_null(mapped(rest, lambda text: _without_zone(parsed[text]), _TIME))
    is_utc = rest.is_in([text for text, each in parsed.items() if each and each.tzinfo]).fill_null(False)
    if halves is not None:
        at = _in_half_days(at.set(is_utc, None), halves)  # A time that was moved to UTC has lost its hour.
    if zone:
        offset = zones.fixed(zone).utcoffset(None)
        at, is_utc = at.zip_with(is_utc, at - (offset or timedelta())), is_utc | True
    return pl.DataFrame({"at": at, "is_utc": is_utc})


def _in_half_days(at: pl.Series, halves: pl.Series) -> pl.Series:
    """Apply AM and PM. A time that contradicts its half of the day, or needs one and has none, is null."""
    hour, half, moment, shift = pl.col("at").dt.hour(), pl.col("half"), pl.col("at"), timedelta(hours=12)
    applied = (
        pl.when((half == "pm") & hour.is_between(1, 11))
        .then(moment + shift)
        .when((half == "am") & (hour == 12))
        .then(moment - shift)
        .when(((half == "pm") == (hour >= 12)).fill_null(~hour.is_between(1, 12)))
        .then(moment)
    )
    return pl.DataFrame({"at": at, "half": mapped(halves, half_day)}).select(applied).to_series()


def _in_usual_forms(cells: pl.Series) -> pl.Series:
    """Parse the cells that are written like the middle one, which polars does a hundred times faster."""
    filled = cells.drop_nulls()
    sample = filled.slice(len(filled) // 2, 1)
    for form in _forms(sample[0]) if len(sample) else ():
        if sample.str.strptime(_TIME, form, strict=False).count():
            at = cells.str.strptime(_TIME, form, strict=False)
            # Libraries differ on the century of '69.
            years = (1970, 2068) if "%y" in form else (dates.FIRST_YEAR, dates.LAST_YEAR)
            return at.set(~at.dt.year().is_between(*years).fill_null(True), None)
    return pl.repeat(None, len(cells), dtype=_TIME, eager=True)


def _forms(text: str) -> list[str]:
    day = "%Y-%m-%d"
    if match := re.match(r"\d\d?([-/.])[A-Za-z]{3}\1(\d{4}|\d\d)", text):
        day = match[1].join(["%d", "%b", "%Y" if len(match[2]) == 4 else "%y"])
    return [day + clock for clock in _CLOCKS]


def plain_day(text: str) -> str | None:
    moment = dates.parse(text, True)
    return f"{moment:%Y-%m-%d}" if moment else None


def _clock(text: str) -> str | None:
    if re.fullmatch(r"0[.,]\d+", text):  # A spreadsheet's share of the day.
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return str(timedelta(seconds=min(seconds, 86_399))).zfill(8)
    text = re.sub(r"^(1899|1900|1904)-\d\d-\d\d[ T]", "", text)  # A spreadsheet's day zero.
    moment = dates.parse(f"2001-01-01 {text}", True)
    if moment and moment.day == 2:
        return "24" + moment.timetz().isoformat()[2:]
    moment = moment or dates.parse(text, True) or dates.parse(text, False)
    return moment.timetz().isoformat() if moment else None


def _without_zone(moment: datetime | None) -> datetime | None:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment and moment.tzinfo else moment


def joined(columns: list[pl.Series], separator: str) -> pl.Series:
    """Join the texts that each row has."""
    if len(columns) == 1:
        return columns[0]
    frame = pl.DataFrame({str(at): each for at, each in enumerate(columns)})
    texts = frame.select(pl.concat_str(pl.all(), separator=separator, ignore_nulls=True)).to_series()
    return texts.replace("", None)
