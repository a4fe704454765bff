"""Many rows as a polars frame. Each column leaves the database as one JSON text.

A Python object for each cell would take twice as long, and hold up the web process's other requests.
"""

from collections.abc import Mapping
from typing import Any

import polars as pl
from django.db.models import Aggregate, IntegerField, QuerySet, TextField
from django.db.models.functions import Cast

Column = tuple[Any, Any]  # What to select, and its type in polars.


class _JsonList(Aggregate):
    function = "json_group_array"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_agg(%(expressions)s)::text")


def frame_of(rows: QuerySet[Any], columns: Mapping[str, Column]) -> pl.DataFrame:
    """Load rows as a frame, in no particular order."""
    lists = {
        f"{name}_list": _JsonList(Cast(selected, IntegerField()) if dtype == pl.Boolean else selected)
        for name, (selected, dtype) in columns.items()
    }
    texts = rows.aggregate(**lists)
    return pl.DataFrame(
        {name: _decoded(texts[f"{name}_list"], dtype) for name, (_, dtype) in columns.items()}
    )


def _decoded(text: str | None, dtype: Any) -> pl.Series:
    """Decode a column. Booleans travel as integers, which is all that SQLite knows."""
    written = pl.Int8 if dtype == pl.Boolean else dtype
    return pl.Series([text or "[]"]).str.json_decode(pl.List(written)).item().cast(dtype)
