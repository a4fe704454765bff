"""Turn a mix of files, ZIPs and folders into records, one at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from classifier.readers import formats
from classifier.readers.errors import ReadError
from classifier.readers.options import NO_OPTIONS, ReadOptions
from classifier.readers.recording import File, Recording
from classifier.readers.rows import ManifestEntry


@dataclass(frozen=True)
class Record:
    """Files that belong together, or the reason why they could not be opened."""

    name: str
    files: tuple[File, ...] = ()
    manifest: tuple[ManifestEntry, ...] = ()  # The manifest's rows about these files.
    error: ReadError | None = None

    @property
    def kind(self) -> formats.Kind:
        return formats.kind_of(self.files[0]) if len(self.files) == 1 else formats.Kind.MEASUREMENT

    def read(self, options: ReadOptions = NO_OPTIONS) -> list[Recording]:
        """As `read`, with what the manifest says filled in. Raises `error` if there is one."""
        if self.error:
            raise self.error
        return formats.read(self.files, options)


def unpack(sources: Iterable[File | Path], options: ReadOptions = NO_OPTIONS) -> Iterator[Record]:
    """Never raises: a file that cannot be opened gives a record with an `error`."""
    for source in sources:
        if isinstance(source, File):
            yield Record(source.name, (source,))
        elif source.is_dir():
            yield from unpack(sorted(path for path in source.iterdir() if path.name != "labels.csv"))
        elif source.is_file():
            yield Record(str(source), (File(str(source), source.read_bytes()),))
        else:
            yield Record(str(source), error=ReadError("There is no such file. Check the path."))
