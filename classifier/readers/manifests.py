"""Join a manifest's rows to the records that they are about."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from classifier.readers.errors import ReadError, quoted
from classifier.readers.options import ReadOptions
from classifier.readers.recording import File, Recording, SensorHint
from classifier.readers.tables import read_manifest
from classifier.readers.tables.rows import ManifestEntry

Key = tuple[PurePosixPath, PurePosixPath]  # The manifest's folder, and the path from there.


@dataclass
class Manifests:
    """A row names a file by its path from the manifest's folder."""

    rows: dict[Key, list[ManifestEntry]] = field(default_factory=dict)
    origins: dict[Key, str] = field(default_factory=dict)
    used: set[Key] = field(default_factory=set)
    lost: set[PurePosixPath] = field(default_factory=set)  # The folders of those that could not be read.

    def add(self, file: File, options: ReadOptions) -> None:
        for entry in read_manifest(file, options):
            key = _path(file.name).parent, _path(entry.file)
            self.rows.setdefault(key, []).append(entry)
            self.origins[key] = file.name

    def lose(self, manifest_name: str) -> None:
        self.lost.add(_path(manifest_name).parent)

    def lost_for(self, name: str) -> bool:
        return not self.lost.isdisjoint(_path(name).parents)

    def about(self, file_names: Sequence[str]) -> tuple[ManifestEntry, ...]:
        """The rows of the nearest manifest that names any of these."""
        paths = [_path(name) for name in dict.fromkeys(file_names)] if self.rows else []
        for folder in paths[0].parents if paths else ():
            if keys := [key for path in paths if (key := (folder, path.relative_to(folder))) in self.rows]:
                self.used.update(keys)
                return tuple(entry for key in keys for entry in self.rows[key])
        return ()

    def unused(self, elsewhere: Sequence[str]) -> Iterator[tuple[str, ReadError]]:
        others = set(map(_path, elsewhere))
        for key, entries in self.rows.items():
            path = key[0] / key[1]
            if key not in self.used and path not in others and others.isdisjoint(path.parents):
                problem = (
                    f"Row {entries[0].row} names {quoted(entries[0].file)}, which is not among the files."
                )
                yield self.origins[key], ReadError(f"{problem} Give its path from the manifest's folder.")


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").casefold())


def duration_s(entries: Sequence[ManifestEntry]) -> float | None:
    durations = {entry.duration_s for entry in entries} - {None}
    if len(durations) > 1:
        raise ReadError(
            f"The manifest gives this file several durations, from row {entries[0].row}. Keep one."
        )
    return durations.pop() if durations else None


def apply(entries: Sequence[ManifestEntry], recordings: list[Recording]) -> list[Recording]:
    """The manifest outranks the file. A row for one channel outranks a row for all of them."""
    return [_described(recording, entries, len(recordings) == 1) for recording in recordings]


def _described(recording: Recording, entries: Sequence[ManifestEntry], alone: bool) -> Recording:
    channel = (recording.channel or "").casefold()
    own = [entry for entry in entries if entry.channel and entry.channel.casefold() == channel]
    rows = own or [entry for entry in entries if not entry.channel or (alone and not channel)]
    if not rows:
        return recording
    if len({(row.sensor_hint, row.measured_at, row.conditions, row.operating_point) for row in rows}) > 1:
        raise ReadError(
            f"Rows {rows[0].row} and {rows[-1].row} of the manifest disagree on this file. Keep one."
        )
    row = rows[0]
    # A named sensor is complete, and a guess from the file's name could only contradict it.
    hint = row.sensor_hint | (SensorHint() if row.sensor_hint.sensor else recording.sensor_hint)
    unclear = (f"The manifest's {cell} was not understood, so it is inferred." for cell in row.unclear)
    return replace(
        recording,
        sensor_hint=hint,
        measured_at=row.measured_at or recording.measured_at,
        conditions=row.conditions,
        operating_point=row.operating_point,
        visit_date=row.visit_date,
        notes=(*recording.notes, *unclear),
    )
