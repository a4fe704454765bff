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
ROWS_A_CHUNK = 2000
# SQLite keeps no queue for its one write lock. Those who wait look again every 0.1 s, and would seldom
# find it free between two of our transactions.
WORK_S, PAUSE_S = 0.5, 0.11


class Pace:
    """Reports how far a long task has come, and lets other writers in between its transactions."""

    def __init__(self, progress: Callable[[float, str], None] | None = None) -> None:
        self.paused_at, self.progress, self.done, self.total = time.monotonic(), progress, 0, 0

    def step(self, rows: int) -> None:
        """Call it before each transaction."""
        if self.progress:
            self.progress(min(self.done / self.total, 1) if self.total else 0, f"{self.done:,} rows done")
        is_busy = connection.vendor == "sqlite" and not connection.in_atomic_block
        if is_busy and time.monotonic() - self.paused_at > WORK_S:
            time.sleep(PAUSE_S)
            self.paused_at = time.monotonic()
        self.done += rows

    def over(self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        for start in range(0, len(items), ROWS_A_CHUNK):
            self.step(len(part := items[start : start + ROWS_A_CHUNK]))
            yield part


def insert(model: type[Model], rows: Sequence[Columns]) -> None:
    """Insert rows. The columns that they lack get their defaults."""
    if not rows:
        return
    nullable = {field for field in model._meta.concrete_fields if field.null and not field.has_default()}
    fields = [
        field
        for field in model._meta.concrete_fields
        if not field.primary_key and (field.attname in rows[0] or field not in nullable)
    ]
    into, values = f"{_table(model)} ({', '.join(map(_column, fields))})", _values(fields, rows)
    with connection.cursor() as cursor:
        if connection.vendor != "postgresql":
            cursor.executemany(f"INSERT INTO {into} VALUES ({', '.join(['%s'] * len(fields))})", values)
            return
        with connection.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
            for row in values:
                copy.write_row(row)


def update(model: type[Model], rows: Sequence[Columns]) -> None:
    """Update rows. Each row has its `id`, and the columns to set."""
    if not rows:
        return
    fields = [field for field in model._meta.concrete_fields if field.attname in rows[0].keys() - {"id"}]
    assignments = ", ".join(f"{_column(field)} = %s" for field in fields)
    with connection.cursor() as cursor:
        sql = f"UPDATE {_table(model)} SET {assignments} WHERE id = %s"
        cursor.executemany(sql, _values([*fields, model._meta.pk], rows))


def _values(fields: Sequence[Field], rows: Sequence[Columns]) -> list[tuple[Any, ...]]:
    database = connections[DEFAULT_DB_ALIAS]  # `connection` would look this up for every value.

    def values_of(field: Field) -> list[Any]:
        name = field.attname
        if name not in rows[0]:
            return [field.get_db_prep_save(field.get_default(), database)] * len(rows)
        values = [row[name] for row in rows]
        return [each if type(each) in _PLAIN else field.get_db_prep_save(each, database) for each in values]

    return list(zip(*map(values_of, fields), strict=True))


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _column(field: Field) -> str:
    return connection.ops.quote_name(str(field.column))
