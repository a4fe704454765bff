"""Find a column or a sheet that nobody has explained, and that tells apart rows which go to one place."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from classifier.readers.kinds import VALUES_OF
from dashboard.uploads.plan.choices import Answers
from dashboard.uploads.plan.naming import Naming
from dashboard.uploads.plan.sheets import SheetPlan

_EXPLAINS = ("operating_point", "full_scale", "unit")  # Rows of one time may well differ in these.
_COLUMN = "Rows with the same time and place differ in it, so it may name a generator or a sensor."
_LABELS = "Rows under different names would go to the same place."


def look_for(sheets: Sequence[SheetPlan], answers: Answers) -> None:
    for kind in VALUES_OF:
        own = [sheet for sheet in sheets if sheet.kind is kind and sheet.used]
        numbers: dict[tuple[object, ...], int] = {}
        targets = [_targets(sheet, numbers) for sheet in own]
        for sheet, target in zip(own, targets, strict=True):
            _in_columns(sheet, target, answers)
        if len({named.label for sheet in own for named in sheet.named}) > 1:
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


def _in_labels(sheets: list[SheetPlan], targets: list[dict[int, int]], answers: Answers) -> None:
    words, frames, labels = defaultdict(set), [], dict[str, int]()
    for sheet, target in zip(sheets, targets, strict=True):
        for at in sheet.used:
            named = sheet.named[at]
            if named.words and not (named.naming.explicit.generator and _open_level(named.naming) is None):
                words[target[at], tuple(sheet.frame.columns)].add(named.words)
        label = {at: labels.setdefault(sheet.named[at].label, len(labels)) for at in sheet.used}
        numbered = pl.col("source").replace_strict(label, return_dtype=pl.UInt32)
        columns = pl.lit(" ".join(sorted(set(VALUES_OF[sheet.kind]) & set(sheet.frame.columns))))
        frames.append(_slots(sheet, target).select("slot", "values", label=numbered, columns=columns.hash()))
    by_slot = pl.concat(frames).group_by("slot", "columns").agg(pl.all().n_unique())
    collide = by_slot.filter(pl.col("values") > 1, pl.col("label") > 1).head(1).collect()
    if len(collide) or any(len(each) > 1 for each in words.values()):
        for sheet in sheets:
            answers.suspect(sheet.labels, _LABELS, _open_level(sheet.named[sheet.used[0]].naming) or "sensor")


def _open_level(naming: Naming) -> str | None:
    """Return the highest level that a file leaves unnamed, and that its rows need."""
    said = naming.explicit | naming.implied
    if not said.generator:
        return "generator"
    return "sensor" if naming.needs_sensor and not (said.phase or said.sensor) else None
