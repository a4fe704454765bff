"""Text and workbooks to sheets of cells. This package imports polars, so import it only when it is needed."""

from classifier.readers.cells import text, workbook
from classifier.readers.cells.sheet import Sheet
from classifier.readers.options import ReadOptions
from classifier.readers.recording import File


def load(file: File, options: ReadOptions) -> list[Sheet]:
    """The sheets of a workbook, or the one sheet of a text file."""
    if file.data.startswith(b"PK"):
        return workbook.load(file.data, options)
    return [text.load(file.data, options)]
