"""Read the tables that hold no pattern. A bad cell refuses the whole table, so no row is lost unseen."""

from typing import TYPE_CHECKING, Any

from classifier.readers import limits
from classifier.readers.errors import ReadError, only_read_errors, within
from classifier.readers.formats.signatures import Format, format_of
from classifier.readers.kinds import Kind, table_kind
from classifier.readers.options import NO_OPTIONS, ReadOptions
from classifier.readers.recording import File
from classifier.readers.tables.rows import Asset, ConditionsSample, Label, ManifestEntry, PastMeasurement

if TYPE_CHECKING:
    from classifier.readers.cells.sheet import Sheet

_COLUMNS = {
    Kind.PAST_MEASUREMENTS: "date, sensor, +Qm and -Qm",
    Kind.ASSETS: "plant and generator",
    Kind.CONDITIONS: "time and load_MW",
    Kind.MANIFEST: "file, sensor and measured_at",
    Kind.LABELS: "file, sources and generator",
}


def read_past_measurements(file: File, options: ReadOptions = NO_OPTIONS) -> list[PastMeasurement]:
    return _read(file, options, Kind.PAST_MEASUREMENTS)


def read_assets(file: File, options: ReadOptions = NO_OPTIONS) -> list[Asset]:
    return _read(file, options, Kind.ASSETS)


def read_conditions(file: File, options: ReadOptions = NO_OPTIONS) -> list[ConditionsSample]:
    return _read(file, options, Kind.CONDITIONS)


def read_manifest(file: File, options: ReadOptions = NO_OPTIONS) -> list[ManifestEntry]:
    return _read(file, options, Kind.MANIFEST)


def read_labels(file: File, options: ReadOptions = NO_OPTIONS) -> list[Label]:
    return _read(file, options, Kind.LABELS)


def _read(file: File, options: ReadOptions, kind: Kind) -> list[Any]:
    """The rows of every sheet of that kind."""
    from classifier.readers import cells
    from classifier.readers.tables import fields, listings

    if format_of(file) is not Format.SPREADSHEET:
        raise ReadError("This is not a table. Save it as .xlsx or CSV.")
    rows: list[Any] = []
    with only_read_errors():
        sheets = cells.load(file, options)
        for sheet in sheets:
            if table_kind(sheet.roles) is kind:
                with within(sheet.name if len(sheets) > 1 else None):
                    _check_length(sheet, kind, len(rows))
                    rows += listings.READERS[kind](fields.Fields(sheet, options))
    if not rows:
        raise ReadError(
            f"The table needs a header with columns such as {_COLUMNS[kind]}. Start from the template."
        )
    return rows


def _check_length(sheet: "Sheet", kind: Kind, rows_before: int) -> None:
    most = {Kind.PAST_MEASUREMENTS: limits.PAST_MEASUREMENTS, Kind.ASSETS: limits.ASSET_ROWS}
    side_by_side = len({each.qualifier for each in sheet.layout.headings if each.qualifier}) or 1
    what = "rows" if side_by_side == 1 else f"rows, at {side_by_side} side by side"
    rows = rows_before + len(sheet.body) * side_by_side
    limits.check(rows, most.get(kind, limits.TABLE_ROWS), what, "Split the table.")
