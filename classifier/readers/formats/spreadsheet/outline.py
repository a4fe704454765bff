"""Where a pattern lies in a sheet that is no plain table: below a long preamble, or full of empty cells."""

from collections import Counter
from dataclasses import replace

from classifier.readers.cells.layout import Layout, find_layout, trimmed
from classifier.readers.cells.numbers import is_number
from classifier.readers.cells.sheet import MISSING
from classifier.readers.parsing.headings import heading
from classifier.readers.parsing.units import unit_named
from classifier.readers.patterns.cycles import SHORTEST_SIDE, numbers_windows

Rows = list[list[str]]
_GAPS = {*MISSING, "NaN", "NA", " "}


def find(head: Rows) -> Layout:
    layout = find_layout(head)
    is_found = is_list(layout) and _starts_data(head, layout.start)
    if not is_found and (top := _table_top(head, layout)):
        below = find_layout(head[top:])
        titles = [trimmed(row) for row in head[:top]]
        layout = replace(below, titles=titles + below.titles, start=top + below.start)
    if is_list(layout):
        return _with_labview_header(layout, head)
    if _names_pulses(layout):
        return layout
    if numbers_windows([each.text for each in layout.headings]):
        names = [each.text for each in layout.headings]
        layout = replace(layout, titles=[*layout.titles, names], headings=[])
    return _with_gaps(head) or layout


def is_list(layout: Layout) -> bool:
    return layout.width < 4 * SHORTEST_SIDE and _names_pulses(layout)


def _names_pulses(layout: Layout) -> bool:
    roles = {each.role for each in layout.headings}
    return "amplitude" in roles and bool(roles & {"phase", "phase_bin"})


def _table_top(head: Rows, layout: Layout) -> int | None:
    """Find a list's header or a grid's first row, where the settings above it passed for the table."""
    if layout.width >= SHORTEST_SIDE:
        return None
    for index, row in enumerate(head):
        if len(row) >= SHORTEST_SIDE and sum(map(is_number, row)) >= SHORTEST_SIDE:
            return index
        roles = {heading(cell).role for cell in row} if not any(map(is_number, row)) else set()
        if {"phase", "amplitude"} <= roles and _starts_data(head, index + 1):
            return index
    return None


def _starts_data(head: Rows, index: int) -> bool:
    """Tell whether figures start at this row, or below one of units. A setting starts with its name."""
    firsts = ("".join(row).strip()[:1] for row in head[index : index + 2])
    return any(first and (first.isdigit() or first in "+-−.") for first in firsts)


def _with_labview_header(layout: Layout, head: Rows) -> Layout:
    """Take the columns' units, and what X_Value is, from the rows above them."""
    stated = {row[0]: row for row in layout.titles if row}
    units = dict(enumerate(stated.get("Y_Unit_Label", ())))
    headings = [
        replace(each, unit=each.unit or unit_named(units.get(column, "")))
        for column, each in enumerate(layout.headings)
    ]
    has_x = any(row[0].strip() for row in head[layout.start : layout.start + 1] if row)
    is_timed = "Time" in stated.get("X_Dimension", ()) and not any(each.role == "time" for each in headings)
    if headings[0].text == "X_Value" and has_x and is_timed:
        headings[0] = replace(headings[0], role="time", unit="s")
    return replace(layout, headings=headings)


def _with_gaps(head: Rows) -> Layout | None:
    """Return the layout of a grid that leaves a cell empty where there was no pulse."""
    [(width, _)] = Counter(map(len, head)).most_common(1) or [(0, 0)]
    rows = [row for row in head if len(row) == width and any(row)]
    gapped = sum(not _GAPS.isdisjoint(row) and not _GAPS.isdisjoint(trimmed(row)[1:]) for row in rows)
    if width < SHORTEST_SIDE or gapped <= len(rows) / 4:
        return None
    start = next(
        (index for index in range(len(head) - 2) if all(map(_is_data, head[index : index + 3]))), None
    )
    if start is None:
        return None
    above = trimmed(head[start - 1]) if start else []
    if len(above) >= SHORTEST_SIDE:
        width, start = len(above), start - all(map(is_number, above[2:]))
    elif _GAPS.isdisjoint((first := trimmed(head[start]))[2:]) and len(first) >= width - 1:
        width = len(first)
    return Layout([trimmed(row) for row in head[:start]], [], start, width, head[start][0].strip())


def _is_data(row: list[str]) -> bool:
    """A row of data may start with the time of day, but not with a word."""
    cells = [cell.strip() for cell in row if cell not in _GAPS]
    return len(row) >= SHORTEST_SIDE and all(cell[:1].isdigit() or is_number(cell) for cell in cells)
