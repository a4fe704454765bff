"""Hold the plan for one sheet, and gather all that is said of where each of its rows belongs."""

from dataclasses import dataclass, field, replace

import polars as pl

from classifier.readers import Kind, SensorHint, visits
from classifier.readers.kinds import ROLES_OF
from classifier.readers.parsing import places
from classifier.readers.tables.frames import PROBLEMS
from classifier.readers.tables.table import Table
from dashboard.uploads.plan.choices import SKIP, Choice
from dashboard.uploads.plan.columns import ColumnPlan
from dashboard.uploads.plan.fleet import Fleet, Place
from dashboard.uploads.plan.matching import Match
from dashboard.uploads.plan.naming import NOTHING, Naming, as_spelt

IMPORT = "import"
LABEL_OPTIONS = [
    (SKIP, "Nothing that matters"),
    ("plant", "Plants"),
    ("generator", "Generators"),
    ("sensor", "Sensors"),
]
_LEVELS = ("plant", "generator", "phase", "sensor")


@dataclass(frozen=True)
class Named:
    naming: Naming
    label: str  # Its caption or its sheet's name, and an unknown role. That may tell it from other rows.
    words: str  # The words of that which could be a name, and were not taken for one.


@dataclass
class SheetPlan:
    name: str
    is_hidden: bool
    kind: Kind
    use: Choice
    labels: Choice  # What its name and captions stand for, where they hold no known name.
    columns: list[ColumnPlan] = field(default_factory=list)
    reading: list[Choice] = field(default_factory=list)
    leaving: Choice | None = None  # Of the rows with a problem.
    table: Table | None = None
    stated: SensorHint = NOTHING
    title: str = ""
    notes: str = ""  # The text below it.
    # As in `Rows`. Those below go by the index of a source.
    frame: pl.DataFrame = field(default_factory=pl.DataFrame)
    problems: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=PROBLEMS))
    empty: int = 0
    sources: list[dict[str, str]] = field(default_factory=list)
    named: list[Named] = field(default_factory=list)
    used: list[int] = field(default_factory=list)
    matches: dict[int, Match] = field(default_factory=dict)

    @property
    def own_choices(self) -> list[Choice]:
        """Return those on which all of its rows depend."""
        of_columns = [each for column in self.columns for each in (column.role, column.unit) if each]
        return [self.use, self.labels, *of_columns, *self.reading]

    @property
    def choices(self) -> list[Choice]:
        of_names = [choice for match in self.matches.values() for choice in match.choices]
        return [*self.own_choices, *of_names, *filter(None, [self.leaving])]

    @property
    def left_out(self) -> list[ColumnPlan]:
        """Return the columns that are not stored, which this kind of table may have no place for."""
        return [
            each
            for each in self.columns
            if each.column.role not in ROLES_OF[self.kind] and each.column.samples
        ]

    @property
    def clear_places(self) -> dict[int, Place]:
        """Return, by source, where the rows go that nothing is asked about."""
        if any(choice.why for choice in self.own_choices):
            return {}
        return {at: place for at, match in self.matches.items() if (place := match.clear_place)}


def named_by(source: dict[str, str], sheet: SheetPlan, whole: Naming, fleet: Fleet) -> Named:
    """Let a row's cells outrank its column's heading, that its caption, and that its sheet's name."""
    at, role = whole.chosen and whole.chosen.plant, visits.role(source.get("role", ""))
    hint = SensorHint(*map(source.get, _LEVELS))
    if "place" in source:
        hint |= as_spelt(_all_named(source["place"], hint, whole, fleet, is_heading=False), source["place"])
    if group := source.get("group"):
        headings = " ".join(each.column.heading for each in sheet.columns)
        hint |= as_spelt(_all_named(group, hint, whole, fleet, is_heading=True), headings)
    labels = [text for text in (source.get("caption"), sheet.name) if text]
    words = [source["role"]] if "role" in source and not role else []
    for text in labels:
        within, rest = fleet.named_in(text, at, "ABCUVW" if len(text) == 1 else "")
        hint, words = hint | as_spelt(within, text), words + places.telling_words(rest)
    level = sheet.labels.value
    if (
        level not in ("", SKIP)
        and not source.get(level)
        and (words or not getattr(hint | whole.implied, level))
    ):
        named = SensorHint(**{level: " ".join(words) or next(iter(labels), None)})
        hint, words = as_spelt(named, " ".join(labels)) | hint, []
    naming = replace(
        whole,
        explicit=hint | (whole.explicit if hint == SensorHint() else replace(whole.explicit, sensor=None)),
        role=role,
    )
    if whole.clash and getattr(hint, whole.clash):
        naming = replace(naming, clash="")
    if whole.is_asset:
        naming = replace(naming, needs_sensor=bool(hint.phase or hint.sensor))
    return Named(naming, " ".join([*labels, source.get("role", "") * (not role)]), " ".join(words))


def _all_named(text: str, known: SensorHint, whole: Naming, fleet: Fleet, is_heading: bool) -> SensorHint:
    """Return the names in a text that holds only names. An unknown one fills the likeliest level."""
    letters = "abcuvwrstyABCUVWRSTY" if is_heading and whole.needs_sensor else "ABC"
    hint, rest = fleet.named_in(text, whole.chosen and whole.chosen.plant, letters)
    if not (words := places.words_of(rest)):
        return hint
    name, both = " ".join(words), known | hint
    starts_it = hint.generator and places.words_of(text)[0] == words[0]
    if starts_it and not both.plant:
        return replace(hint, plant=" ".join(places.telling_words(name)) or None)
    if whole.needs_sensor and (both.generator or both.phase or is_heading):
        return replace(hint, sensor=f"No. {name}" if name.isdecimal() else name)
    return hint | SensorHint(generator=name)
