"""What a file's name says: the record that it is a part of, and when it was measured."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from classifier.readers.options import ReadOptions
from classifier.readers.parsing import date_order, dates, zones

OMICRON_SUFFIXES = {"PD", "PH"}
_PART = re.compile(r"(.*)(?:-(A|P|Ti|SG)\.txt|\.(PD|PH))", re.IGNORECASE | re.DOTALL)
_CLOCK = (
    r"(?P<hour>[01]\d|2[0-3]|\d(?=h))(?P<colon>[-_.:h]?)(?P<minute>[0-5]\d)"
    r"(?:(?:(?P=colon)|m)(?P<second>[0-5]\d))?(?!\d)"
)
_WHOLE_HOUR = r"(?P<hour>[01]?\d|2[0-3])(?P<colon> ?(?:h|[Uu]hr))(?![^\W_])"
# Figures before one of these are a quantity, and no time.
_UNIT = re.compile(
    r" ?(?:[mkuµμ]v|[pn]c|[km]w|[km]var?|[km]?hz|rpm|tr[-_ ]?min|u[-_ ]?min|db\w{0,2}|[mun]s|sec|min"
    r"|[km]pa|psi|bar|pps|pulses|cycles|deg[cf]?|°[cf]?|%)(?![a-z])|[vs](?![^\W_])",
    re.IGNORECASE,
)
_BARE_OFFSET = re.compile(r"(?:\.\d+)?(?:Z(?![a-z])|(\+(?:0\d|1[0-4])|-(?:0\d|1[01]))[:_]?(00|30|45)(?!\d))")
_ABBREVIATED = re.compile(rf"[-_ (]*{zones.ABBREVIATION}")
_HALF_DAY_CLOCK = (
    r"(?P<hour>1[0-2]|0?\d)(?:[-_.:h]?(?P<minute>[0-5]\d)(?:[-_.:]?(?P<second>[0-5]\d)(?:\.\d+)?)?)?"
    r"[-_\s]?(?P<half>[ap])\.?\s?m(?![^\W_])"
)
_BEFORE_CLOCK = r"[-_T,\s]*(?:(?:at|à|às|um|a las|alle)[-_\s])?"
_WORD_START = r"(?<![^\W_])"
# A time may follow a date with nothing between.
_DATE_END = r"(?=(?:\d{4}|\d{6})?(?!\d))"
_YEAR_FIRST = re.compile(rf"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d){_DATE_END}")
_YEAR_LAST = re.compile(rf"(?:(?<!\d)\d\d|{_WORD_START}\d)[-.]\d\d?[-.](?:19|20)\d\d{_DATE_END}")
# The number after one of these is no day: "Unit 3 March 2021".
_NUMBERED = re.compile(
    rf"{_WORD_START}(unit[eéà]?|unidade?|gen|generator|gro?up[eo]?|ch|channel|[gu]|no?)[-_ .#]*$",
    re.IGNORECASE,
)
_ALSO_WORDS = ("gen", "set", "out", "mag")  # Months only after their day: "Gen 2 2021" is a generator.


class Part(NamedTuple):
    """One of the files of a record that comes in several."""

    record_name: str
    suffix: str  # In capitals, without punctuation: "A" for -A.txt.

    @property
    def is_omicron(self) -> bool:
        return self.suffix in OMICRON_SUFFIXES


def part_of(name: str) -> Part | None:
    match = _PART.fullmatch(name)
    return Part(match[1], (match[2] or match[3]).upper()) if match else None


def pair(names: Sequence[str]) -> list[list[int]]:
    """Group the indices of the names into records, in the order given."""
    records: dict[object, list[int]] = {}
    for index, part in enumerate(map(part_of, names)):
        key = (part.record_name.casefold(), part.is_omicron) if part else index
        records.setdefault(key, []).append(index)
    return list(records.values())


def record_name(file_names: Sequence[str]) -> str:
    part = part_of(file_names[0])
    return part.record_name if part and len(file_names) > 1 else file_names[0]


def measured_at(name: str, options: ReadOptions) -> datetime | None:
    """Return the date in one name, with the time that follows it."""
    return _first_moment([(name, [])], options)


def measured_in(path: str, options: ReadOptions) -> datetime | None:
    """Return the time in a file's name or, failing that, in the nearest folder that names a day."""
    return _first_moment(_nearest_first(path), options)


