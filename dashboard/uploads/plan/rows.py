"""Hand out the rows of a planned sheet, a place at a time, in the form in which they are stored."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl
from django.db.models import Exists, OuterRef

from classifier.readers import Kind, visits
from classifier.readers.conditions import DEFINITIONS
from classifier.readers.kinds import VALUES_OF
from dashboard.fleet.models import Generator, Sensor
from dashboard.measurements.models import Measurement
from dashboard.uploads import bulk
from dashboard.uploads.plan import names
from dashboard.uploads.plan.fleet import Place
from dashboard.uploads.plan.sheets import SheetPlan
from dashboard.uploads.stores import figures, logs
from dashboard.uploads.stores.figure_rows import Row, as_sent
from dashboard.uploads.validation import NAME_LENGTH

_FURTHER = {
    Kind.PAST_MEASUREMENTS: (
        "unit",
        "operating_point",
        "full_scale",
        "visit_date",
        "qm_method",
        "comment",
        *DEFINITIONS,
    ),
    Kind.OFFLINE_RESULTS: ("phase", "comment"),
    Kind.CONDITIONS: (),
}


def by_place(
    sheet: SheetPlan, places: dict[int, Place], file_name: str = "", **shared: Any
) -> Iterator[tuple[Place, list[Row]]]:
    """Yield the rows of these sources in the order of time, a chunk at once. All get the `shared` columns."""
    if not (distinct := list({place.path: place for place in places.values()}.values())):
        return
    frame, numbers = _with_inferred(sheet, places), {place.path: at for at, place in enumerate(distinct)}
    by_source = [
        numbers[places[at].path] if at in places else len(distinct) for at in range(len(sheet.sources))
    ]
    targets = np.array(by_source, np.int32)[frame["source"].to_numpy()]
    order = np.lexsort(
        (frame["utc"].to_physical().to_numpy(), targets)
    )  # Polars would take five times the memory.
    ends = np.cumsum(np.bincount(targets, minlength=len(distinct)))
    wanted = [name for name in (*VALUES_OF[sheet.kind], *_FURTHER[sheet.kind]) if name in frame.columns]
    for place, first, end in zip(distinct, [0, *ends], ends, strict=False):
        for start in range(first, end, bulk.ROWS_A_CHUNK):
            part = frame[order[start : min(start + bulk.ROWS_A_CHUNK, end)]]
            yield place, _rows(part, wanted, sheet, place, file_name, shared)


def foresee(sheet: SheetPlan, places: dict[int, Place]) -> Counter[str]:
    """Count the rows that would be "added", "repeated" and so on. Nothing is stored."""
    is_measured, tally = sheet.kind is Kind.PAST_MEASUREMENTS, Counter[str]()
    owners: Any = Sensor if is_measured else Generator
    model, owner = (Measurement, "sensor") if is_measured else (logs.MODELS[sheet.kind], "generator")
    stored: Any = model.objects
    has_rows = Exists(stored.filter(**{owner: OuterRef("pk")}))
    ids = {place.pk for place in places.values() if place.pk}
    with_rows = set(owners.objects.filter(has_rows, pk__in=ids).values_list("pk", flat=True))
    tally["added"] = sum(place.pk not in with_rows for place in places.values())  # At least so many.
    for place, part in by_place(
        sheet, {at: each for at, each in places.items() if each.pk in with_rows}, upload_id=0
    ):
        pk = place.pk or 0
        tally += (
            figures.foresee(pk, part) if is_measured else logs.foresee(sheet.kind, Generator(pk=pk), part)
        )
    return tally


def _rows(
    part: pl.DataFrame, wanted: list[str], sheet: SheetPlan, place: Place, file_name: str, shared: Row
) -> list[Row]:
    is_measured, zone = sheet.kind is Kind.PAST_MEASUREMENTS, place.plant.zone
    columns = {name: part[name].to_list() for name in wanted}
    # Python's own UTC is much quicker to hash and to compare than a ZoneInfo.
    times = [datetime.fromtimestamp(each / 1e6, UTC) for each in part["utc"].dt.epoch("us").to_list()]
    columns["measured_at" if is_measured else "at"] = times
    columns["read_in_zone"] = ["" if is_utc else zone for is_utc in part["is_utc"].to_list()]
    if is_measured:
        columns["name"] = [f"{file_name}, row {row}"[-NAME_LENGTH:] for row in part["row"].to_list()]
    keys = tuple(columns)
    rows = [dict(zip(keys, values, strict=False), **shared) for values in zip(*columns.values(), strict=True)]
    return list(map(as_sent, rows)) if is_measured else rows


def _with_inferred(sheet: SheetPlan, places: dict[int, Place]) -> pl.DataFrame:
    frame = sheet.frame
    if sheet.kind is Kind.OFFLINE_RESULTS:
        said = {at: (each.naming.explicit | each.naming.implied).phase for at, each in enumerate(sheet.named)}
        phases = {at: names.phase_named(text or "") or "" for at, text in said.items()}
        return frame.with_columns(phase=pl.col("source").replace_strict(phases, return_dtype=pl.String))
    if "visit" not in frame.columns:
        return frame
    keys = {
        "source": pl.col("source"),
        "visit": pl.col("visit").cast(pl.String),
        "day": pl.col("at").dt.date(),
    }
    said_of = frame.select(**keys)
    distinct = said_of.unique().filter(pl.col("source").is_in(list(places)))
    mentions = [(places[at].path[:2], visit, day) for at, visit, day in distinct.iter_rows()]
    days = distinct.with_columns(visit_date=pl.Series(visits.visit_days(mentions), dtype=pl.Date))
    return frame.with_columns(said_of.join(days, list(keys), "left", maintain_order="left")["visit_date"])
