"""Export and import a labelled set as a ZIP. Unpacked, it is the folder that `statorwatch train` reads."""

import hashlib
import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile

from django.contrib.auth.models import User
from django.db import transaction

from classifier import readers
from classifier.pattern import Pattern
from classifier.readers import File, ReadError, ReadOptions, Record, archives, limits, native
from classifier.readers.errors import within
from classifier.sources import SOURCES
from classifier.training.labelled import read_labelled
from dashboard.learning.labels import actions, examples, names
from dashboard.learning.labels.examples import Example
from dashboard.learning.models import ImportedPattern
from dashboard.measurements.models import Label, Measurement, StoredPattern
from dashboard.site import audit, exports
from dashboard.site.models import AuditEntry
from dashboard.uploads.repeats import digest_of
from dashboard.uploads.validation import fit_name

TABLE, OTHER_TABLE = "labels.csv", "other-labels.csv"
PATTERNS_AT_ONCE = 50
_COLUMNS = ("file", "sources", "generator", "phase_offset_deg", "labelled_by", "labelled_at", "note")
_EXPORTED = re.compile(rf"{examples.MEASUREMENT}-(\d{{1,18}})\.npz")


def write_zip(chosen: Sequence[Example], file: IO[bytes]) -> None:
    """Export a set. Patterns stay as measured, and each row gives its sensor's phase offset."""
    rows: dict[str, list[list[exports.Cell]]] = {TABLE: []}
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for number, (each, pattern) in enumerate(examples.with_patterns(chosen)):
            exports.report(number, len(chosen), "patterns")
            path = f"patterns/{each.name}.npz"
            said = each.spelled, each.generator, each.phase_offset_deg
            row: list[exports.Cell] = [path, *said, each.labelled_by, each.labelled_at, each.note]
            rows.setdefault(TABLE if each.trains else OTHER_TABLE, []).append(row)
            archive.writestr(path, native.to_npz(pattern))
        for name, own in rows.items():
            exports.write_csv(exports.Table(name, _COLUMNS, own), table := io.BytesIO())
            archive.writestr(name, table.getvalue())


@dataclass(frozen=True)
class _Row:
    label: readers.Label
    packed: Callable[[], bytes]  # Fetches the pattern, as it is stored.
    fingerprint: str
    measurements: Sequence[Measurement]  # Of the fleet, with this very pattern.

    @property
    def finding(self) -> dict[str, str]:
        sources = "+".join(source for source in SOURCES if source in self.label.sources)
        return {
            "kind": self.label.other or (Label.Kind.SOURCES if sources else Label.Kind.UND),
            "sources": sources,
        }

    def is_like(self, label: Label | ImportedPattern) -> bool:
        return self.finding == {"kind": label.kind, "sources": label.sources}


@dataclass(frozen=True)
class ImportTally:
    labelled: int = 0  # Measurements of the fleet.
    added: int = 0  # Patterns kept for training only.
    unchanged: int = 0
    kept: int = 0  # Labels here that differ, and stay.

    def __str__(self) -> str:
        counts = {
            "Measurements labelled": self.labelled,
            "Patterns added for training only": self.added,
            "Already here": self.unchanged,
            "Labelled otherwise here, and left so": self.kept,
        }
        return " ".join(f"{what}: {count:,}." for what, count in counts.items() if count)


def prepare_import(
    file: File,
    user: User,
    replace: bool,
    progress: Callable[[float, str], None] = lambda share, step: None,
    scratch: IO[bytes] | None = None,
) -> Callable[[], ImportTally]:
    """Read and check a set, and return the function that stores all of it. Raises `ReadError`.

    `replace` lets it overrule the labels of measurements. The patterns wait in `scratch`, or else in memory.
    """
    rows = _read(file, progress, scratch or io.BytesIO())
    return lambda: _store(rows, fit_name(file.name), user, replace)


def _store(rows: list[_Row], origin: str, user: User, replace: bool) -> ImportTally:
    tally: Counter[str] = Counter()
    labels, new = [], []
    known = ImportedPattern.objects.in_bulk([row.fingerprint for row in rows], field_name="digest")
    for row in rows:
        for measurement in row.measurements:
            if measurement.label and (row.is_like(measurement.label) or not replace):
                tally["unchanged" if row.is_like(measurement.label) else "kept"] += 1
                continue
            about = {"note": f"Imported from {origin}", "phase_offset_deg": row.label.phase_offset_deg}
            labels.append(Label(measurement=measurement, **row.finding, **about))
        if not row.measurements and (twin := known.get(row.fingerprint)):
            tally["unchanged" if row.is_like(twin) else "kept"] += 1
        elif not row.measurements:
            new.append(row)
    with transaction.atomic():
        _add(new, origin, user, actions.give(labels, user))
        names.remember((m.sensor.generator_id, _generator(row)) for row in rows for m in row.measurements)
        names.pin({_generator(row) for row in new})
        summary = f"Imported {origin}: {len(labels)} labels, and {len(new)} patterns for training only"
        audit.record(user, AuditEntry.Kind.LABEL, summary)
    return ImportTally(len(labels), len(new), **tally)


