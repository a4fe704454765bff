"""Give each tag a column, where a historian has written a row for each time and tag."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from classifier.readers import limits
from classifier.readers.cells.sheet import PART_CELLS, PART_ROWS, Sheet
from classifier.readers.parsing.columns import meaning
from classifier.readers.parsing.headings import heading
from classifier.readers.parsing.places import name_key
from classifier.readers.parsing.units import unit_named
from classifier.readers.parsing.vocabulary import NAMES
from classifier.readers.tables import values

_NAMES = {
    "tag": "tag tagname point pointname signal variable parameter parametre parametro etiqueta messgrosse",
    "value": "value valeur valor wert messwert",
    "quality": "quality status qualite calidad qualidade qualitat",
    "unit": "unit units uom engunits unite unidad unidade einheit",
}
_PARTS = {name: part for part, names in _NAMES.items() for name in names.split()}
# The numbers are OPC's. A 0 is good in some historians and bad in others, so it is not taken.
_GOOD = r"(?i)^(good|ok|valid|bon|buen|bo[am]|gut|g[uü]ltig|192$|100$)"
_KEYS = ("date", "time", *NAMES)


@dataclass(frozen=True)
class _Wide(Sheet):
    """Its rows keep the number of the first row that each was made from."""

    def parts(self) -> Iterator[Sheet]:
        for body in self.parse_pieces(min(PART_ROWS, PART_CELLS // self.layout.width)):
            yield self._with(body, self.layout)


def widened(sheet: Sheet) -> Sheet:
    """Return the sheet with a column for each tag, or as it is if it has no tags."""
    found = _columns(sheet)
    names = [each.text for each in sheet.layout.headings]
    keys = [at for at, name in enumerate(names) if at not in found.values() and meaning(name).role in _KEYS]
    if not {"tag", "value"} <= found.keys() or not keys or not sheet.head:
        return sheet
    long = _long(sheet, keys, found)
    tags = long["tag"].unique(maintain_order=True).to_list()
    limits.check(len(tags), limits.TAGS, "tags", "Export only those of the generators' conditions.")
    body = _wide(long, [str(at) for at in keys], tags)
    names = [*(names[at] for at in keys), *tags]
    layout = replace(sheet.layout, headings=[heading(name) for name in names], width=len(names))
    head = [list(row[:-2]) for row in body.head(len(sheet.head)).fill_null("").rows()]
    wide = _Wide(sheet.name, layout, sheet.separator, sheet.decimal_mark, body.clone, body.iter_slices, head)
    return replace(wide, hidden=sheet.hidden)._with(body, layout)


def _columns(sheet: Sheet) -> dict[str, int]:
    named = ((_PARTS.get(name_key(each.text)), at) for at, each in enumerate(sheet.layout.headings))
    found = {part: at for part, at in named if part}
    if "unit" in found:
        said = {row[found["unit"]].strip() for row in sheet.head if len(row) > found["unit"]}
        if not any(map(unit_named, said)):  # It then names the generator.
            del found["unit"]
    return found


def _long(sheet: Sheet, keys: list[int], found: dict[str, int]) -> pl.DataFrame:
    frames, count = [], 0
    for part in sheet.parts():
        count += len(part.body)
        limits.check(count, limits.TABLE_ROWS, "rows in the tables", "Split them.")
        tag, value = values.texts(part, found["tag"]).fill_null(""), part.cells(found["value"])
        if "unit" in found:
            tag = tag + (" (" + values.texts(part, found["unit"]) + ")").fill_null("")
        if "quality" in found:
            is_good = part.cells(found["quality"]).str.strip_chars().replace("", None).str.contains(_GOOD)
            value = value.set(~is_good.fill_null(True), None)
        surplus = values.texts(part, part.layout.width)
        cells = {str(at): part.cells(at) for at in keys} | {"value": value, "surplus": surplus}
        frames.append(pl.DataFrame(cells | {"tag": tag.cast(pl.Categorical), "row": part.body["row"]}))
    return pl.concat(frames)


def _wide(long: pl.DataFrame, keys: list[str], tags: list[str]) -> pl.DataFrame:
    """Keep apart two values of one tag and time, as when clocks go back."""
    long = long.with_columns(nth=pl.col("row").rank("ordinal").over(*keys, "tag"))
    long = long.with_columns(first=pl.col("row").min().over(*keys, "nth"))
    rows = long.filter(pl.col("row") == pl.col("first"))
    limits.check(len(rows) * len(tags), limits.WORKBOOK_CELLS, "times for these tags", "Export fewer tags.")
    columns = [rows[key] for key in keys]
    spread = [*((long.filter(tag=tag), "value") for tag in tags), (long.drop_nulls("surplus"), "surplus")]
    for own, name in spread:
        blank = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
        columns.append(blank.scatter(rows["row"].search_sorted(own["first"]), own[name]))
    return pl.DataFrame({f"column {at}": each for at, each in enumerate(columns)} | {"row": rows["row"]})
