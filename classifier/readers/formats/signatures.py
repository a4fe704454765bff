"""Tell a file's format from its content."""

import re
from enum import Enum, auto

from classifier.readers import archives, limits
from classifier.readers.errors import ReadError
from classifier.readers.formats import attachments
from classifier.readers.recording import File

EMPTY = "The file is empty. Copy or export it again."
SIGNATURE_BYTES = 1000


class Format(Enum):
    SPREADSHEET = auto()  # A workbook, or text. Text has no signature, so it is whatever nothing else is.
    NATIVE = auto()
    NPZ = auto()  # Any other set of named arrays.
    NPY = auto()
    MATLAB = auto()
    XML = auto()
    ZIP = auto()
    ATTACHMENT = auto()


_SIGNATURES = {
    Format.NPY: rb"\x93NUMPY",
    Format.MATLAB: rb"MATLAB \d\.\d MAT-file",
    Format.XML: rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]|\xff\xfe<\0|\xfe\xff\0<",
}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_OTHER_ARCHIVES = (b"7z\xbc\xaf", b"Rar!", b"\x1f\x8b")
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_BLANK = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"  # With the bytes of byte-order marks.


def format_of(file: File) -> Format:
    """Raises `ReadError` for an empty file, and for the formats that we know and do not read."""
    limits.check_file_size(len(file.data))
    start = file.data[:SIGNATURE_BYTES]
    if len(start) < SIGNATURE_BYTES and not start.strip(_BLANK):
        raise ReadError(EMPTY)
    if start.startswith(_OLD_OFFICE):
        raise ReadError(
            "This is an old .xls file, or has a password. Save it as .xlsx without one, or as CSV."
        )
    if start.startswith(_OTHER_ARCHIVES):
        raise ReadError("This kind of archive is not read. Unpack it, or pack it as a ZIP.")
    if start.startswith(_ZIP):
        return _format_of_zip(file)
    if attachments.media_type(file):
        return Format.ATTACHMENT
    return next((each for each, mark in _SIGNATURES.items() if re.match(mark, start)), Format.SPREADSHEET)


def _format_of_zip(file: File) -> Format:
    entries = archives.open_zip(file.data, limits.ZIP_UNPACKED_BYTES).namelist()
    if "xl/workbook.xml" in entries:
        return Format.SPREADSHEET
    if "[Content_Types].xml" in entries or "mimetype" in entries:
        raise ReadError("This kind of office document is not read. Save the table as .xlsx or CSV.")
    if (
        file.path.suffix.lower() == ".zip"
        or not entries
        or not all(name.endswith(".npy") for name in entries)
    ):
        return Format.ZIP
    return Format.NATIVE if {"counts.npy", "amplitude_range.npy"} <= set(entries) else Format.NPZ