@transaction.atomic
def remove_imported(action: UUID, user: User) -> int:
    rows = ImportedPattern.objects.filter(action=action)
    if removed := rows.count():
        audit.record(user, AuditEntry.Kind.LABEL, f"Removed the {removed} patterns of {rows[0].origin}")
        StoredPattern.objects.filter(pk__in=rows.values("pattern")).only("pk").delete()
    return removed


def _add(new: list[_Row], origin: str, user: User, action: UUID) -> None:
    ids: list[int] = []
    for start in range(0, len(new), PATTERNS_AT_ONCE):
        some = (StoredPattern(data=row.packed()) for row in new[start : start + PATTERNS_AT_ONCE])
        ids += [stored.pk for stored in StoredPattern.objects.bulk_create(some)]
    shared = {"origin": origin, "user": user, "action": action}
    rows = [
        ImportedPattern(
            name=fit_name(row.label.file),
            generator=_generator(row),
            pattern_id=pk,
            digest=row.fingerprint,
            phase_offset_deg=row.label.phase_offset_deg or 0,
            **row.finding | shared,
        )
        for row, pk in zip(new, ids, strict=True)
    ]
    ImportedPattern.objects.bulk_create(rows, actions.BATCH, ignore_conflicts=True)


def _generator(row: _Row) -> str:
    return fit_name(row.label.generator)


def _read(file: File, progress: Callable[[float, str], None], scratch: IO[bytes]) -> list[_Row]:
    """Read a set. A pattern that is listed twice counts once, and cannot train and test at the same time."""
    folder, labels = _tables(file)
    digests: dict[Path, str] = {}

    def records() -> Iterator[Record]:
        for number, record in enumerate(readers.unpack([File("set.zip", file.data)])):
            for name in (record.name, *(each.name for each in record.files)):
                digests[Path(name)] = digest_of(record)
            progress(min(number / len(labels), 1), "Reading the patterns")
            yield record

    patterns = read_labelled(
        labels, records(), folder, ReadOptions(), lambda each: (_put_by(each, scratch), _fingerprint(each))
    )
    originals = _measurements_by_digest(set(digests.values()))
    rows: dict[str, _Row] = {}
    for label, (packed, fingerprint) in zip(labels, patterns, strict=True):
        path = folder / label.file.replace("\\", "/")
        row = _Row(label, packed, fingerprint, _exported(path, fingerprint) or originals[digests[path]])
        first = rows.setdefault(str([each.pk for each in row.measurements] or fingerprint), row)
        if first.finding != row.finding:
            raise ReadError(
                f"Rows {first.label.row} and {label.row} give the same pattern different labels. Keep one."
            )
    return list(rows.values())


def _put_by(pattern: Pattern, scratch: IO[bytes]) -> Callable[[], bytes]:
    """Append a pattern to a file, and return the function that fetches it."""
    start, size = scratch.tell(), scratch.write(pattern.to_bytes())

    def fetch() -> bytes:
        scratch.seek(start)
        return scratch.read(size)

    return fetch


def _tables(file: File) -> tuple[Path, list[readers.Label]]:
    """Return the folder of labels.csv, as `unpack` will name it, and the rows."""
    if not file.data.startswith(b"PK"):
        raise ReadError(f"This is not a ZIP. Pack the folder that holds {TABLE} and its files.")
    archive = archives.open_zip(file.data, limits.ZIP_UNPACKED_BYTES)
    entries = {Path(each.filename): each for each in archive.infolist()}
    found = [path for path in entries if path.name == TABLE]
    if len(found) != 1:
        raise ReadError(f"The ZIP has {len(found) or 'no'} {TABLE}. Pack one folder, with one {TABLE} in it.")
    tables = []
    for path in filter(entries.__contains__, (found[0], found[0].with_name(OTHER_TABLE))):
        table = File(path.name, archives.extract(archive, entries[path]))
        # An export of other findings alone has a labels.csv without rows.
        if len(table.data.strip().splitlines()) > 1:
            with within(path.name):
                tables.append(readers.read_labels(table))
    if not tables:
        raise ReadError(f"{TABLE} has no rows. Add some, with the columns file,sources,generator.")
    return Path("set.zip", found[0].parent), list(chain(*tables))


def _measurements_by_digest(digests: set[str]) -> dict[str, list[Measurement]]:
    """Return those whose original files these are."""
    found = defaultdict(list)
    rows = Measurement.objects.filter(digest__in=digests, pattern__isnull=False)
    for measurement in rows.select_related("label", "sensor").order_by("pk"):
        found[measurement.digest].append(measurement)
    return found


def _exported(path: Path, fingerprint: str) -> list[Measurement]:
    """Return the measurement that an exported file is named after, unless another installation named it."""
    if not (match := _EXPORTED.fullmatch(path.name)):
        return []
    rows = Measurement.objects.filter(pk=match[1]).select_related("label", "sensor", "pattern")
    return [each for each in rows if each.pattern and _fingerprint(each.pattern.load()) == fingerprint]


def _fingerprint(pattern: Pattern) -> str:
    """Return a hash that is the same for a pattern and for its exported file."""
    counts, _ = native.to_matrix(pattern)
    return hashlib.sha256(repr(counts.shape).encode() + counts.tobytes()).hexdigest()
