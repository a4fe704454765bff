"""What the rows above a table say about the record, such as "Duration: 10 s"."""

import re
from datetime import datetime
from itertools import groupby

from classifier.readers.cells.sheet import Sheet
from classifier.readers.errors import AmbiguousError, quoted
from classifier.readers.parsing import date_order, places, zones
from classifier.readers.parsing.headings import Heading, heading
from classifier.readers.parsing.units import AMPLITUDE_UNITS, SECONDS_PER, unit_named
from classifier.readers.patterns.draft import Draft

# 1,200 cycles or 1,200 s could be either of two numbers, so that form is not taken.
_NUMBER = r"(?![1-9]\d{0,2},\d{3}(?!\d))(\d+(?:[.,]\d+)?)"


def read(sheet: Sheet, draft: Draft) -> None:
    # A merged cell's text stands in each of its columns.
    rows = [[cell for cell, _ in groupby(row)] for row in sheet.layout.titles if row]
    if rows and not sheet.layout.headings:
        draft.note(
            f"The numbers start in row {sheet.layout.start + 1}. What stands above was taken as a title."
        )
    stated: dict[str | None, tuple[Heading, str]] = {}
    for row in rows:
        line = sheet.separator.join(row).lstrip("#%/ ")[:300]
        if match := re.fullmatch(r"([^:=,;\t]+)[:=,;\t][\s:=,;]*(.+)", line):
            key = heading(re.sub(r"(?i)[(\[]?\b(utc|gmt)\b.*", "", match[1]).strip())
            stated[key.role] = key, match[2].strip()
    for key, value in stated.values():
        _take_quantity(key, value, draft)
    texts = {role: value for role, (_, value) in stated.items()}
    if "date" in texts:
        clock = texts.get("time", "") if ":" not in texts["date"] else ""
        draft.measured_at = moment(f"{texts['date']} {clock if ':' in clock else ''}".strip(), sheet, draft)
    draft.sensor_hint = places.stated_in(rows)


def moment(text: str, sheet: Sheet, draft: Draft, column: str = "") -> datetime | None:
    """Read a time in the zone that the sheet states. If it is unclear, the user is asked for it instead."""
    try:
        found = date_order.moment(text, draft.options)
    except AmbiguousError as error:
        draft.note(str(error), error.option)
        return None
    zone = zones.stated_in([*sheet.layout.titles, [column.replace("_", " ")]])
    if (found and found.tzinfo) or zone == zones.Zone():
        return found
    if clock := zones.clock_of(zone):
        return found and found.replace(tzinfo=clock)
    draft.note(f"The zone in {quoted(zone.unclear)} gives no sure offset, so the file's time was not used.")
    return None


def _take_quantity(key: Heading, value: str, draft: Draft) -> None:
    if key.role == "unit" and unit_named(value) in AMPLITUDE_UNITS:
        draft.unit = unit_named(value)
    if key.role == "range":
        _take_range(key, value, draft)
    if not (match := re.fullmatch(rf"{_NUMBER}[\s,;]*([^\d\s]*)", value)):
        return
    number, unit = float(match[1].replace(",", ".")), unit_named(match[2]) if match[2] else key.unit
    if key.role == "duration" and unit in SECONDS_PER:
        draft.duration_s = number * SECONDS_PER[unit]
    elif (key.role == "cycles" and number.is_integer()) or (key.role == "duration" and unit == "cycles"):
        draft.cycles = number
    elif key.role == "line_hz" and (unit == "Hz" or not match[2]) and 16 <= number <= 400:
        draft.line_hz = number


def _take_range(key: Heading, value: str, draft: Draft) -> None:
    signed = rf"([-+]?){_NUMBER}"
    match = re.fullmatch(rf"{signed}\s*(?:to|\.\.\.?|…|–|;|\t)\s*{signed}\s*(\S*)", value.replace("−", "-"))
    if match:
        low, high = (float((match[i] + match[i + 1]).replace(",", ".")) for i in (1, 3))
        unit = unit_named(match[5]) or key.unit
        if unit in AMPLITUDE_UNITS:
            draft.amplitude_range, draft.unit = (low, high), unit
