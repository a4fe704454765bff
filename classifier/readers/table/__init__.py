"""Bytes to tables, for all readers. This package imports polars, so import it only when it is needed."""

from classifier.readers.options import ReadOptions
from classifier.readers.recording import File
from classifier.readers.table import text, workbook
from classifier.readers.table.sheet import Sheet


def load(file: File, options: ReadOptions) -> list[Sheet]:
    """The sheets of a workbook, or the one sheet of a text file."""
    if file.data.startswith(b"PK"):
        return workbook.load(file.data, options)
    return [text.load(file.data, options)]
