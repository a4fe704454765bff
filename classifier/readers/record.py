"""One record: what kind of thing it is, and its recordings with their names, times and sensors."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from classifier.readers import formats, limits, manifests
from classifier.readers.errors import AmbiguousError, ReadError, only_read_errors, quoted
from classifier.readers.formats.signatures import Format, format_of
from classifier.readers.kinds import Kind, table_kind
from classifier.readers.options import NO_OPTIONS, ReadOptions
from classifier.readers.parsing import names
from classifier.readers.recording import File, Recording, SensorHint
from classifier.readers.tables.rows import ManifestEntry


@dataclass(frozen=True)
class Record:
    """Files that belong together, or the reason why they could not be opened."""

    name: str
    files: tuple[File, ...] = ()
    manifest: tuple[ManifestEntry, ...] = ()  # The manifest's rows about these files.
    error: ReadError | None = None
    lost_manifest: bool = False  # A manifest in or above its folder could not be read.

    @cached_property
    def kinds(self) -> list[Kind]:
        """A workbook without a pattern may hold tables of several kinds. Never raises."""
        if len(self.files) == 1:
            with suppress(ReadError), only_read_errors():
                return _kinds_of(self.files[0])
        return [Kind.MEASUREMENT]

    @property
    def kind(self) -> Kind:
        return self.kinds[0]

    def read(self, options: ReadOptions = NO_OPTIONS) -> list[Recording]:
        """As `read`, with what the manifest says filled in. Raises `error` if there is one."""
        if self.error:
            raise self.error
        if not options.duration_s and (duration_s := manifests.duration_s(self.manifest)):
            options = replace(options, duration_s=duration_s)
        return manifests.apply(self.manifest, read(self.files, options))

    def sensor_hint(self, options: ReadOptions) -> SensorHint:
        """Where it says that it is from: by its manifest, then its content, then its name. Never raises."""
        listed = self.manifest[0].sensor_hint if self.manifest else SensorHint()
        if listed.sensor or (listed.plant and listed.generator and listed.phase):
            return listed
        with suppress(ReadError):
            if (
                len(self.files) == 1 and format_of(self.files[0]) is Format.NATIVE
            ):  # It has no field for that.
                return listed | names.sensor_hint(self.files[0].path.stem)
            return self.read(options)[0].sensor_hint
        return listed


def read(files: Sequence[File], options: ReadOptions = NO_OPTIONS) -> list[Recording]:
    """Read one record, which may come in parts. It gives one recording for each channel or sheet."""
    if len(names.pair([file.name for file in files])) != 1:
        raise ReadError("These files are not the parts of one record. Send each record by itself, or a ZIP.")
    # Damaged bytes overflow. What comes of it is refused where the values are checked.
    with only_read_errors(), np.errstate(all="ignore"):
        recordings = formats.read(files, options)
    limits.check_channels(len(recordings))
    named = [_with_name(each, files, len(recordings) > 1, options) for each in recordings]
    return _of_channel(named, options.channel) if options.channel else named


def _kinds_of(file: File) -> list[Kind]:
    match format_of(file):
        case Format.ZIP:
            return [Kind.ARCHIVE]
        case Format.ATTACHMENT:
            return [Kind.ATTACHMENT]
        case Format.SPREADSHEET:
            return _kinds_of_sheets(file)
    return [Kind.MEASUREMENT]


def _kinds_of_sheets(file: File) -> list[Kind]:
    from classifier.readers import cells

    # The header tells the kind, so an unclear decimal mark must not stop this.
    sheets = cells.load(file, ReadOptions(decimal_mark="point"))
    kinds = list(dict.fromkeys(filter(None, (table_kind(sheet.roles) for sheet in sheets))))
    return kinds if kinds and Kind.MEASUREMENT not in kinds else [Kind.MEASUREMENT]


def _with_name(recording: Recording, files: Sequence[File], several: bool, options: ReadOptions) -> Recording:
    """Name it, and take from the file's name what the content did not say."""
    name = names.record_name([file.name for file in files])
    without_folders = names.record_name([file.path.name for file in files])
    stem = without_folders if len(files) > 1 else files[0].path.stem
    if recording.measured_at is None:
        recording = _with_time_in_name(recording, name, options)
    channel = recording.channel or ""
    by_channel = SensorHint(phase=names.stator_phase(channel)) | names.sensor_hint(channel)
    return replace(
        recording,
        name=f"{name} [{channel}]" if several else name,
        channel=recording.channel or names.channel(without_folders),
        sensor_hint=by_channel | recording.sensor_hint | names.sensor_hint(stem),
    )


def _with_time_in_name(recording: Recording, name: str, options: ReadOptions) -> Recording:
    try:
        return replace(recording, measured_at=names.measured_in(name, options))
    except AmbiguousError as error:
        return replace(
            recording, notes=(*recording.notes, str(error)), doubts=(*recording.doubts, error.option)
        )


def _of_channel(recordings: list[Recording], channel: str) -> list[Recording]:
    """A file without channels has nothing to choose from, so the option does not apply to it."""
    chosen = [each for each in recordings if (each.channel or channel).casefold() == channel.casefold()]
    if not chosen:
        present = ", ".join(quoted(each.channel) for each in recordings)
        raise AmbiguousError(f"There is no channel {quoted(channel)}. Choose from {present}.", "channel")
    return chosen
