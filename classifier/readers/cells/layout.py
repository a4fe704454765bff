"""Where a table's header and data lie, from its first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, zip_longest

from classifier.readers import limits
from classifier.readers.cells import numbers
from classifier.readers.parsing.columns import meaning
from classifier.readers.parsing.headings import Heading, heading
from classifier.readers.parsing.units import unit_named
from classifier.readers.parsing.vocabulary import NAMES
from classifier.readers.parsing.zones import OFFSET

HEAD_ROWS = 200  # The header must lie within these.
_DATE = re.compile(r"\d{1,4}([-/.])\w{1,4}\1\d\d")


@dataclass(frozen=True)
class Layout:
    titles: list[list[str]]  # The rows above the table.
    headings: list[Heading]  # Empty if no row names known columns.
    start: int  # The first row of data, counted from 0.
    width: int
    corner: str = ""  # The first cell of the header or, without one, of the data. A matrix's label.
    has_numbers: bool = True  # False for prose, or a sheet of notes.


def find_layout(head: list[list[str]]) -> Layout:
    """The header is the row with the most known names. Without one, the table starts where numbers do."""
    width = _usual_width(head)
    start = next((index for index, row in enumerate(head) if _is_numeric(row, width)), len(head))
    rows = [trimmed(row) for row in head[: start + 2]]
    header = _header_row(rows[: start + 1], width)
    if header is None:
        has_numbers = start < len(head)
        return Layout(rows[:start], [], start, width, rows[start][0] if has_numbers else "", has_numbers)
    names, start = rows[header], header + 1
    if start < len(rows) and is_units(rows[start]):
        names, start = with_units(names, rows[start]), start + 1
    return Layout(rows[:header], [heading(name) for name in names], start, len(names), names[0])


def trimmed(row: list[str]) -> list[str]:
    return [cell.strip() for cell in row[: _width(row)]]


def _usual_width(head: list[list[str]]) -> int:
    widths = Counter(map(_width, head))
    limits.check(max(widths, default=0), limits.TABLE_COLUMNS, "columns", "Put one pulse on each row.")
    return max((width for width in widths if width > 1), key=lambda width: (widths[width], width), default=1)


def _width(row: list[str]) -> int:
    """Without the empty cells at its end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _is_numeric(row: list[str], width: int) -> bool:
    return sum(numbers.is_number(cell.strip()) for cell in row) >= max(2, width / 2)


def _header_row(rows: list[list[str]], width: int) -> int | None:
    known = [_known_names(row) if len(row) >= width / 2 else 0 for row in rows]
    sure = [index for index, row in enumerate(rows) if known[index] > 1 and _heads_data(row)]
    for index in range(sure[0] if sure else 0):
        known[index] *= not is_pairs(rows[index])
    if max(known, default=0) < 2:
        return None
    best = known.index(max(known))
    # Units are known names too, so a row of them may beat the true header above it.
    if best and is_units(rows[best]) and len(rows[best - 1]) >= len(rows[best]) and known[best - 1]:
        return best - 1
    return best


def _heads_data(row: list[str]) -> bool:
    has_date = any(_sure_role(cell) in ("date", "time") for cell in row)
    return (has_date and not is_pairs(row)) or {"phase", "amplitude"} <= {heading(cell).role for cell in row}


def is_pairs(row: list[str]) -> bool:
    """Tell a title such as "Plant, North, Generator, G1" from a header."""
    filled = [cell for cell, _ in groupby(row) if cell]
    keys = [role for cell in filled[::2] if (role := _sure_role(cell)) in (*NAMES, "time_zone")]
    has_keys = 4 * len(keys) >= len(filled) > 1 and len(set(keys)) == len(keys)
    said = [cell for cell in filled[1::2] if len(cell) > 2 and not OFFSET.fullmatch(cell.lower())]
    return has_keys and len(filled) % 2 == 0 and not any(map(_sure_role, said))


def _sure_role(cell: str) -> str | None:
    return None if meaning(cell).is_guess else meaning(cell).role


def with_units(names: list[str], units: list[str]) -> list[str]:
    pairs = zip_longest(names, units, fillvalue="")
    return [name if unit in ("", "-") else f"{name} ({unit})" for name, unit in pairs]


def _known_names(row: list[str]) -> int:
    if any(numbers.is_number(cell) or _DATE.match(cell) for cell in row):
        return 0
    distinct = (cell for cell, _ in groupby(row))  # A merged cell counts once.
    return sum(bool(heading(cell).role or meaning(cell).role) for cell in distinct)


def is_units(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip("-#()[]")]
    if any(map(numbers.is_number, row)):
        return False
    units = [cell for cell in filled if unit_named(cell)]
    if all(len(cell) == 1 for cell in units) and any(cell[-1].isdigit() for cell in filled):
        return False  # Such as: K, G1, C.
    return 2 * len(units) > len(filled) or (any(row) and not filled)
