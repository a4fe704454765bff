"""Write many rows quickly, and let other writers in meanwhile.

`bulk_create` and `bulk_update` spend several times longer on building their SQL than the database on
running it. Like them, these send no signals.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, Model

T = TypeVar("T")
Columns = Mapping[str, Any]  # By attribute name, such as sensor_id. Each row of one call has the same names.

_PLAIN = {type(None), bool, int, float, str}  # Any driver takes these as they are.
ROWS_A_CHUNK = 500
# SQLite keeps no queue for its one write lock. Those who wait look again every 0.1 s, and would seldom
# find it free between two of our transactions.
WORK_S, PAUSE_S = 0.5, 0.11


class PacedChunks:
    """Cut a long job into parts, for a transaction each."""

    def __init__(self, progress: Callable[[float, str], None] | None = None) -> None:
        self.paused_at, self.progress, self.done = time.monotonic(), progress, 0

    def over(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        for start in range(0, len(items), ROWS_A_CHUNK):
            if connection.vendor == "sqlite" and time.monotonic() - self.paused_at > WORK_S:
                time.sleep(PAUSE_S)
                self.paused_at = time.monotonic()
            if self.progress:
                self.progress(0, f"{self.done:,} rows done")
            yield (part := items[start : start + ROWS_A_CHUNK])
            self.done += len(part)


def insert(model: type[Model], rows: Sequence[Columns], replace_on: Sequence[str] = ()) -> None:
    """Other columns get their defaults. A stored row that is equal in `replace_on` is overwritten."""
    if not rows:
        return
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    names = ", ".join(map(_column, fields))
    sql = f"INSERT INTO {_table(model)} ({names}) VALUES ({', '.join(['%s'] * len(fields))})"
    if replace_on:
        key = ", ".join(_column(field) for field in fields if field.attname in replace_on)
        replaced = ", ".join(f"{name} = EXCLUDED.{name}" for name in map(_column, fields))
        sql += f" ON CONFLICT ({key}) DO UPDATE SET {replaced}"
    _execute(sql, fields, rows)


def update(model: type[Model], rows: Sequence[Columns]) -> None:
    """Update rows. Each row has its `id`, and the columns to set."""
    if not rows:
        return
    fields = [field for field in model._meta.concrete_fields if field.attname in rows[0].keys() - {"id"}]
    assignments = ", ".join(f"{_column(field)} = %s" for field in fields)
    _execute(f"UPDATE {_table(model)} SET {assignments} WHERE id = %s", [*fields, model._meta.pk], rows)


def _execute(sql: str, fields: Sequence[Field], rows: Sequence[Columns]) -> None:
    database = connections[DEFAULT_DB_ALIAS]  # `connection` would look this up for every value.

    def values_of(field: Field) -> list[Any]:
        if field.attname not in rows[0]:
            return [field.get_db_prep_save(field.get_default(), database)] * len(rows)
        values = (row[field.attname] for row in rows)
        return [
            value if type(value) in _PLAIN else field.get_db_prep_save(value, database) for value in values
        ]

    with database.cursor() as cursor:
        cursor.executemany(sql, list(zip(*map(values_of, fields), strict=True)))


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _column(field: Field) -> str:
    return connection.ops.quote_name(str(field.column))
