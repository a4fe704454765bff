"""Dates and times as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from classifier.readers.errors import AmbiguousError, quoted
from classifier.readers.options import ReadOptions

FIRST_YEAR, LAST_YEAR = 1950, 2100
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)(.*)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def day_comes_first(texts: Iterable[str], options: ReadOptions) -> bool:
    """One date such as 25/03/2026 settles all the others. The option counts only where none does."""
    unclear = None
    for match in filter(None, map(_YEAR_LAST.match, texts)):
        first, second = int(match[1]), int(match[2])
        if max(first, second) > 12:
            return first > 12
        if first != second:
            unclear = unclear or match[0]
    if unclear and not options.date_order:
        message = f"The date {quoted(unclear)} could have the day or the month first. Set the date order."
        raise AmbiguousError(message, "date_order")
    return options.date_order != "month-first"


def parse(text: str, day_first: bool) -> datetime | None:
    """None unless the text holds a whole, plausible date."""
    if match := _YEAR_LAST.match(text):
        day, month = (match[1], match[2]) if day_first else (match[2], match[1])
        century = "" if len(match[3]) == 4 else "19" if match[3] >= "70" else "20"
        text = f"{century}{match[3]}-{month:0>2}-{day:0>2}{match[4]}"
    elif match := _YEAR_FIRST.match(text):
        text = f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}{match[4]}"
    for reader in (_from_number, _from_iso, _from_words):
        with suppress(ValueError, ArithmeticError):
            moment = reader(text)
            moment.utcoffset()  # Raises for an offset of a day or more.
            return moment if FIRST_YEAR <= moment.year <= LAST_YEAR else None
    return None


def _from_iso(text: str) -> datetime:
    if re.match(r"\d{4}-\d\d-\d\d[^T ]", text):  # Python would take any character for the T.
        raise ValueError(text)
    return datetime.fromisoformat(text)


def _from_number(text: str) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if re.fullmatch(r"\d{10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    raise ValueError(text)


def _from_words(text: str) -> datetime:
    from dateutil import parser

    # dateutil reads GMT+2 as two hours behind, and swaps the day with a month above 12.
    text = re.sub(r"(?:GMT|UTC) ?(?=[-+])", "", text[:80])
    # It also fills in what is missing. Two different defaults expose that.
    one, other = (
        parser.parse(text, default=default, tzinfos=_known_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other or (_YEAR_FIRST.match(text) and not text.startswith(f"{one:%Y-%m-%d}")):
        raise ValueError(text)
    return one


def _known_zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:  # CST is in China, Cuba and Chicago.
        raise ValueError(name)
    return offset_s
