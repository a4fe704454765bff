"""What a file's name says: the record that it is a part of, when it was measured, and where."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from classifier.readers.options import ReadOptions
from classifier.readers.parsing import dates
from classifier.readers.recording import SensorHint

OMICRON_SUFFIXES = {"PD", "PH"}
_PART = re.compile(r"(.*)(?:-(A|P|Ti|SG)\.txt|\.(PD|PH))", re.IGNORECASE | re.DOTALL)
_DATE = re.compile(
    r"(?<!\d)(?:(?P<year>(?:19|20)\d\d)(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)"
    r"|(?P<year_last>\d\d[-.]\d\d[-.](?:19|20)\d\d))"
    r"(?:[-_T ]*(?P<hour>[01]\d|2[0-3])(?P<colon>[-_.:h]?)(?P<minute>[0-5]\d)"
    r"(?:(?P=colon)(?P<second>[0-5]\d))?(?P<utc>Z)?)?(?!\d)"
)
_PHASES = {"A": "A", "B": "B", "C": "C", "U": "A", "V": "B", "W": "C", "L1": "A", "L2": "B", "L3": "C"}


class Part(NamedTuple):
    """One of the files of a record that comes in several."""

    record_name: str
    suffix: str  # In capitals, without punctuation: "A" for -A.txt.

    @property
    def is_omicron(self) -> bool:
        return self.suffix in OMICRON_SUFFIXES


def part_of(name: str) -> Part | None:
    match = _PART.fullmatch(name)
    return Part(match[1], (match[2] or match[3]).upper()) if match else None


def pair(names: Sequence[str]) -> list[list[int]]:
    """Group the indices of the names into records, in the order given."""
    records: dict[object, list[int]] = {}
    for index, part in enumerate(map(part_of, names)):
        key = (part.record_name.casefold(), part.is_omicron) if part else index
        records.setdefault(key, []).append(index)
    return list(records.values())


def record_name(file_names: Sequence[str]) -> str:
    part = part_of(file_names[0])
    return part.record_name if part and len(file_names) > 1 else file_names[0]


def stator_phase(text: str) -> str | None:
    return _PHASES.get(re.sub(r"^PH(ASE)?[-_ ]*", "", text.strip().upper()))


def measured_at(name: str, options: ReadOptions) -> datetime | None:
    if not (match := _DATE.search(name)):
        return None
    text = match["year_last"] or f"{match['year']}-{match['month']}-{match['day']}"
    if match["hour"]:
        text += f" {match['hour']}:{match['minute']}:{match['second'] or '00'}{match['utc'] or ''}"
    return dates.parse(text, dates.day_comes_first([text], options))


def channel(name: str) -> str | None:
    return _word(r"(ch(?:annel)?[-_ ]?\d{1,2})", name)


def sensor_hint(name: str) -> SensorHint:
    generator = _word(r"((?:g|u|(?:gen|generator|unit)[-_ ]?)\d{1,2})", name)
    phase = _word(r"(ph(?:ase)?[-_ ]?[abcuvw]|l[123])", name) or (generator and _word("([abc])", name))
    return SensorHint(generator=generator, phase=stator_phase(phase) if phase else None)


def _word(pattern: str, name: str) -> str | None:
    match = re.search(rf"(?<![^\W_]){pattern}(?![^\W_])", name, re.IGNORECASE)
    return match[1] if match else None
