"""Tell what a file is, from its content, and hand it to its reader.

Readers of text and workbooks are imported when they are needed, so that reading an `.npz` starts quickly.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from classifier.readers import archives, attachments, limits, matlab, names, native, omicron
from classifier.readers.errors import AmbiguousError, ReadError, only_read_errors, quoted, within
from classifier.readers.kinds import Kind, table_kind
from classifier.readers.options import NO_OPTIONS, ReadOptions
from classifier.readers.recording import File, Recording, SensorHint

_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "xml": rb"(\xef\xbb\xbf)?\s*<[?!A-Za-z]|\xff\xfe<\0|\xfe\xff\0<",
    "old office": rb"\xd0\xcf\x11\xe0",
    "other archive": rb"7z\xbc\xaf|Rar!|\x1f\x8b",
}
_REFUSALS = {
    "empty": "The file is empty. Copy or export it again.",
    "zip": "This is a ZIP, which may hold many records. Upload it as a batch, or unpack it.",
    "old office": "This is an old .xls file, or has a password. Save it as .xlsx without one, or as CSV.",
    "other office": "This kind of office document is not read. Save the table as .xlsx or CSV.",
    "other archive": "This kind of archive is not read. Unpack it, or pack it as a ZIP.",
}


def kind_of(file: File) -> Kind:
    """Never raises."""
    return kinds_of(file)[0]


def kinds_of(file: File) -> list[Kind]:
    """A workbook without a pattern may hold tables of several kinds."""
    with suppress(ReadError), only_read_errors():
        form = _form(file)
        if form == "zip":
            return [Kind.ARCHIVE]
        if attachments.media_type(file):
            return [Kind.ATTACHMENT]
        if form == "table":
            from classifier.readers import table

            # The header tells the kind, so an unclear decimal mark must not stop this.
            sheets = table.load(file, ReadOptions(decimal_mark="point"))
            kinds = list(dict.fromkeys(filter(None, (table_kind(sheet.roles) for sheet in sheets))))
            if kinds and Kind.MEASUREMENT not in kinds:
                return kinds
    return [Kind.MEASUREMENT]


def is_archive(file: File) -> bool:
    with suppress(ReadError):
        return _form(file) == "zip"
    return False


def check_is_table(file: File) -> None:
    if (form := _form(file)) != "table":
        raise ReadError(_REFUSALS.get(form, "This is not a table. Save it as .xlsx or CSV."))


def read(files: Sequence[File], options: ReadOptions = NO_OPTIONS) -> list[Recording]:
    """Read one record, which may come in parts. It gives one recording for each channel or sheet."""
    if len(names.pair([file.name for file in files])) != 1:
        raise ReadError("These files are not the parts of one record. Send each record by itself, or a ZIP.")
    # Damaged bytes overflow. What comes of it is refused where the values are checked.
    with only_read_errors(), np.errstate(all="ignore"):
        recordings = _read_parts(files, options) if _is_in_parts(files) else _read_file(files[0], options)
    limits.check_channels(len(recordings))
    named = [_with_name(each, files, len(recordings) > 1, options) for each in recordings]
    return _of_channel(named, options.channel) if options.channel else named


def record_name(file_names: Sequence[str]) -> str:
    part = names.part_of(file_names[0])
    return part[0] if part and len(file_names) > 1 else file_names[0]


def _form(file: File) -> str:
    limits.check_file_size(len(file.data))
    if not file.data or (len(file.data) < 1000 and not file.data.strip(b" \t\r\n\0\xef\xbb\xbf\xff\xfe")):
        return "empty"
    if file.data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_form(file)
    if attachments.media_type(file):
        return "attachment"
    return next((form for form, start in _SIGNATURES.items() if re.match(start, file.data[:1000])), "table")


def _zip_form(file: File) -> str:
    entries = archives.open_zip(file.data, limits.ZIP_UNPACKED_BYTES).namelist()
    if "xl/workbook.xml" in entries:
        return "table"
    if "[Content_Types].xml" in entries or "mimetype" in entries:
        return "other office"
    arrays = entries and all(entry.endswith(".npy") for entry in entries)
    return "npz" if arrays and file.path.suffix.lower() != ".zip" else "zip"


def _is_in_parts(files: Sequence[File]) -> bool:
    """A lone "G1-A.txt" is more likely phase A's table, unless it is a single line."""
    if not (part := names.part_of(files[0].name)):
        return False
    return len(files) > 1 or part[1] in ("PD", "PH") or b"\n" not in files[0].data[:100_000].strip()


def _read_parts(files: Sequence[File], options: ReadOptions) -> list[Recording]:
    parts = {part[1]: file for file in files if (part := names.part_of(file.name))}
    if len(parts) < len(files):
        raise ReadError("One part of this record was given twice. Give each of its files once.")
    for file in files:
        with within(file.path.name):
            limits.check_file_size(len(file.data))
            if not file.data:
                raise ReadError(_REFUSALS["empty"])
    if parts.keys() & {"PD", "PH"}:
        return omicron.read(parts, options)
    from classifier.readers import split_lists

    return split_lists.read(parts, options)


def _read_file(file: File, options: ReadOptions) -> list[Recording]:
    form = _form(file)
    if form in _REFUSALS:
        raise ReadError(_REFUSALS[form])
    if media_type := attachments.media_type(file):
        attachments.refuse(file, media_type)
    if form == "xml":
        from classifier.readers import uhf_xml

        return uhf_xml.read(file, options)
    if form == "table":
        from classifier.readers import sheets

        return sheets.read(file, options)
    return {"npz": native.read, "npy": native.read_npy, "mat": matlab.read}[form](file, options)


def _with_name(recording: Recording, files: Sequence[File], several: bool, options: ReadOptions) -> Recording:
    """Name it, and take from the file's name what the content did not say."""
    name, stem = record_name([file.name for file in files]), record_name([file.path.name for file in files])
    if recording.measured_at is None:
        try:
            recording = replace(recording, measured_at=names.measured_at(stem, options))
        except AmbiguousError as error:
            notes, doubts = (*recording.notes, str(error)), (*recording.doubts, error.option)
            recording = replace(recording, notes=notes, doubts=doubts)
    channel = recording.channel or ""
    hint = SensorHint(phase=names.stator_phase(channel)) | names.sensor_hint(channel) | recording.sensor_hint
    return replace(
        recording,
        name=f"{name} [{channel}]" if several else name,
        channel=recording.channel or names.channel(stem),
        sensor_hint=hint | names.sensor_hint(stem if len(files) > 1 else files[0].path.stem),
    )


def _of_channel(recordings: list[Recording], channel: str) -> list[Recording]:
    """A file without channels has nothing to choose from, so the option does not apply to it."""
    chosen = [each for each in recordings if (each.channel or channel).casefold() == channel.casefold()]
    if not chosen:
        present = ", ".join(quoted(each.channel) for each in recordings)
        raise AmbiguousError(f"There is no channel {quoted(channel)}. Choose from {present}.", "channel")
    return chosen
