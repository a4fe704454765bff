"""Turn a mix of files, ZIPs and folders into records, one at a time."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from classifier.readers import archives, limits
from classifier.readers.errors import ReadError
from classifier.readers.formats.signatures import Format, format_of
from classifier.readers.manifests import Manifests
from classifier.readers.options import NO_OPTIONS, ReadOptions
from classifier.readers.record import Record
from classifier.readers.recording import File
from classifier.readers.words import names

_LITTER = re.compile(
    r"(^|/)(__MACOSX/|(\.[^/]*|~\$[^/]*|Thumbs\.db|desktop\.ini|labels\.csv)$)", re.IGNORECASE
)


@dataclass(frozen=True)
class _Entry:
    name: str
    load: Callable[[], bytes]

    def file(self) -> File:
        return File(self.name, self.load())


@dataclass
class _Batch:
    options: ReadOptions
    manifests: Manifests
    # ZIPs inside a ZIP share its allowance.
    entries: int = 0
    unpacked_bytes: int = 0


def unpack(
    sources: Iterable[File | Path], options: ReadOptions = NO_OPTIONS, elsewhere: Sequence[str] = ()
) -> Iterator[Record]:
    """In the order given. Never raises: what cannot be opened gives a record with an `error`.

    A manifest is applied and not yielded. `options` settle how it is read. `elsewhere` names the files of
    the same folder that are sent separately, so that the manifest's rows about them are no fault.
    """
    entries = [entry for source in sources for entry in _entries(source)]
    batch = _Batch(options, Manifests())
    yield from _records(entries, batch, depth=0)
    for name, error in batch.manifests.unused([*elsewhere, *map(names.record_name, _paired(elsewhere))]):
        yield Record(name, error=error)


def plan(file_names: Sequence[str]) -> tuple[list[list[str]], list[str]]:
    """For sending a folder piecemeal: the names of each record's files, and those of the manifests."""
    kept = [name for name in file_names if not _is_litter(name)] or file_names
    records = _paired([name for name in kept if not _is_manifest(name)])
    return (records, list(filter(_is_manifest, kept))) if records else (_paired(kept), [])


def _paired(file_names: Sequence[str]) -> list[list[str]]:
    return [[file_names[index] for index in indices] for indices in names.pair(file_names)]


def _entries(source: File | Path) -> Iterator[_Entry]:
    if isinstance(source, File):
        yield _Entry(source.name, lambda: source.data)
    elif not os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises where it lacks permission)
        yield _Entry(str(source), partial(_load, source))
    else:
        yield from (_Entry(str(path), partial(_load, path)) for path in walk(source) or [source])


def walk(top: Path) -> list[Path]:
    """The files below a folder, and any folder that cannot be listed."""
    paths: list[Path] = []
    refusals: list[OSError] = []
    for folder, folders, files in os.walk(top, onerror=refusals.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(folder, name) for name in files]
    paths += [Path(error.filename) for error in refusals]
    return sorted(path for path in paths if not _is_litter(str(path)))


def _load(path: Path) -> bytes:
    try:
        if path.is_dir():
            os.listdir(path)  # noqa: PTH208 (only for its error)
            raise ReadError("The folder holds no measurement files. Check the path.")
        if not path.is_file():
            raise ReadError("There is no such file. Check the path.")
        limits.check_file_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise ReadError(
            f"It cannot be opened ({error.strerror}). Check the path and its permissions."
        ) from error


def _is_litter(name: str) -> bool:
    return _LITTER.search(name.replace("\\", "/")) is not None


def _is_zip(file: File) -> bool:
    with suppress(ReadError):  # Reading it then gives the same error.
        return format_of(file) is Format.ZIP
    return False


def _is_manifest(name: str) -> bool:
    path = File(name.lower(), b"").path
    return "manifest" in path.stem and path.suffix in (".csv", ".tsv", ".txt", ".xlsx")


def _records(entries: list[_Entry], batch: _Batch, depth: int) -> Iterator[Record]:
    if len(entries) > 1:  # A file given by itself always gets an answer.
        entries = [entry for entry in entries if not _is_litter(entry.name)]
        yield from _take_manifests([entry for entry in entries if _is_manifest(entry.name)], batch)
        entries = [entry for entry in entries if not _is_manifest(entry.name)]
    for indices in names.pair([entry.name for entry in entries]):
        file_names = [entries[index].name for index in indices]
        name = names.record_name(file_names)
        manifest = batch.manifests.about([name, *file_names])
        try:
            files = tuple(entries[index].file() for index in indices)
            inside = _inside(files[0], batch, depth) if _is_zip(files[0]) else None
        except ReadError as error:
            yield Record(name, error=error)
        else:
            record = Record(name, files, manifest, lost_manifest=batch.manifests.lost_for(name))
            yield from _records(inside, batch, depth + 1) if inside else [record]


def _take_manifests(entries: list[_Entry], batch: _Batch) -> Iterator[Record]:
    for entry in entries:
        try:
            batch.manifests.add(entry.file(), batch.options)
        except ReadError as error:
            batch.manifests.lose(entry.name)
            yield Record(entry.name, error=error)


def _inside(file: File, batch: _Batch, depth: int) -> list[_Entry]:
    limits.check(depth + 1, limits.ZIP_DEPTH, "ZIPs inside one another", "Unpack the inner ones.")
    archive = archives.open_zip(file.data, limits.ZIP_UNPACKED_BYTES)
    members = [
        each for each in archive.infolist() if each.filename[-1:] != "/" and not _is_litter(each.filename)
    ]
    if not members:
        raise ReadError("The ZIP holds no files. Pack it again.")
    entries = len(members) + (batch.entries if depth else 0)
    unpacked_bytes = sum(member.file_size for member in members) + (batch.unpacked_bytes if depth else 0)
    limits.check_entries(entries)
    limits.check_size(unpacked_bytes, limits.ZIP_UNPACKED_BYTES, "Unpacked, the outer ZIP", "Split it.")
    batch.entries, batch.unpacked_bytes = entries, unpacked_bytes
    members.sort(key=lambda member: member.filename)
    return [
        _Entry(f"{file.name}/{each.filename}", partial(archives.extract, archive, each)) for each in members
    ]
