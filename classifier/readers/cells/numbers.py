"""Numbers as people write them."""

import re
from collections.abc import Sequence

import polars as pl

from classifier.readers.options import ReadOptions
from classifier.readers.parsing.units import unit_named

_SUFFIX = r"[A-Za-zµμ°%]+$"
_NUMBER = re.compile(rf"([-+−–]?[.,]?\d[\d.,'\u00a0\u202f]{{0,60}}(?:[eE][-+]?\d+)?) ?({_SUFFIX})?")
_DOTTED_DATE = re.compile(r"\d+\.\d\d?\.\d+")
# By decimal mark, a number whose thousands are grouped.
_GROUPED = {
    mark: rf"^[-+]?[1-9]\d{{0,2}}([{group}'\s]\d{{3}})+([{mark}]\d*)?$" for mark, group in (".,", ",.")
}


def is_number(cell: str) -> bool:
    match = _NUMBER.fullmatch(cell)
    if match is None or _DOTTED_DATE.fullmatch(cell):
        return False
    return not match[2] or unit_named(match[2]) is not None


def decimal_mark(cells: Sequence[str], separator: str, options: ReadOptions) -> str | None:
    """None if the cells leave it open, as 1,234 does."""
    if options.decimal_mark:
        return "." if options.decimal_mark == "point" else ","
    usual, unusual = ",." if separator == ";" else ".,"
    if unusual not in "".join(cells):
        return usual
    marked = (cell.strip() for cell in cells if usual in cell or unusual in cell)
    numbers = [match[1].lstrip("−–") for match in map(_NUMBER.fullmatch, marked) if match]
    votes = {mark: sum(_must_be_decimal(mark, number) for number in numbers) for mark in (usual, unusual)}
    if any(votes.values()):
        return unusual if votes[unusual] > votes[usual] else usual
    return None if any(number.count(unusual) == 1 for number in numbers) else usual


def _must_be_decimal(mark: str, number: str) -> bool:
    """With the other mark for decimals, this one could only group thousands."""
    return number.count(mark) == 1 and not re.match(_GROUPED["," if mark == "." else "."], number)


def value_of(text: str, mark: str | None) -> float | None:
    """One number from within a cell. `mark` settles only what the number itself leaves open."""
    text, values = text.strip(), {}
    for decimal, group in (".,", ",."):
        plain = re.sub(rf"[{group}'\s]", "", text) if re.match(_GROUPED[decimal], text) else text
        if re.fullmatch(rf"[-+]?\d+([{decimal}]\d+)?", plain):
            values[decimal] = float(plain.replace(",", "."))
    return next(iter(values.values())) if len(set(values.values())) == 1 else values.get(mark or "")


def parse(cells: pl.Series, mark: str | None) -> tuple[pl.Series, set[str]]:
    """The values, null where a cell is no number, and whatever is written after them, such as a unit."""
    if mark == ".":
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            return values, set()
    if mark != "," or not cells.str.contains(".", literal=True).any():
        values = _cast(cells.str.strip_chars(), mark, may_be_grouped=False)
        if values.null_count() == cells.null_count():
            return values, set()
    cells = cells.str.normalize("NFKC").str.strip_chars().str.replace("^[−–]", "-")
    suffixes = cells.str.extract(rf"\d\s*({_SUFFIX})").drop_nulls().unique().head(20)
    units = {suffix: unit for suffix in suffixes if (unit := unit_named(suffix))}
    if units:
        cells = cells.str.replace(rf"\s*({'|'.join(units)})$", "")
    return _cast(cells, mark, may_be_grouped=True), set(units.values())


def _cast(cells: pl.Series, mark: str | None, may_be_grouped: bool) -> pl.Series:
    cell = pl.first()
    if mark and may_be_grouped:
        ungrouped = cell.str.replace_all(rf"[^-\d{mark}]", "")
        cell = pl.when(cell.str.contains(_GROUPED[mark])).then(ungrouped).otherwise(cell)
    if mark is None or (mark == "," and may_be_grouped):
        cell = pl.when(~cell.str.contains(".", literal=True)).then(cell)
    if mark == ",":
        cell = cell.str.replace(",", ".", literal=True)
    return cells.to_frame().select(cell.cast(pl.Float64, strict=False)).to_series()
