"""Dates and times as people write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from classifier.readers.parsing.units import folded

FIRST_YEAR, LAST_YEAR = 1950, 2100
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)(.*)")
_ODD_SEPARATOR = re.compile(r"\d{4}-\d\d-\d\d[^T ]")  # Python would take any character for the T.
_DECIMAL_HOURS = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d?[.,]\d")
_END_OF_DAY = re.compile(r"(?<=[ T])24:00(?::00(?:[.,]0+)?)?(?![\d:.,])")
_UNIX_SECONDS = re.compile(r"\d{10}(\.\d+)?")
_SPREADSHEET_DAYS = re.compile(r"\d{5}([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# In English, French, Spanish, Portuguese, German and Italian, without accents.
_MONTHS = (
    "january janvier enero janeiro januar janner gennaio",
    "february fevrier febrero fevereiro februar febbraio",
    "march mars marzo marco marz maerz mrz",
    "april avril abril aprile",
    "may mai mayo maio maggio",
    "june juin junio junho juni giugno",
    "july juillet julio julho juli luglio",
    "august aout agosto",
    "september septembre septiembre setiembre setembro settembre",
    "october octobre octubre outubro oktober ottobre",
    "november novembre noviembre novembro",
    "december decembre diciembre dezembro dezember dicembre",
)
_GAP = r"[-/.,_\s]*(?:(?:del?|of)[-_\s]+)?"
_DAY, _MONTH = r"(?P<day>\d\d?)(?:er|st|nd|rd|th|\.?[º°o](?![a-z]))?", r"(?P<month>[^\W\d_]{3,10})"
_YEAR = r"(?P<year>\d{4}|\d\d(?![:h]))"
NAMED_MONTH = tuple(
    re.compile(rf"(?<![^\W_]){_GAP.join(order)}(?!\d)", re.IGNORECASE)
    for order in (
        (_DAY, _MONTH, _YEAR),
        (_MONTH, rf"{_DAY}(?!\d)", _YEAR),
        (r"(?P<year>\d{4})", _MONTH, _DAY),
    )
)
_CLOCK_WORDS = re.compile(
    r"^[:,\s-]*(?:(?:at|[aà]s?|a las?|um|alle(?: ore)?|ore)\s)?|\s*\b(?:uhr|hr?s?)\b\.?", re.I
)
# Python would read 10.30 as 0.3 s past ten.
_DOTTED_CLOCK = re.compile(r"^\D+\d\d?\.\d\d(\.\d\d)?(?!\d)")
_HOURS = re.compile(r"(?<![\d:])(\d\d?) ?h ?(\d\d)?(?:(?:min|m|:) ?(?:(\d\d)s?)?)?(?![^\W_])", re.IGNORECASE)


def parse(text: str, day_first: bool) -> datetime | None:
    """None unless the text holds a whole, plausible date."""
    try:
        text, ends_day = _END_OF_DAY.subn("00:00", _year_first(text, day_first), 1)
        moment = _read(text) + timedelta(days=ends_day)
        moment.utcoffset()  # Raises for an offset of a day or more.
    except (ValueError, ArithmeticError):
        return None
    return moment if FIRST_YEAR <= moment.year <= LAST_YEAR else None


def is_date(text: str) -> bool:
    return bool(parse(text, True) or parse(text, False))


@lru_cache(1024)
def month_number(word: str) -> int | None:
    """Return the month of a name, or of its first three or more letters."""
    start = folded(word)
    found = [number for number, names in enumerate(_MONTHS, 1) if f" {start}" in f" {names}"]
    return found[0] if len(found) == 1 and len(start) >= 3 else None


def _year_first(text: str, day_first: bool) -> str:
    """Rewrite the date as 2026-03-25, and leave the time after it."""
    if match := _YEAR_FIRST.match(text):
        year, month, day, rest = match.groups()
    elif match := _YEAR_LAST.match(text):
        day, month, year, rest = match.group(1, 2, 3, 4) if day_first else match.group(2, 1, 3, 4)
        if match[1] >= "70" and len(match[1]) == len(year) == 2:
            year, month, day, rest = match.groups()
    elif match := _with_named_month(text):
        year, month, day = match["year"], str(month_number(match["month"])), match["day"]
        rest = match.string[match.end() :]
    else:
        return text
    return f"{whole_year(year)}-{month:0>2}-{day:0>2}{_plain_clock(rest)}"


def whole_year(year: str) -> str:
    return year if len(year) == 4 else f"19{year}" if year >= "70" else f"20{year}"


def _with_named_month(text: str) -> re.Match[str] | None:
    """Find a date with no figure before it. Words may be there, such as the day of the week."""
    text = unicodedata.normalize("NFC", text[:80])
    for match in filter(None, (form.search(text) for form in NAMED_MONTH)):
        if month_number(match["month"]) and not re.search(r"\d", text[: match.start()]):
            return match
    return None


def _plain_clock(text: str) -> str:
    """Rewrite ", à 10h30" and " 10.30" as " 10:30", and "p. m." as PM."""
    text = _DOTTED_CLOCK.sub(lambda match: match[0].replace(".", ":"), text)
    if not re.search(r"[A-SU-Ya-zà,]|^:", text) or text.startswith("T"):
        return text
    text = _HOURS.sub(lambda match: ":".join(part or "00" for part in match.groups()), text)
    text = re.sub(r"(?i)\b([ap])\.\s?m\b\.?", r"\1m", _CLOCK_WORDS.sub("", text))
    return f" {text}".rstrip()


def _read(text: str) -> datetime:
    if _SPREADSHEET_DAYS.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if _UNIX_SECONDS.fullmatch(text):
        return datetime.fromtimestamp(float(text), UTC)
    if _DECIMAL_HOURS.match(text):
        raise ValueError(text)
    if not _ODD_SEPARATOR.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return _from_words(text)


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
