"""Export any table as CSV or xlsx. A view that has one starts with

    if wanted(request):
        return download(request, Table("fleet", columns, rows))

and its template includes parts/export.html, whose links keep the page's filters. A large table becomes a job.
"""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cache
from itertools import islice
from typing import TypeAlias

import xlsxwriter
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from classifier.readers import File

Cell: TypeAlias = str | float | bool | date | None  # A time is written in the zone that it carries.

MOST_XLSX_ROWS = 1_048_576
MOST_ROWS_AT_ONCE, ROWS_A_REPORT = 20_000, 2000
_FORMULA_STARTS = ("=", "+", "-", "@")
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@dataclass(frozen=True)
class Table:
    name: str  # Of the file.
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]


class TooLargeError(Exception):
    """The download would take too long. `dashboard.jobs.views` has a worker make it."""


_progress: ContextVar[Callable[[float, str], None] | None] = ContextVar("progress", default=None)


@contextmanager
def in_a_job(progress: Callable[[float, str], None]) -> Iterator[None]:
    """Let the block make downloads of any size."""
    outer = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(outer)


def defer_if(is_large: bool) -> None:
    """Leave the rest of a view's answer to a job, unless this is that job."""
    if is_large and not _progress.get():
        raise TooLargeError


def _paced(rows: Iterable[Sequence[Cell]]) -> Iterable[Sequence[Cell]]:
    """Return the rows of a small table. In a job, stream any number, with reports that heed a cancel."""
    if progress := _progress.get():
        return _reported(rows, progress)
    first = list(islice(rows, MOST_ROWS_AT_ONCE + 1))
    defer_if(len(first) > MOST_ROWS_AT_ONCE)
    return first


def _reported(
    rows: Iterable[Sequence[Cell]], progress: Callable[[float, str], None]
) -> Iterator[Sequence[Cell]]:
    for number, row in enumerate(rows, 1):
        if number % ROWS_A_REPORT == 0:
            progress(0, f"{number:,} rows written")
        yield row


def wanted(request: HttpRequest) -> bool:
    return "format" in request.GET


def download(request: HttpRequest, table: Table) -> HttpResponse:
    """Send a table in the format that `?format=` names."""
    table = replace(table, rows=_paced(table.rows))
    match request.GET.get("format"):
        case "csv":
            return attachment(to_csv(table), table.name, "csv", "text/csv; charset=utf-8")
        case "xlsx":
            return attachment(to_xlsx(table), table.name, "xlsx", _XLSX)
    raise BadRequest("The format must be csv or xlsx.")


def attachment(data: bytes, name: str, suffix: str, content_type: str) -> HttpResponse:
    """Send a file that StatorWatch has made."""
    return _to_save(data, f"{slugify(name, allow_unicode=True) or 'statorwatch'}.{suffix}", content_type)


def original(file: File) -> HttpResponse:
    """Never as its own type: a user's file may hold a script."""
    return _to_save(file.data, file.path.name or "original", "application/octet-stream")


def _to_save(data: bytes, filename: str, content_type: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    return HttpResponse(data, content_type=content_type, headers={"Content-Disposition": disposition})


def to_csv(table: Table) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_csv_cell, table.columns))
    writer.writerows(map(_csv_cell, row) for row in table.rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles all but ASCII.


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, str):
        # CSV has no types, and a spreadsheet would run this as a formula.
        return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
    return cell.isoformat() if isinstance(cell, date) else cell


def to_xlsx(table: Table) -> bytes:
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet = book.add_worksheet()
        style = cache(lambda layout: book.add_format({"num_format": layout}))
        for column, heading in enumerate(table.columns):
            sheet.set_column(column, column, max(len(heading) + 3, 24 if column == 0 else 14))
            sheet.write_string(0, column, heading, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(table.rows, 1):
            if number == MOST_XLSX_ROWS:
                raise BadRequest(f"A sheet holds {MOST_XLSX_ROWS:,} rows. Choose fewer, or export as CSV.")
            for column, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(number, column, cell)
                elif isinstance(cell, date):
                    if number == 1 and isinstance(cell, datetime):
                        sheet.set_column(column, column, 26)
                    sheet.write_datetime(number, column, cell, style(_date_layout(cell)))
                elif cell is not None:
                    sheet.write(number, column, cell)
    return data.getvalue()


def _date_layout(moment: date) -> str:
    """Return a date format. A sheet's times have no zone, so the layout shows it."""
    return f'yyyy-mm-dd hh:mm:ss "{moment:%Z}"' if isinstance(moment, datetime) else "yyyy-mm-dd"
