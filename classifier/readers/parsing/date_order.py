"""Tell whether dates in figures have the day, the month or the year first."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from classifier.readers.errors import AmbiguousError, quoted
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import dates

FIGURES = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(\D|$)"
DAY, MONTH, YEAR = ORDERS = ("day-first", "month-first", "year-first")


@dataclass(frozen=True)
class Order:
    possible: tuple[str, ...] = ()  # Empty where the dates contradict each other.
    unclear: str = ""  # A date that a person must settle. Until then, the first possible order is used.

    def rewritten(self, text: str) -> str | None:
        """Return a text with its date as 2026-03-25, or None if that has several readings."""
        if not (match := re.match(FIGURES, text)) or not (readings := _readings(text)):
            return text
        days = _days(readings, self.possible[:1] if self.unclear else self.possible)
        return days.pop() + text[match.end(3) :] if len(days) == 1 else None


def order_of(texts: Iterable[str], options: ReadOptions) -> Order:
    """Let one date such as 25/03/2026 settle the others. The option counts only where none does."""
    found = {match[0].removesuffix(match[4]): None for text in texts if (match := re.match(FIGURES, text))}
    readings = {text: each for text in found if (each := _readings(text))}
    possible, of_whole_years = set(ORDERS), {DAY, MONTH}
    for text, each in readings.items():
        if text[-4:].isdigit():  # It does not show where a year of two figures stands.
            of_whole_years &= each.keys()
        else:
            possible &= each.keys()
    possible &= {*of_whole_years, YEAR} if of_whole_years else set()
    orders = tuple(order for order in ORDERS if order in possible)
    if options.date_order:
        return Order((options.date_order,) if _settles(options.date_order, orders, readings) else orders)
    unclear = (text for text, each in readings.items() if len(_days(each, orders)) > 1)
    return Order(orders, next(unclear, "") if len(orders) > 1 else "")


def moment(text: str, options: ReadOptions) -> datetime | None:
    """Read a date that stands alone, and raise if it has several readings."""
    order = order_of([text], options)
    if order.unclear or (plain := order.rewritten(text)) is None:
        first = "day or the year" if YEAR in _readings(text) else "day or the month"
        message = f"The date {quoted(text.split()[0])} could have the {first} first. Set the date order."
        raise AmbiguousError(message, "date_order")
    return dates.parse(plain, True)


def _settles(order: str, possible: tuple[str, ...], readings: dict[str, dict[str, str]]) -> bool:
    return order in possible and any(order in each for each in readings.values())


def _days(readings: dict[str, str], orders: tuple[str, ...]) -> set[str]:
    return {readings[order] for order in orders if order in readings} or set(readings.values())


def _readings(text: str) -> dict[str, str]:
    """Return the date in each order that fits. 31 April fits, so that a slip does not settle a column."""
    first, second, third = re.findall(r"\d+", text)[:3]
    parts = {DAY: (third, second, first), MONTH: (third, first, second)}
    if len(first) == len(second) == len(third) == 2 and not "31" < first < "70":
        parts[YEAR] = first, second, third
    return {
        order: f"{dates.whole_year(year)}-{month:0>2}-{day:0>2}"
        for order, (year, month, day) in parts.items()
        if 1 <= int(month) <= 12 and 1 <= int(day) <= 31
    }
