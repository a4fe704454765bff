"""Plan a file of tables: which sheets count, how their columns are read, and where each row goes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import polars as pl

from classifier.readers import Kind, ReadError, ReadOptions, SensorHint, limits
from classifier.readers.cells.sheet import Sheet
from classifier.readers.kinds import VALUES_OF
from classifier.readers.parsing import places, zones
from classifier.readers.tables.frames import PROBLEMS, Rows, read_rows
from classifier.readers.tables.table import Table
from dashboard.uploads.models import BatchLine
from dashboard.uploads.plan import asset_rows, separators, times
from dashboard.uploads.plan.choices import SKIP, UNCLEAR, Choice, reading_choice
from dashboard.uploads.plan.columns import plan_columns, signature
from dashboard.uploads.plan.matching import Matcher
from dashboard.uploads.plan.naming import Naming, lasting_words, naming_of
from dashboard.uploads.plan.sheets import IMPORT, LABEL_OPTIONS, SheetPlan, named_by
from dashboard.uploads.receiving import record_of
from dashboard.uploads.sending import Sending

_UNKNOWN = "None of its columns is known to hold a figure. Say what they hold, or leave it out."
_UNDATED = "No column is known to hold its dates. Say which does, or leave it out."


@dataclass
class TablePlan:
    line: BatchLine
    sending: Sending
    sheets: list[SheetPlan] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # The names of the sheets that hold no table.
    error: ReadError | None = None

    @property
    def choices(self) -> list[Choice]:
        return list({each.key: each for sheet in self.sheets for each in sheet.choices}.values())


def read_tables(line: BatchLine, sending: Sending, matcher: Matcher, room: int) -> TablePlan:
    """Read the sheets that count. `room` is how many more rows the import may have."""
    plan = TablePlan(line, sending)
    try:
        # A table comes from other software than the sensor's files, so nothing that it remembers applies.
        found = record_of(line).tables(sending.options_at(None))
        for number, (sheet, table) in enumerate(found):
            if table is None or table.kind in (Kind.MANIFEST, Kind.LABELS):
                plan.others += [sheet.name or line.name] * (not sheet.hidden)
                continue
            plan.sheets.append(own := _with_columns(table, matcher, len(found) > 1))
            if own.use.value == IMPORT:
                _read(own, number, plan, matcher, room)
                room -= len(own.frame)
            own.table = None  # It holds the whole file.
    except ReadError as error:
        return TablePlan(line, sending, error=error)
    return plan


def _with_columns(table: Table, matcher: Matcher, is_one_of_several: bool) -> SheetPlan:
    sheet, answers, about = table.sheet, matcher.answers, signature(table)
    label, usual = f"Sheet “{sheet.name}”" if sheet.name else "The table", SKIP if sheet.hidden else IMPORT
    options = [(IMPORT, "Import"), (SKIP, "Leave out")]
    use = answers.choose(("sheet", about, sheet.name, sheet.hidden), label, options, usual, is_one_of_several)
    labels = answers.choose(
        ("labels", about),
        "What the names of its sheets or captions stand for",
        LABEL_OPTIONS,
        SKIP,
        lasting=True,
    )
    plan = SheetPlan(sheet.name or "", sheet.hidden, table.kind, use, labels)
    if use.value == SKIP:
        return plan
    plan.columns = plan_columns(table, matcher.fleet, answers)
    plan.table = table = Table(sheet, tuple(each.column for each in plan.columns))
    titles = [[cell for cell, _ in groupby(row[:50])] for row in sheet.layout.titles]  # Merged cells once.
    plan.kind, plan.stated = table.kind, places.stated_in(titles)
    plan.title = " ".join(cell for row in titles[:5] for cell in row)[:500]
    is_undated = table.kind in VALUES_OF and not {column.role for column in table.columns} & {"date", "time"}
    if table.kind is Kind.TABLE or is_undated:
        plan.use = answers.choose(("unknown", about, sheet.name), label, options[1:], SKIP, is_one_of_several)
        plan.use.ask(_UNDATED if is_undated else _UNKNOWN, UNCLEAR)
    return plan


def _read(plan: SheetPlan, number: int, file: TablePlan, matcher: Matcher, room: int) -> None:
    assert plan.table
    options, about = file.sending.options_at(None), signature(plan.table)
    rows = _rows(plan.table, options, room)
    doubts = rows.doubts
    examples = {"date_order": rows.unclear_date}
    plan.reading = [
        reading_choice(name, about, matcher.answers, examples.get(name, "")) for name in sorted(doubts)
    ]
    if said := {
        name: each.value for name, each in zip(sorted(doubts), plan.reading, strict=True) if each.value
    }:
        options = replace(options, **said)  # type: ignore[arg-type]
        sheet: Sheet = record_of(file.line).tables(options)[number][0]
        rows = _rows(Table(sheet, plan.table.columns), options, room)
    plan.frame, plan.sources, plan.problems, plan.empty = rows.frame, rows.sources, rows.problems, rows.empty
    if plan.kind is Kind.ASSETS:
        asset_rows.check(plan)
    else:
        _heed_notes(plan, rows.notes)


def _heed_notes(plan: SheetPlan, notes: list[str]) -> None:
    """Take up what the lines below a table say of its names and its zone."""
    lines = [[each] for each in notes]
    plan.stated, plan.notes = plan.stated | places.stated_in(lines), " ".join(notes)[:500]
    zone = zones.stated_in(lines)
    for each in plan.columns:
        if each.column.role == "date" and each.unit and any(zone) and each.unit.value != zone.offset:
            each.unit.ask(
                f"A note below the table gives the zone as “{zone.offset or zone.unclear}”.", UNCLEAR
            )


def _rows(table: Table, options: ReadOptions, room: int) -> Rows:
    return read_rows(table, options, limits.ASSET_ROWS if table.kind is Kind.ASSETS else max(room, 0))


def place_rows(file: TablePlan, sheets: list[SheetPlan], matcher: Matcher) -> None:
    """Match the names in these sheets of a file, and give their rows their times."""
    counted: list[tuple[Naming, int]] = []
    for sheet in sheets:
        whole, rows = (
            _naming_of(file, sheet, matcher),
            Counter(dict(sheet.frame["source"].value_counts().rows())),
        )
        sheet.named = [named_by(source, sheet, whole, matcher.fleet) for source in sheet.sources]
        sheet.used = sorted(rows)
        counted += [(sheet.named[at].naming, rows[at]) for at in sheet.used]
    matches = iter(matcher.match_all(counted))
    for sheet in sheets:
        sheet.matches = {at: next(matches) for at in sheet.used}
        if sheet.kind is Kind.ASSETS:
            asset_rows.give_zones(sheet, matcher)
        elif sheet.used:
            clocks = {at: match.place.plant.zone for at, match in sheet.matches.items() if match.place}
            sheet.frame, problems = times.in_utc(sheet.frame, clocks)
            if sheet.kind is Kind.PAST_MEASUREMENTS:
                sheet.frame = times.with_steps_apart(sheet.frame)
            sheet.problems = pl.concat([sheet.problems, problems.cast(PROBLEMS)]).unique("row").sort("row")  # type: ignore[arg-type]
        _ask_about_problems(file, sheet, matcher)
        for choice in sheet.own_choices:
            matcher.answers.confine(
                choice, {each.place.plant.pk for each in sheet.matches.values() if each.place}
            )
    separators.look_for(sheets, matcher.answers)


def _naming_of(file: TablePlan, sheet: SheetPlan, matcher: Matcher) -> Naming:
    """Return what is said of a whole sheet."""
    if sheet.kind is Kind.ASSETS:  # Its name, such as "Alder assets.xlsx", may give the plant, and no more.
        named = naming_of(file.line, file.sending, matcher.fleet, sheet.stated)
        plant = SensorHint(named.implied.plant or (named.chosen.plant.name if named.chosen else None))
        return Naming(implied=plant, scope=file.line.name, is_asset=True)
    at = matcher.fleet.place_of(file.sending.sensor).plant if file.sending.sensor else None
    in_title = matcher.fleet.named_in(sheet.title, at)[0]
    naming = naming_of(file.line, file.sending, matcher.fleet, sheet.stated | in_title)
    if naming.implied.generator or naming.chosen:  # A note may contradict, but is too loose to go by.
        in_notes = matcher.fleet.named_in(sheet.notes, at)[0].generator
        stated = sheet.stated | in_title | SensorHint(generator=in_notes)
        naming = naming_of(file.line, file.sending, matcher.fleet, stated)
    words, feed = lasting_words(naming.words), file.sending.feed
    sender = f"token {feed}" if feed else f"user {file.sending.by and file.sending.by.pk}"
    headings = [each.column.heading for each in sheet.columns]
    series = f"{sender}: {words}: {headings}".casefold() if words or feed else ""
    return replace(naming, series=series, needs_sensor=sheet.kind is Kind.PAST_MEASUREMENTS)


def _ask_about_problems(file: TablePlan, sheet: SheetPlan, matcher: Matcher) -> None:
    """Any year's log has a change of clocks or a faulty probe, so a feed's is not held for such rows."""
    if len(sheet.problems) and (
        matcher.answers.is_attended or sheet.kind is not Kind.CONDITIONS or sheet.frame.is_empty()
    ):
        about = ("problems", file.line.digest, sheet.name)
        sheet.leaving = matcher.answers.choose(about, "Rows with a problem", [(SKIP, "Leave them out")], SKIP)
        row, code, problem = sheet.problems.row(0)
        sheet.leaving.ask(f"Row {row}: {problem}", code)


def rows_with_problems(file: TablePlan) -> Iterator[list[str]]:
    """Yield each sheet's headings and its rows with a problem, as they are written, and then the problem."""
    plans = {sheet.name: sheet for sheet in file.sheets if len(sheet.problems)}
    for sheet, _ in record_of(file.line).tables(file.sending.options_at(None)) if plans else ():
        if plan := plans.get(sheet.name or ""):
            problems = dict(plan.problems.select("row", "problem").iter_rows())
            yield [*(each.text for each in sheet.layout.headings), "Problem"]
            for part in sheet.parts():
                for *cells, _, row in part.body.filter(pl.col("row").is_in(list(problems))).iter_rows():
                    yield [*(cell or "" for cell in cells), f"{plan.name} row {row}: {problems[row]}".strip()]
