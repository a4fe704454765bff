"""Say in a few sentences what came of a file of tables, so that nothing is dropped unseen."""

from collections import Counter
from collections.abc import Iterable

from django.template.defaultfilters import pluralize

from classifier.readers import Kind
from classifier.text import printable
from dashboard.uploads.plan.choices import SKIP
from dashboard.uploads.plan.fleet import Place
from dashboard.uploads.plan.sheets import SheetPlan
from dashboard.uploads.plan.tables import TablePlan

MOST_NAMED = 5
_ADDED = {
    Kind.PAST_MEASUREMENTS: ("past measurement", "", "sensor"),
    Kind.CONDITIONS: ("row", " of conditions", "generator"),
    Kind.OFFLINE_RESULTS: ("off-line result", "", "generator"),
}
_COUNTS = {
    "joined": "Measurements that took their conditions from it: {:,}.",
    "repeated": "Here already: {:,}.",
    "completed": "Of those, given something that they lacked: {:,}.",
    "beside": "Added beside a measurement of the same time with other figures: {:,}.",
    "empty": "Rows with no figure: {:,}.",
    "skipped": "Rows left out as was chosen: {:,}.",
    "roles_kept": "Sensors that keep another role than the table's, which only an admin can change: {:,}.",
}


def message(file: TablePlan, tally: Counter[str], changes: Counter[tuple[str, str]]) -> str:
    """`tally` counts the rows added of each kind, and the keys of `_COUNTS`. `changes` are of assets."""
    added = [_added(kind, tally[kind], places) for kind in _ADDED if (places := _places(file, kind))]
    counts = [sentence.format(tally[what]) for what, sentence in _COUNTS.items() if tally[what]]
    return printable(" ".join([*added, *counts, *_of_assets(file, changes), *_left_out(file)]))


def _places(file: TablePlan, kind: Kind) -> list[Place]:
    sheets = (sheet for sheet in file.sheets if sheet.kind is kind)
    return list({place.path: place for sheet in sheets for place in sheet.clear_places.values()}.values())


def _added(kind: Kind, count: int, places: list[Place]) -> str:
    noun, of_what, level = _ADDED[kind]
    where = _counted(len(places), level) if places[1:] else places[0].full_name
    return f"{_counted(count, noun)}{of_what} added, for {where}."


def _of_assets(file: TablePlan, changes: Counter[tuple[str, str]]) -> list[str]:
    sentences, places = [], _places(file, Kind.ASSETS)
    for change in ("added", "updated"):
        counts = ((changes[change, noun], noun) for noun in ("plant", "generator", "sensor"))
        if listed := ", ".join(_counted(count, noun) for count, noun in counts if count):
            sentences.append(f"{change.capitalize()}: {listed}.")
    in_utc = [place.plant.name for place in places if place.plant.zone == "UTC"]
    if changes["added", "plant"] and in_utc:
        sentences.append(f"Times at {_listed(in_utc)} are taken as UTC until you set the time zone.")
    if places and not sentences:
        return ["All of these plants, generators and sensors are here already."]
    return sentences


def _left_out(file: TablePlan) -> list[str]:
    read = [sheet for sheet in file.sheets if sheet.use.value != SKIP]
    skipped = [sheet.name for sheet in file.sheets if sheet.use.value == SKIP]
    lists = {
        "Sheets left out": _listed([*skipped, *file.others]),
        "Columns left out": _listed(each.column.heading for sheet in read for each in sheet.left_out),
        "Not understood, and left to be inferred": _listed(cell for each in read for cell in _unclear(each)),
    }
    sentences = [f"{what}: {names}." for what, names in lists.items() if names]
    # Those that are asked about are named with the question.
    if dropped := [
        each.problems for each in read if len(each.problems) and not (each.leaving and each.leaving.why)
    ]:
        row, _, problem = dropped[0].row(0)
        count = _counted(sum(map(len, dropped)), "row")
        sentences.append(f"{count} with a problem left out, such as row {row}: {problem}")
    return sentences


def _unclear(sheet: SheetPlan) -> list[str]:
    if "unclear" not in sheet.frame:
        return []
    firsts = (
        sheet.frame.select("unclear", "row").drop_nulls().unique("unclear", keep="first", maintain_order=True)
    )
    return [f"{cell} (row {row})" for cell, row in firsts.head(MOST_NAMED + 1).rows()]


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{pluralize(number)}"


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, names)))
    return ", ".join(distinct[:MOST_NAMED]) + ", …" * (len(distinct) > MOST_NAMED)
