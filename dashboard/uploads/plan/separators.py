"""Find a column or a sheet that nobody has explained, and that tells apart rows which go to one place."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from classifier.readers.kinds import VALUES_OF
from dashboard.uploads.plan.choices import Answers
from dashboard.uploads.plan.sheets import SheetPlan

_EXPLAINS = ("operating_point", "full_scale", "unit")  # Rows of one time may well differ in these.
_COLUMN = "Rows with the same time and place differ in it, so it may name a generator or a sensor."
_NAMES = "Another name leads to the same place, with other figures for the same time."
_LABELS = "Rows under different names would go to the same place."


def look_for(sheets: Sequence[SheetPlan], answers: Answers) -> None:
    for kind in VALUES_OF:
        own = [sheet for sheet in sheets if sheet.kind is kind and sheet.used]
        numbers: dict[tuple[object, ...], int] = {}
        targets = [_targets(sheet, numbers) for sheet in own]
        for sheet, target in zip(own, targets, strict=True):
            _in_columns(sheet, target, answers)
        _in_names(own, targets, answers)
        _in_labels(own, targets, answers)


def _targets(sheet: SheetPlan, numbers: dict[tuple[object, ...], int]) -> dict[int, int]:
    """Give the same number to the sources that go to one place, or will once that is chosen."""
    targets = {}
    for at, match in sheet.matches.items():
        naming = sheet.named[at].naming
        place = (
            match.place.path if match.place else match.choices[-1].key,
            None if match.place else naming.explicit,
        )
        phase = None if naming.needs_sensor else naming.explicit.phase  # Of an off-line result.
        targets[at] = numbers.setdefault((*place, phase), len(numbers))
    return targets


def _slots(sheet: SheetPlan, targets: dict[int, int]) -> pl.LazyFrame:
    """Return the rows, with a hash of their place and time, and one of their values."""
    frame, target = sheet.frame, pl.col("source").replace_strict(targets, return_dtype=pl.UInt32)
    explaining = [
        pl.col(name).cast(pl.String) if name in frame.columns else pl.lit(None, pl.String).alias(name)
        for name in _EXPLAINS
    ]
    values = sorted(set(VALUES_OF[sheet.kind]) & set(frame.columns))
    return frame.lazy().with_columns(
        slot=pl.struct(target, "at", *explaining).hash(), values=pl.struct(values).hash()
    )


def _in_columns(sheet: SheetPlan, targets: dict[int, int], answers: Answers) -> None:
    spare = [name for name in sheet.frame.columns if name.startswith("spare_")]
    if not spare:
        return
    alike = _slots(sheet, targets).select("slot", "values", *spare).filter(pl.col("slot").is_duplicated())
    differing = alike.group_by("slot").agg(pl.all().n_unique()).filter(pl.col("values") > 1).collect()
    for name in spare if len(differing) else ():
        if (differing[name] > 1).any():
            plan = sheet.columns[int(name.removeprefix("spare_"))]
            answers.suspect(plan.role, _COLUMN, "")


def _in_names(sheets: list[SheetPlan], targets: list[dict[int, int]], answers: Answers) -> None:
    """Ask where two names, such as the phases B and V, lead to one place with other figures for one time."""
    sources = [(sheet, at) for sheet in sheets for at in sheet.used]
    if len({target for each in targets for target in each.values()}) == len(sources):
        return
    frames, first = [], 0
    for sheet, target in zip(sheets, targets, strict=True):
        numbered = pl.col("source").replace_strict(
            {at: first + place for place, at in enumerate(sheet.used)}, return_dtype=pl.UInt32
        )
        columns = pl.lit(" ".join(sorted(set(VALUES_OF[sheet.kind]) & set(sheet.frame.columns)))).hash()
        frames.append(_slots(sheet, target).select("slot", "values", source=numbered, columns=columns))
        first += len(sheet.used)
    shared = pl.concat(frames).filter(pl.col("slot").is_duplicated()).group_by("slot", "columns")
    found = shared.agg(pl.col("values").n_unique(), pl.col("source").unique().sort()).filter(
        pl.col("values") > 1
    )
    for numbers in found.select("source").unique().collect()["source"].to_list():
        _ask_between([sources[number] for number in numbers], answers)


def _ask_between(sources: list[tuple[SheetPlan, int]], answers: Answers) -> None:
    choices = [sheet.matches[at].choices for sheet, at in sources]
    for level in zip(*choices, strict=False):
        if len({choice.key for choice in level}) > 1:
            for choice in level:
                answers.suspect(choice, _NAMES, choice.value if choice is level[0] else "")
            return
    if len({sheet.named[at].label for sheet, at in sources}) > 1:
        _ask_about_labels([sheet for sheet, _ in sources], answers)


def _in_labels(sheets: list[SheetPlan], targets: list[dict[int, int]], answers: Answers) -> None:
    """Ask where rows under unknown words go to the same place as others, even at other times."""
    words = defaultdict(set)
    for sheet, target in zip(sheets, targets, strict=True):
        for at in sheet.used:
            if not {"generator", "place"} & sheet.sources[at].keys() or "role" in sheet.sources[at]:
                words[target[at], tuple(sheet.frame.columns)].add(sheet.named[at].words)
    if any(len(each) > 1 for each in words.values()):
        _ask_about_labels(sheets, answers)


def _ask_about_labels(sheets: list[SheetPlan], answers: Answers) -> None:
    for sheet in sheets:
        answers.suspect(sheet.labels, _LABELS, "")
