"""Find the time zone that a heading, a title or a file's name states."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from itertools import groupby
from typing import NamedTuple
from zoneinfo import ZoneInfo

from classifier.readers.parsing.units import folded

# None of these is trusted: CST is in China, Cuba and Chicago, and many write EST all summer.
ABBREVIATION = (
    r"(?<![A-Za-z])(?:(?:A[CEKW]?|[CEHMNP]|NZ)[SD]T|[CEMW]ES?T|[CEMP]T|ME[SD]?Z|H[AN][ACEPRT]|BRS?T|SAST"
    r"|[BIJK]ST|CLS?T|ART|COT|PET|PYS?T|UYT|VET|SGT|HKT|MSK|[CEW]AT|WIB)(?![A-Za-z])"
)
_SHIFT = r"([-+]) ?(0?\d|1[0-4])(?:[:h]?([0-5]\d)?)(?![\d.,]?\d)"
# It takes a folded text, as the patterns below do.
OFFSET = re.compile(
    r"(?<![a-z])(?:utc|gmt|zulu|(?:coordinated )?universal time|greenwich mean time"
    r"|(?:koordinierte )?weltzeit|temps universel(?: coordonne)?"
    rf"|(?:tiempo|tempo|hora) universal(?: coord[ie]nad[oa])?)(?: ?{_SHIFT})?"
    r"(?![a-z])"
)
_KEY = re.compile(
    r"\b(?:time[ _]?zone|tz|utc[ _]offset|fuseau(?: horaire)?|(?:zona|huso|fuso) horari[ao]|zeitzone)\b"
    r"[\s:=]+([^\t]+)"
)
_IN_WORDS = re.compile(
    r"\b(?:(?:standard|daylight|summer|eastern|central|mountain|pacific|atlantic) (?:\w+ )?time"
    r"|heure (?:normale|avancee|d.ete|d.hiver|de l.est)"
    r"|(?:sommer|winter|normal)zeit|horario de (?:brasilia|verao|verano|invierno))\b"
    r"|\((?:eastern|central|mountain|pacific|[-+]\d\d:?\d\d)\)"
)
_REGION = re.compile(r"\b(?:Africa|America|Asia|Atlantic|Australia|Canada|Europe|Pacific|US)(?:/[\w-]+)+")
_OF_TIME = re.compile(r"\d:\d\d|\b(?:time|heure|hora|date|fecha|datum)|zeit")
_LOCAL = re.compile(r"\b(?:local|locale|lokal|lokalzeit|ortszeit|plant|site)\b")
_PLAIN_WORDS = (
    "all time times timestamp timestamps date dates and are is in given shown stated note local"
    " toutes tous les heure heures horodatages et sont en exprimees indiquees locale"
    " todas todos las los hora horas horario horarios fecha fechas y estan son nota"
    " as os data datas e estao em"
    " alle zeit zeiten uhrzeit uhrzeiten zeitangaben zeitstempel datum und sind angaben hinweis ortszeit"
)
_PLAIN = set(_PLAIN_WORDS.split())


class Zone(NamedTuple):
    offset: str | None = None  # Such as UTC or UTC+01:00.
    unclear: str = ""  # The words that name a zone which gives no sure offset.


def offset_of(match: re.Match[str]) -> str:
    """Write a match of `OFFSET` as UTC or UTC+01:00."""
    shift = f"{match[1]}{match[2]:0>2}:{match[3] or '00'}" if match[1] else "+00:00"
    return "UTC" if shift[1:] == "00:00" else f"UTC{shift}"


def fixed(offset: str) -> tzinfo:
    return datetime.fromisoformat(f"2000-01-01T00:00{offset[3:] or 'Z'}").tzinfo or UTC


def clock_of(zone: Zone) -> tzinfo | None:
    """Return the zone's rules, if it is an offset or a name such as Europe/Paris."""
    if region := _REGION.search(zone.unclear):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(region[0])
    return fixed(zone.offset) if zone.offset else None


def unclear_in(heading: str) -> str:
    """Return the words by which a date's heading names a zone without its offset."""
    any_capitals = re.search(r"(?<=[(\[])(?!ZEIT|TEXT|LT)[A-Z]{1,4}T(?=[)\]])", heading)
    found = re.search(ABBREVIATION, heading.upper().replace(" ET ", " ")) or _REGION.search(heading)
    found = found or any_capitals or _IN_WORDS.search(folded(heading))
    return found[0].strip("()") if found else ""


def stated_in(rows: Iterable[list[str]]) -> Zone:
    """Return the zone of rows such as "All times UTC". Two different ones are unclear."""
    lines = ("\t".join(cell.strip() for cell, _ in groupby(row[:50]) if cell.strip()) for row in rows)
    found = list(dict.fromkeys(zone for line in lines for zone in _in_line(line[:500])))
    if len(found) > 1:
        return Zone(unclear=" or ".join(each.offset or each.unclear[:20] for each in found[:2]))
    return found[0] if found else Zone()


def _in_line(line: str) -> Iterator[Zone]:
    if key := _KEY.search(folded(line)):
        value = key[1].strip(" :=.")
        if match := OFFSET.fullmatch(value) or re.fullmatch(_SHIFT, value):
            yield Zone(offset_of(match))
        elif value and (OFFSET.search(value) or not _LOCAL.search(value)):
            # Also "(UTC+01:00) Berlin", which is an hour out all summer.
            yield Zone(unclear=line.replace("\t", " "))
        return
    for clause in re.split(r"[\t;|]|[.,](?!\d)| [-–] (?!\d)", re.sub(r"(?<=\))[:=\t]\s*\d.*", "", line)):
        text = folded(clause)
        if match := OFFSET.search(text):
            # A lone UTC takes its sense from the rest of the line.
            words = re.findall(r"\w+", OFFSET.sub(" ", text if text != match[0] else folded(line), 1))
            yield Zone(offset_of(match)) if set(words) <= _PLAIN else Zone(unclear=clause.strip())
        elif _IN_WORDS.search(text) or _names_zone_of_times(clause, line):
            yield Zone(unclear=clause.strip())


def _names_zone_of_times(clause: str, line: str) -> bool:
    """Tell "Times in EST" from "CENTRALE EST", which is a plant."""
    is_named = re.search(ABBREVIATION, re.sub(r"(?<=\w )ET(?= \w)", "", clause)) or _REGION.search(clause)
    return bool(is_named and _OF_TIME.search(folded(clause if " " in clause.strip() else line)))
