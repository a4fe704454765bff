"""A sheet with what each of its columns holds, and which of them belong together."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from classifier.readers.cells import numbers
from classifier.readers.cells.sheet import Sheet
from classifier.readers.kinds import CLOCK, ROLES_OF, VALUES_OF, Kind, table_kind
from classifier.readers.parsing import dates, places
from classifier.readers.parsing.vocabulary import NAMES, SIDE_BY_SIDE

TEMPERATURE = "winding_temperature_c"
SEVERAL = {"comment", "place", "range", "operating_point", TEMPERATURE}  # A table may have several of each.


@dataclass(frozen=True)
class Column:
    heading: str
    samples: tuple[str, ...]  # The distinct texts among its first cells.
    role: str | None = None  # A key of `ROLES`. Without one, it is left out.
    unit: str | None = None
    group: str = ""  # Which of the sensors or generators that stand side by side it is for.
    doubt: str = ""  # Why a person must confirm its role.
    is_unexplained: bool = False  # Its heading told nothing.

    @property
    def is_numeric(self) -> bool:
        return 2 * sum(map(numbers.is_number, self.samples)) > len(self.samples)

    @property
    def holds_dates(self) -> bool:
        first = self.samples[:9]
        return not self.is_numeric and 2 * sum(map(dates.is_date, first)) > len(first)

    @property
    def generator(self) -> int | None:
        """The number of the generator that its group names."""
        return _place(self.group)[0]


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    columns: tuple[Column, ...]

    @cached_property
    def kind(self) -> Kind:
        return table_kind({column.role for column in self.columns})

    @cached_property
    def groups(self) -> dict[str, dict[str, list[int]]]:
        """For each sensor or generator that stands side by side with others, the columns of each role."""
        used = {at: each for at, each in enumerate(self.columns) if each.role in ROLES_OF[self.kind]}
        own = self._own_groups({at: each for at, each in used.items() if each.role in SIDE_BY_SIDE})
        valued = {at: own[at] for at in own if used[at].role in VALUES_OF.get(self.kind, ())}
        if self.kind is Kind.CONDITIONS:  # A column that names no generator serves them all.
            valued = {at: group for at, group in valued.items() if group}
        found: dict[str, dict[str, list[int]]] = {group: {} for group in valued.values()} or {"": {}}
        for at, column in used.items():
            if at in valued:
                served = [valued[at]]
            elif column.role in CLOCK:
                served = self._dated_by(at, valued) or list(found)
            elif column.role in NAMES:
                served = self._named_by(at, valued) or list(found)
            else:
                served = _served(own.get(at, ""), list(found))
            for group in served:
                found[group].setdefault(str(column.role), []).append(at)
        return found

    def _dated_by(self, at: int, valued: dict[int, str]) -> list[str]:
        """Return the groups between this column and the next of its role, if it has one of several."""
        alike = self._of(self.columns[at].role)
        start = 0 if at == alike[0] else at
        end = min((index for index in alike if index > at), default=len(self.columns))
        return list(dict.fromkeys(group for index, group in valued.items() if start <= index < end))

    def _named_by(self, at: int, valued: dict[int, str]) -> list[str]:
        """Return the groups of a name's own table, if tables stand side by side."""
        role, days = self.columns[at].role, self._of("date")
        alike = self._of(role)
        if not valued:
            return []
        # The names stand either before or after their values.
        edges = [*alike, len(self.columns)] if alike[0] < min(valued) else [-1, *alike]
        spans = [{valued[index] for index in valued if start < index < end} for start, end in pairwise(edges)]
        if not all(spans) or sum(map(len, spans)) != len(set(valued.values())):
            spans = [set(valued.values())] * len(alike)
        own = spans[alike.index(at)]
        if role in ("phase", "sensor", "role") and len(days) > 1 and alike[0] > days[0]:
            # A table without this column does not borrow it from the one beside it.
            day = max(each for each in days if each < at)
            own = own & set(self._dated_by(day, valued)) or own
        return list(own)

    def _of(self, role: str | None) -> list[int]:
        return [at for at, each in enumerate(self.columns) if each.role == role]

    def _own_groups(self, columns: dict[int, Column]) -> dict[int, str]:
        if self.kind is Kind.CONDITIONS:
            others = {each.group for each in columns.values() if each.role != TEMPERATURE}
            return {
                at: places.up_to_generator(each.group) or (each.group if each.group in others else "")
                for at, each in columns.items()
            }
        figures = [each for each in columns.values() if each.role in VALUES_OF.get(self.kind, ())]
        named = {each.group for each in figures} - {""}
        if len(named) < 2 and len({each.role for each in figures}) == len(figures):
            group = "".join(named)
            return {at: group if each in figures else each.group for at, each in columns.items()}
        pairs = [(each.role, each.group) for each in figures]
        return {
            at: each.heading if pairs.count((each.role, each.group)) > 1 else each.group
            for at, each in columns.items()
        }


def _served(own: str, groups: list[str]) -> list[str]:
    """Return the groups that have a column's words or, failing those, name no other generator or phase."""
    if same := [group for group in groups if set(own.split()) <= set(group.split())]:
        return same
    return [
        group
        for group in groups
        if all(a == b or None in (a, b) for a, b in zip(_place(own), _place(group), strict=True))
    ]


def _place(group: str) -> tuple[int | None, str | None]:
    hint, _ = places.split(group, "abcuvwrst")
    return places.number_in(hint.generator or ""), hint.phase
