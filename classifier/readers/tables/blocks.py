"""Read what is written once for a block of rows: a caption above it, or dates and names in its first row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import polars as pl

from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import Sheet
from classifier.readers.kinds import CLOCK, VALUES_OF, Kind
from classifier.readers.parsing import dates, places
from classifier.readers.parsing.columns import meaning
from classifier.readers.parsing.vocabulary import NAMES
from classifier.readers.recording import SensorHint
from classifier.readers.tables import values
from classifier.readers.tables.table import Table

LONGEST_CAPTION = 200
MOST_NOTES = 50
# What tells one row of a block from the next.
_KEYS = (*CLOCK, *NAMES, "operating_point", "range", "full_scale")
# A new cell of one of these ends the block of the role before it.
_WITHIN = {"time": ("date",), "generator": ("plant",), "phase": ("plant", "generator", "place")}
_LISTINGS = Kind.MANIFEST, Kind.LABELS
_SUMMARY = (
    r"(?i)^((sub|sous|grand)\W?)?(total|totals|totaux|sum|summe|gesamt|average|avg|mean|median|moyenne|m[eé]dia"
    r"|promedio|mittel|mittelwert|durchschnitt|max|min|m[aá]xim(um|o)|m[ií]nim(um|o))\W*$"
)
_WHOLE_DATE = r"^\s*(\d+[-/. ]\w+[-/. ]+\d|\d{5})"
_OTHER_HEADER = "It stands under a header with other columns. Give that table a sheet of its own."
_REPEAT = "It has no date of its own, and nothing tells it from the row above. Write its date."
Fault = tuple[pl.Series, str, pl.Series | str]  # Which rows have it, its code, and its sentence.


@dataclass(frozen=True)
class Keys:
    is_data: pl.Series
    caption: pl.Series
    cells: dict[int, pl.Series]  # By column, the dates and names of each row.
    faults: list[Fault]


class Blocks:
    """Reads a table's parts in their order, since a block may go on in the next."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.roles = {at: str(each.role) for at, each in enumerate(table.columns) if each.role in _KEYS}
        self.last: dict[int, str | None] = {}  # The last row of the part before.
        self.caption: str | None = None
        self.generator_caption = ""
        self.caption_row = -1
        self.has_other_header = False
        self.notes: list[str] = []  # The lines of text since the last row of data.

    def read(self, part: Sheet) -> Keys:
        is_data, caption, under_other_header = self._captions(part)
        cells = {at: values.texts(part, at) for at in self.roles}
        faults: list[Fault] = [(under_other_header, "bad_row", _OTHER_HEADER)]
        for each in cells.values() if self.table.kind not in _LISTINGS else ():
            distinct = each.unique()
            if len(words := distinct.filter(distinct.str.contains(_SUMMARY))):
                faults.append((each.is_in(words.implode()), "summary", "It sums up other rows."))
        if self._in_blocks:
            cells = self._filled(part, cells, faults)
        return Keys(is_data, caption, cells, faults)

    @cached_property
    def _in_blocks(self) -> set[int]:
        """Return the columns that are blank in many rows, and never repeat the row above."""
        if self.table.kind in _LISTINGS:
            return set()
        roles = {"date", "time", "plant", "generator", "place"}
        roles |= {"phase"} if self.table.kind is Kind.PAST_MEASUREMENTS else set()
        rows = [row for row in self.table.sheet.head if len({cell.strip() for cell in row} - {""}) > 1]
        rows = rows if self.table.kind in VALUES_OF else [row for row in self.table.sheet.head if any(row)]
        return {
            at
            for at, role in self.roles.items()
            if role in roles and _is_written_once([row[at].strip() if at < len(row) else "" for row in rows])
        }

    def _filled(self, part: Sheet, cells: dict[int, pl.Series], faults: list[Fault]) -> dict[int, pl.Series]:
        """Fill each blank from above. A cell such as n/a is no blank, and ends its block."""
        filled = dict(cells)
        changed: dict[int, pl.Series] = {}
        for at in sorted(self.roles, key=lambda at: _KEYS.index(self.roles[at])):
            last = pl.Series([self.last.get(at)], dtype=pl.String)
            if at in self._in_blocks:
                starts = part.cells(at).str.strip_chars().fill_null("") != ""
                for other in self._of(_WITHIN.get(self.roles[at], ())):
                    starts |= changed[other]
                own = cells[at].fill_null("").set(~starts, None)
                filled[at] = pl.concat([last, own]).fill_null(strategy="forward")[1:].replace("", None)
            changed[at] = filled[at].ne_missing(pl.concat([last, filled[at][:-1]]))
            self.last[at] = filled[at][-1]
        for at in self._of(["date"])[:1]:
            # A row of totals without a label looks like this.
            is_repeat = cells[at].is_null() & filled[at].is_not_null()
            for other in self.roles:
                is_repeat &= ~changed[other] | cells[other].is_null()
            faults.append((is_repeat, "bad_date", _REPEAT))
        return filled

    def _of(self, roles: Sequence[str]) -> list[int]:
        return [at for at, role in self.roles.items() if role in roles]

    def _captions(self, part: Sheet) -> tuple[pl.Series, pl.Series, pl.Series]:
        """Return which rows are data, the caption above each, and which stand under another header."""
        states = {0: (self.caption, self.has_other_header)}
        notes: dict[int, str] = {}
        for number, *cells in self._odd_rows(part).select("row", pl.exclude("row")).iter_rows():
            row = [(cell or "").strip() for cell in cells]
            if (text := _caption_in(row)) or self._is_prose(row):
                notes[number] = " ".join(dict.fromkeys(filter(None, row)))[:LONGEST_CAPTION]
            if text:
                self._note_caption(text, number)
            elif (is_same := self._is_same_header(row)) is not None:
                self.has_other_header = not is_same
            else:
                continue
            states[number] = self.caption, self.has_other_header
        rows, starts = part.body["row"], pl.Series(list(states), dtype=pl.UInt32)
        self._keep_notes(notes, rows)
        index = starts.search_sorted(rows, side="right") - 1
        captions, others = zip(*states.values(), strict=True)
        return (
            ~rows.is_in(starts.implode()),
            pl.Series(captions, dtype=pl.String).gather(index),
            pl.Series(others).gather(index),
        )

    def _is_prose(self, row: list[str]) -> bool:
        """Tell a line of several cells, such as "Tested by, Ann", from a row that lacks its values."""
        has_figures = any(numbers.is_number(cell) or dates.is_date(cell) for cell in row if cell)
        return bool(row[self._of(["date"])[0]]) and not has_figures and self._is_same_header(row) is None

    def _keep_notes(self, notes: dict[int, str], rows: pl.Series) -> None:
        data = rows.filter(~rows.is_in(list(notes)))
        if len(data):
            self.notes = []
        self.notes += [text for row, text in notes.items() if data.is_empty() or row > data[-1]]
        del self.notes[MOST_NOTES:]

    def _odd_rows(self, part: Sheet) -> pl.DataFrame:
        """Return the few rows that may be no data, so that only those are looked at one by one."""
        if self.table.kind not in VALUES_OF or not (dated := self._of(["date"])):
            return part.body.clear()
        wanted = VALUES_OF[self.table.kind]
        columns = [at for at, each in enumerate(self.table.columns) if each.role in wanted]
        date = pl.nth(dated[0]).fill_null("")
        has_value = pl.any_horizontal(pl.nth(columns).str.contains(r"^\W*\d").fill_null(False))
        odd = part.body.filter(~date.str.contains(_WHOLE_DATE))
        return odd.filter(~(has_value & date.str.contains(r"^\s*$|\d\D+\d")))

    def _note_caption(self, text: str, row: int) -> None:
        """Keep the generator of an earlier caption, where this one is only a phase or a note."""
        if row == self.caption_row + 1 and not self.has_other_header:
            is_new = places.sensor_hint(text).generator and places.sensor_hint(self.caption or "").generator
            text = text if is_new else f"{self.caption} {text}"
        if places.sensor_hint(text).generator:
            self.generator_caption = places.up_to_generator(text)
        else:
            text = f"{self.generator_caption} {text}".strip()
        self.caption, self.caption_row = text[:LONGEST_CAPTION], row

    def _is_same_header(self, row: list[str]) -> bool | None:
        """Return None unless the row is a header."""
        pairs = [(cell, each.heading) for cell, each in zip(row, self.table.columns, strict=False) if cell]
        if len(pairs) > 1 and all(cell in heading and not numbers.is_number(cell) for cell, heading in pairs):
            return True
        known = sum(bool(meaning(cell).role) and not meaning(cell).is_guess for cell in row)
        if known < 2 or any(map(numbers.is_number, row)):
            return None
        return all(meaning(cell) == meaning(heading) for cell, heading in pairs)


def _is_written_once(cells: list[str]) -> bool:
    return cells.count("") >= len(cells) / 3 and not any(a and a == b for a, b in pairwise(cells))


def _caption_in(row: list[str]) -> str:
    """Return the text of a row that has one text, or that states names in pairs such as "Unit:, 2"."""
    said = list(dict.fromkeys(filter(None, row)))
    if len(said) == 1:
        is_caption = not numbers.is_number(said[0]) and not dates.is_date(said[0])
    else:
        meanings = (meaning(cell) for cell in said[1::2] if len(cell) > 1)
        is_header = any(each.role and not each.is_guess for each in meanings)
        is_caption = not is_header and places.stated_in([said]) != SensorHint()
    return " ".join(re.sub("[:=]", " ", " ".join(said)).split()) if is_caption else ""
