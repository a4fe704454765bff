"""Give each tag a column, where a historian has written a row for each time and tag."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from classifier.readers import limits
from classifier.readers.cells.sheet import PART_CELLS, PART_ROWS, Sheet
from classifier.readers.kinds import CLOCK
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
# 192 is OPC's. A 0 is good in some historians and bad in others.
_GOOD = r"(?i)^(good|ok|valid|bon|buen|bo[am]|gut|g[uü]ltig|192$)"
_BAD = (
    r"(?i)^(bad|inval|uncertain|question|suspect|mauvais|mal[ao]|ruim|schlecht|ung[uü]ltig|comm|i/o|no data)"
)
_KEYS = (*CLOCK, *NAMES)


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
            value = _by_quality(value, part.cells(found["quality"]).str.strip_chars().replace("", None))
        surplus = values.texts(part, part.layout.width)
        cells = {str(at): part.cells(at) for at in keys} | {"value": value, "surplus": surplus}
        frames.append(pl.DataFrame(cells | {"tag": tag.cast(pl.Categorical), "row": part.body["row"]}))
    return pl.concat(frames)


def _by_quality(value: pl.Series, quality: pl.Series) -> pl.Series:
    """Drop a bad value. One of unclear quality becomes no number, which sets its row apart."""
    value = value.set(quality.str.contains(_BAD).fill_null(False), None)
    return value.zip_with(quality.str.contains(_GOOD).fill_null(True), value + " of quality " + quality)


def _wide(long: pl.DataFrame, keys: list[str], tags: list[str]) -> pl.DataFrame:
    firsts = _first_rows(long, keys)
    rows = long.filter(long["row"] == firsts)
    limits.check(len(rows) * len(tags), limits.WORKBOOK_CELLS, "times for these tags", "Export fewer tags.")
    columns = [rows[key] for key in keys]
    places = rows["row"].search_sorted(firsts)
    blank = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    for tag in [*tags, None]:  # The last column has each row's surplus value.
        cells = long["surplus" if tag is None else "value"]
        own = cells.is_not_null() if tag is None else long["tag"] == tag
        columns.append(blank.clone().scatter(places.filter(own), cells.filter(own)))
    return pl.DataFrame({f"column {at}": each for at, each in enumerate(columns)} | {"row": rows["row"]})


def _first_rows(long: pl.DataFrame, keys: list[str]) -> pl.Series:
    """Return the first row with each row's keys. A tag's second value, as when clocks go back, starts anew.

    It sorts, since grouping takes far more memory.
    """
    rows = long.select("row", key=pl.struct(keys).hash(), tag=pl.col("tag").to_physical())
    rows = rows.sort("key", "tag", "row").with_row_index()
    rows = rows.with_columns(nth=pl.col("index") - _first_in_run("index", "key", "tag"))
    rows = rows.sort("key", "nth", "row").select("row", first=_first_in_run("row", "key", "nth"))
    return rows.sort("row")["first"]


def _first_in_run(name: str, *by: str) -> pl.Expr:
    starts = pl.any_horizontal(pl.col(each).ne_missing(pl.col(each).shift()) for each in by)
    return pl.when(starts).then(name).forward_fill()
