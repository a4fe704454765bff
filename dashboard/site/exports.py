"""Export any table as CSV or xlsx. A view that has one starts with

    if wanted(request):
        return download(request, Table("fleet", columns, rows))

and its template includes parts/export.html, whose links keep the page's filters.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import TypeAlias

import xlsxwriter
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from classifier.readers import File

Cell: TypeAlias = str | float | bool | date | None  # A time is written in the zone that it carries.

MOST_XLSX_ROWS = 1_048_576
_FORMULA_STARTS = ("=", "+", "-", "@")
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@dataclass(frozen=True)
class Table:
    name: str  # Of the file.
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def wanted(request: HttpRequest) -> bool:
    return "format" in request.GET


def download(request: HttpRequest, table: Table) -> HttpResponse:
    """Send a table in the format that `?format=` names."""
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
