"""Find a table's header where it has several rows, or no name that we know."""

import re
from collections import Counter
from itertools import zip_longest

from classifier.readers.cells.layout import Layout, find_layout, is_pairs, is_units, trimmed, with_units
from classifier.readers.cells.numbers import is_number
from classifier.readers.conditions import DEFINITIONS
from classifier.readers.kinds import Kind, table_kind
from classifier.readers.parsing import dates
from classifier.readers.parsing.columns import meaning
from classifier.readers.parsing.headings import heading
from classifier.readers.parsing.vocabulary import FIGURES, NOT_THE_STATOR, SIDE_BY_SIDE

MOST_ROWS = 4  # In one header.
DATE_WITHIN = 20  # Columns from the left.
Row = list[str]


def find(head: list[Row]) -> Layout:
    layout = find_layout(head)
    if {"phase", "amplitude"} <= {each.role for each in layout.headings}:
        return layout
    rows = [trimmed(row) for row in head[: layout.start + MOST_ROWS + 1]]
    top = _earlier_header(layout)
    top = _above_dates(rows, layout) if top is None else top
    if top is None and not layout.headings:
        return layout
    top = len(layout.titles) if top is None else top
    names, start = rows[top], top + 1
    while start < len(rows) and (longer := _with_row_below(names, rows[start])):
        names, start = longer, start + 1
    while top and _spans(rows[top - 1]) and (longer := _stacked(rows[top - 1], names)):
        names, top = longer, top - 1
    return Layout(rows[:top], [heading(name) for name in names], start, len(names), names[0])


def _earlier_header(layout: Layout) -> int | None:
    """Find a header that a later row outdid in known names, which would leave its rows unread."""
    for index, row in enumerate(layout.titles if layout.headings else []):
        roles = [meaning(cell).role for cell in row if _stands_alone(cell) or meaning(cell).role in FIGURES]
        is_header = 2 * len(roles) > len(row) >= max(layout.width / 2, 2) and _is_words(row)
        if is_header and not is_pairs(row) and table_kind(set(roles)) is not Kind.TABLE:
            return index
    return None


def _above_dates(rows: list[Row], layout: Layout) -> int | None:
    """Return the last row of words above the dates, unless a row of known names already heads them."""
    names = [each.text for each in layout.headings]
    if any(meaning(name).role in ("date", "time") and not name.endswith(":") for name in names):
        return None
    for first in range(layout.start if names else 1, len(rows)):
        if (column := _date_column(rows[first], rows[first - 1])) is None:
            continue
        for index in reversed(range(max(first - MOST_ROWS, len(layout.titles) if names else 0), first)):
            row = rows[index]
            is_wide = len(row) > column and 2 * len(row) >= max(layout.width, len(rows[first]) + 1)
            if is_wide and _is_words(row) and not is_units(row) and (row[column] or not names):
                return index
        return None
    return None


def _date_column(row: Row, above: Row) -> int | None:
    """Return where a row of data has its date. A title such as "Printed, 2024-03-25" has no number."""
    for at, (cell, name) in enumerate(zip_longest(row[:DATE_WITHIN], above[:DATE_WITHIN], fillvalue="")):
        # Only its heading tells a spreadsheet's serial number from any other.
        if _is_date(cell) or (meaning(name).role == "date" and dates.is_date(cell)):
            return at if any(map(is_number, row)) else None
    return None


def _is_date(cell: str) -> bool:
    return bool(re.search(r"\d\D+\d", cell)) and not is_number(cell) and dates.is_date(cell)


def _is_words(row: Row) -> bool:
    return len({*row} - {""}) > 1 and not any(is_number(cell) or _is_date(cell) for cell in row)


def _with_row_below(names: Row, row: Row) -> Row | None:
    """Return the names with what the next row adds to them, unless it is data."""
    if is_units(row):
        return with_units(names, row)
    pairs = list(zip_longest(names, row, fillvalue=""))
    # Under a name that needs no more, such as Date, a header has nothing or the same merged cell.
    plain = [(name, cell) for name, cell in pairs if _is_complete(name)]
    if not plain or any(cell not in ("", name) and not _is_date_format(cell) for name, cell in plain):
        return None
    has_values = any(_is_date(cell) or (is_number(cell) and len(cell) > 1) for cell in row)
    return None if has_values or len({*row} - {""}) < 2 else _stacked(names, row)


def _is_date_format(cell: str) -> bool:
    return bool(re.fullmatch(r"[(\[]?([adhjmsty]{2,4}\W*)+", cell[:30], re.IGNORECASE))


def _spans(row: Row) -> bool:
    """Tell a row of names that span columns from a title, and from pairs such as "Plant:, North"."""
    labels = {*row} - {""}
    is_title = (len(labels) == 1 and bool(row[0])) or is_pairs(row)
    return bool(labels) and not is_title and not any(":" in cell or _is_date(cell) for cell in labels)


def _stacked(upper: Row, lower: Row) -> Row | None:
    """Join two rows, if that tells more than either does. A name spans the blanks after it."""
    counts, names, spanning = Counter(lower), [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        if above:
            spanning = above if below and below != above else ""
        is_repeated = counts[below] > 1
        if below and not above and (is_repeated or not _stands_alone(below)):
            above = spanning
        if below and not above and is_repeated and not _is_complete(below):
            return None  # The names are not at the left of their columns, so their spans are unknown.
        names.append(_joined(above, below))
    distinct = [len({*row} - {""}) for row in (names, upper, lower)]
    pairs = zip(upper, lower, strict=False)
    is_of_another = any(NOT_THE_STATOR.match(a) and meaning(b).role in DEFINITIONS for a, b in pairs)
    return names if distinct[0] > max(distinct[1:]) or is_of_another else None


def _joined(above: str, below: str) -> str:
    if _is_complete(above) and (not below or _is_date_format(below)):
        return above
    return below if above == below or _is_complete(below) else f"{above} {below}".strip()


def _stands_alone(name: str) -> bool:
    said = meaning(name)
    return len(name) > 1 and bool(said.role) and not said.is_guess and said.role not in FIGURES


def _is_complete(name: str) -> bool:
    """Tell a name that is never for one sensor among several, such as Date or Plant."""
    return _stands_alone(name) and meaning(name).role not in SIDE_BY_SIDE
