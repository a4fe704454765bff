"""Tell what a heading of a pulse list or a matrix means, or a key in the rows above one."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from classifier.readers.parsing.units import AMPLITUDE_UNITS, folded, unit_named
from classifier.readers.parsing.vocabulary import PLANT_WORDS, SENSOR_WORDS

LONGEST = 200  # Characters. The rest of a heading is not looked at.
# By role, the names of a column in lower case and without spaces.
_NAMES = {
    "phase": "phase phaseangle angle phi fase phasenwinkel winkel angulo phaseposition statorphase",
    "phase_bin": "phasebin phaseindex phasewindow",
    "amplitude": "amplitude amp ampl magnitude mag charge apparentcharge q qiec level height amplitud ladung",
    "count": "count counts n pulses numberofpulses hits quantity anzahl",
    "time": "time t elapsed elapsedtime zeit uhrzeit temps heure tiempo tempo hora",
    "cycle": "cyclenumber cycleno cycleindex",
    "channel": "channel ch chan kanal canal",
    "date": "date datetime dateandtime timestamp measured measuredat measuredon measurementdate"
    " measurementtime testdate datum fecha",
    "duration": "duration acquisitiontime measuringtime recordlength dauer",
    "cycles": "numberofcycles ncycles",
    "line_hz": "line linefrequency linefreq frequency mainsfrequency powerfrequency gridfrequency",
    "range": "range amplituderange",
    "unit": "unit units amplitudeunit",
    "plant": f"plantname {PLANT_WORDS.replace('_', '')}",
    "generator": "generator generatorname generatorid gen machine groupe generador gerador maschine",
    "sensor": f"sensorname sensorid {SENSOR_WORDS}",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_ROLES_OF_UNITS = dict.fromkeys(AMPLITUDE_UNITS, "amplitude") | {
    "degrees": "phase",
    "radians": "phase",
    "cycles": "cycles",
    "s": "time",
    "ms": "time",
}
_FILLERS = {"pd", "pulse", "peak", "in", "discharge", "value", "avg"}
_QUALIFIER = re.compile(r"(ch|channel|l|g|u|gen|unit)?\d+|[abcuvw]|ch|channel|unit")


@dataclass(frozen=True)
class Heading:
    text: str
    role: str | None = None
    unit: str | None = None
    qualifier: str = ""  # Which of several like columns this is, such as "ch2".
    utc: bool = False


@lru_cache(4096)
def heading(text: str) -> Heading:
    words = _words(text[:LONGEST])
    utc = "utc" in words
    words = [word for word in words if word != "utc"]
    if role := _ROLES.get("".join(words)):
        return Heading(text, role, utc=utc)
    words, unit = _without_unit(words)
    # Failing that, brackets may hold a remark or a unit that we do not know.
    name, remark = re.split(r"[(\[]|$", text[:LONGEST], maxsplit=1)
    remarked = next(filter(None, map(unit_named, _words(remark))), remark.strip(")] ") or None)
    unknown = Heading(text, None, unit)
    whole, before_brackets = Heading(text, unit=unit, utc=utc), Heading(text, unit=unit or remarked, utc=utc)
    bracketed = bool(remark)
    return (
        _with_role(whole, words, bracketed) or _with_role(before_brackets, _words(name), bracketed) or unknown
    )


def _with_role(start: Heading, words: list[str], bracketed: bool) -> Heading | None:
    """What the words name: by themselves, or once a qualifier such as "ch2" is set apart."""
    kept = [word for word in words if word not in _FILLERS]
    if role := _ROLES.get("".join(kept)):
        if start.unit == "C" and not bracketed and kept != ["charge"]:
            return replace(
                start, role=role, unit=None, qualifier="c"
            )  # The third stator phase, not coulombs.
        return replace(start, role=role, unit=None if start.utc else start.unit)
    qualifiers = [word for word in kept if _QUALIFIER.fullmatch(word)]
    role = _role("".join(word for word in kept if word not in qualifiers), start.unit)
    return replace(start, role=role, qualifier=" ".join(qualifiers)) if role else None


def _without_unit(words: list[str]) -> tuple[list[str], str | None]:
    """The unit is the last word, or the last two as in "deg C". It may be given twice."""
    for length in (2, 1):
        if len(words) >= length and (unit := unit_named("".join(words[-length:]))):
            rest, again = _without_unit(words[:-length])
            return rest if again == unit else words[:-length], unit
    return words, None


def _role(name: str, unit: str | None) -> str | None:
    if not name or (unit in AMPLITUDE_UNITS and name == "phase"):
        return _ROLES_OF_UNITS.get(unit or "")
    return _ROLES.get(name)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|°[cf]?|%", folded(text))