def _nearest_first(path: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the file's name and then each folder's, with the names below it."""
    *folders, name = re.split(r"[/\\]", path)
    yield name, []
    below = [re.sub(r"\.[A-Za-z]\w*$", "", name)]
    while folders:
        if not folders[-1].lower().endswith(".zip"):  # A ZIP is named for the day on which it was packed.
            yield _day(folders), list(below)
        below.append(folders.pop())


def _day(folders: list[str]) -> str:
    """Return the last folder's name, joined to those above it if they spell a date: 2025/01/10."""
    spelt = re.search(r"(?:^|/)(\d{4}[-/](?:\d\d|[^\W\d_]+)[-/]\d\d?)$", "/".join(folders[-3:]))
    return spelt[1].replace("/", "-") if spelt else folders[-1]


def _first_moment(names: Iterable[tuple[str, list[str]]], options: ReadOptions) -> datetime | None:
    """Join the first date to its own time, or else to a time in one of the names below it."""
    for written, below in names:
        name = unicodedata.normalize("NFC", written)
        if not (found := _date(name)):
            continue
        date, rest = found[0], name[found[1] :]
        forms = _HALF_DAY_CLOCK, _CLOCK, _WHOLE_HOUR
        own = (re.match(_BEFORE_CLOCK + form, rest, re.IGNORECASE) for form in forms)
        clock = next(filter(_is_time, (*own, *(_bare_clock(each, date) for each in below))), None)
        if clock and _ABBREVIATED.match(clock.string, clock.end()):
            return None
        text = f"{date} {_clock_text(clock)}{_offset(clock, name)}" if clock else date
        if moment := date_order.moment(text, options):
            return moment
    return None


def _is_time(clock: re.Match[str] | None) -> bool:
    if not clock:
        return False
    parts = clock.groupdict("")
    is_marked = parts.get("half") or parts.get("second") or parts.get("colon") in (":", "h")
    return bool(is_marked or not _UNIT.match(clock.string, clock.end()))


def _offset(clock: re.Match[str], name: str) -> str:
    """Return the offset that follows a time, or that its name or its date's states, as in +01:00."""
    if bare := _BARE_OFFSET.match(clock.string, clock.end()):
        is_span = bare[0][0] == "-" and 0 <= -int(bare[1]) - int(clock["hour"]) <= 1  # As in 0900-1000.
        if not is_span:
            return f"{bare[1]}:{bare[2]}" if bare[1] else "Z"
    # The dash in UTC-2019-03-23 or UTC-001 is no sign.
    said = re.sub(r"(?<=utc|gmt)-(?!(\d\d?|[01]\d[03]0)(?!-?\d))", " ", f"{clock.string} {name}".lower())
    stated = zones.OFFSET.search(said)
    return (zones.offset_of(stated)[3:] or "Z") if stated else ""


def _date(name: str) -> tuple[str, int] | None:
    """Return the date as `dates.parse` takes it, and where it ends in the name."""
    if match := _YEAR_FIRST.search(name):
        return "-".join(match.group(1, 3, 4)), match.end()
    for match in _YEAR_LAST.finditer(name):
        if match[0][1].isdigit() or not _NUMBERED.search(name, 0, match.start()):
            return match[0], match.end()
    for match in (match for form in dates.NAMED_MONTH for match in form.finditer(name)):
        if match.start("day") == match.start():
            mistaken = _NUMBERED.search(name, 0, match.start()) is not None
        else:
            mistaken = match["month"].lower() in _ALSO_WORDS
        if (month := dates.month_number(match["month"])) and len(match["year"]) == 4 and not mistaken:
            return f"{match['year']}-{month}-{match['day']}", match.end()
    return None


def _bare_clock(name: str, date: str) -> re.Match[str] | None:
    """Find a time without a date. Plain figures are one only at the end, and if no year or running number."""
    if match := re.search(_WORD_START + _HALF_DAY_CLOCK, name, re.IGNORECASE):
        return match
    for match in re.finditer(_WORD_START + _CLOCK, name):
        is_last = re.fullmatch(r"(?i)(Z|\+\d{4}|[-_ ]?(utc|gmt).*)?", name[match.end() :])
        plain = (
            (is_last or _ABBREVIATED.fullmatch(name, match.end()))
            and match["hour"] != "00"
            and match[0] not in date
        )
        if (match["colon"] or plain) and not _NUMBERED.search(name, 0, match.start()):
            return match
    return re.fullmatch(_WHOLE_HOUR, name)


def _clock_text(clock: re.Match[str]) -> str:
    parts, hour = clock.groupdict(""), int(clock["hour"])
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half in "pP")
    return f"{hour:02}:{parts.get('minute', ''):0>2}:{parts.get('second', ''):0>2}"


def channel(name: str) -> str | None:
    match = re.search(rf"{_WORD_START}ch(?:annel)?[-_ ]?\d{{1,2}}(?![^\W_])", name, re.IGNORECASE)
    return match and match[0]
