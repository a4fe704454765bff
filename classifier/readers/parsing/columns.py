"""Tell from its heading what a column of a table holds, in which unit, and for which sensor."""

import re
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from classifier.readers.parsing import zones
from classifier.readers.parsing.units import AMPLITUDE_UNITS, folded, unit_named
from classifier.readers.parsing.vocabulary import FIGURES, FILLERS, GENERATOR_WORDS, ROLES, SIDE_BY_SIDE

LONGEST = 200  # Characters. The rest of a heading is not looked at.
LEAST_LIKENESS = 82  # Of 100, for a misspelt heading.
_POSITIVE, _NEGATIVE = r"pos(?:iti\w+)?|plus|mais|mas", r"neg(?:ati\w+)?|minus|moins|menos"
_FIGURE = re.compile(
    rf"(?<![a-z])({_POSITIVE}|{_NEGATIVE})?(q ?max|q ?m|nqn)({_POSITIVE}|{_NEGATIVE}|p|n)?(?![a-z])"
)
_NOT_MEASURED = re.compile(
    r"\b(limit|alarm|alert|warn|thresh|seuil|umbral|grenz|change|ratio|delta|diff|trend|previous|baseline)"
)
_PLACE_WORD = re.compile(r"[a-z]{0,3}\d+|[abcuvwrsty]|ph[abcuvw]?|phase|fase|coupler|sensor|ch|channel")
_BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]")
_TAG = re.compile(r"[^\s.:]+([.:][^\s.:]+){2,}")
_BY_UNIT = {"kV": "voltage_kv", "MW": "load_mw", "Mvar": "reactive_mvar", "MVA": "rating_mva"}
_FILLERS, _GENERATOR_WORDS = set(FILLERS.split()), set(GENERATOR_WORDS.split())


@dataclass(frozen=True)
class Meaning:
    role: str | None = None  # A key of `ROLES`.
    unit: str | None = None  # For a date, its offset, such as UTC+01:00.
    group: str = ""  # The words that tell it from like columns, such as "phase b".
    is_guess: bool = False  # Some of the heading is unexplained.


@lru_cache(4096)
def meaning(heading: str) -> Meaning:
    text = folded(heading[:LONGEST]).replace("_", " ").replace("ω", "ohm")
    if offset := zones.OFFSET.search(text):
        text = text.replace(offset[0], " ")
    found = _named(text, is_tag=bool(_TAG.fullmatch(heading.partition(" (")[0])))
    if found.role not in ("unit", "qm_method") or found.is_guess:  # These have Qm in their names.
        found = _figure(text) or found
    found = found if found.role else _run_together(text) or found
    if offset and found.role in ("date", "time", None):
        return replace(found, role=found.role or "date", unit=zones.offset_of(offset))
    return found


def misspelt(heading: str) -> Meaning:
    """Return a guess from the known name that is most like the heading."""
    from rapidfuzz import fuzz, process

    words, unit, _ = _without_unit(folded(heading[:LONGEST]))
    names = _plain_names()
    best = process.extractOne("".join(words), list(names), scorer=fuzz.ratio, score_cutoff=LEAST_LIKENESS)
    return Meaning(names[best[0]], unit, is_guess=True) if best else Meaning(unit=unit)


def _run_together(text: str) -> Meaning | None:
    """Read two words without a space, as in PlantName."""
    word = re.match(r"[a-z]{6,30}\b", text)
    splits = (_named(f"{text[:at]} {text[at:]}", False) for at in range(3, word.end() - 1 if word else 0))
    return next((each for each in splits if each.role and not each.is_guess and not each.group), None)


def _figure(text: str) -> Meaning | None:
    """Read a heading of Qm or NQN, whose sign may stand anywhere."""
    match = _FIGURE.search(text)
    rest = text.replace(match[0], " ", 1) if match else text
    positive, negative = _signs(text, rest, match)
    words, unit, _ = _without_unit(re.sub(rf"\b({_POSITIVE}|{_NEGATIVE})\b", " ", rest))
    if not match and not (unit in AMPLITUDE_UNITS and (positive or negative)):
        return None
    if unit not in (None, *AMPLITUDE_UNITS) or _NOT_MEASURED.search(rest):
        return Meaning(unit=unit)
    role = f"{'nqn' if match and match[2] == 'nqn' else 'qm'}_{'negative' if negative else 'positive'}"
    group = " ".join(word for word in words if word not in _FILLERS)
    return Meaning(role, unit, group, is_guess=not match or positive == negative)


def _signs(text: str, rest: str, figure: re.Match[str] | None) -> tuple[bool, bool]:
    """Return whether it says positive, and whether negative. The dash of "Qm - Phase A" says neither."""
    attached = " ".join(filter(None, figure.group(1, 3))) if figure else ""
    says = f"{attached} {rest}"
    positive = "+" in rest or attached == "p" or bool(re.search(rf"\b({_POSITIVE})\b", says))
    dashes = r"-(?!\w)|^-"
    if figure:
        dashes = rf"(^|[(\[])-[ )\]]*{figure[0]}|-{figure[0]}|{figure[0]}[(\[]*-| -(?! ?\w)|[(\[]-[)\]]"
    negative = attached == "n" or bool(re.search(rf"\b({_NEGATIVE})\b|\+ ?/? ?-", says))
    return positive, negative or (not positive and bool(re.search(dashes, text)))


def _named(text: str, is_tag: bool) -> Meaning:
    words, unit, remark = _without_unit(text)
    said = " ".join(words)
    fits = []
    for role, pattern in _patterns().items():
        if match := pattern.search(said):
            others = f"{said[: match.start()]} {said[match.end() :]}".split()
            fits.append(_fit(role, others, len(match[0]), is_tag))
    if unit in _BY_UNIT:
        others = [word for word in words if word not in ("p", "q", "u")]  # The quantities' symbols.
        fits.append(_fit(_BY_UNIT[unit], others, 0, is_tag))
    fits = [fit for fit in fits if _takes(fit[2], unit)]
    if not fits:
        return Meaning(unit=unit)
    unexplained, _, role, group = min(fits)
    has_odd_unit = bool(remark and ROLES[role].scales and not unit)
    return Meaning(None if has_odd_unit else role, unit, group, is_guess=unexplained > 0)


def _fit(role: str, others: list[str], length: int, is_tag: bool) -> tuple[int, int, str, str]:
    """Return how many words a role leaves unexplained, then how little it explains, itself, and the group."""
    context = ROLES[role].context.split()
    others = [word for word in others if word not in _FILLERS and word not in context]
    if role not in SIDE_BY_SIDE:
        return len(others), -length, role, ""
    odd = [word for word in others if not (_PLACE_WORD.fullmatch(word) or word in _GENERATOR_WORDS)]
    if is_tag and others and odd[:1] == others[:1]:  # A historian's tag starts with its plant.
        odd = odd[1:]
    return len(odd), -length, role, "" if set(others) <= _GENERATOR_WORDS else " ".join(others)


def _takes(role: str, unit: str | None) -> bool:
    return not unit or unit in units_of(role) or (unit == "degrees" and "C" in ROLES[role].scales)


def units_of(role: str) -> tuple[str, ...]:
    if role in (*FIGURES, "range", "full_scale"):
        return AMPLITUDE_UNITS
    return tuple(filter(None, ROLES[role].scales))


def _without_unit(text: str) -> tuple[list[str], str | None, str]:
    """Return the words, the unit, and what else stood in brackets."""
    unit, remark = None, ""
    for inside in _BRACKETS.findall(text):
        found = next(filter(None, map(unit_named, [inside, *inside.split()])), None)
        found = None if re.match(r"(ph|phase|fase|strang) \w$", inside) else found
        if found or not all(map(_PLACE_WORD.fullmatch, _words(inside))):
            text = text.replace(f"({inside})", " ").replace(f"[{inside}]", " ")
            remark += "" if found or set(_words(inside)) <= _FILLERS else inside
        unit = unit or found
    words = _words(text)
    for length in (2, 1):
        last = "".join(words[-length:])
        # A lone letter is more often a phase, unless it follows what it measures.
        is_letter = len(last) == 1 and last != "%" and not re.search(r"temp|volt|tens|dur|spann", text)
        if len(words) >= length and not is_letter and (found := unit_named(last)) and unit in (None, found):
            return words[:-length], found, remark
    if not unit and (within := next((word for word in words if unit_named(word) in _ANYWHERE), None)):
        return [word for word in words if word != within], unit_named(within), remark
    return words, unit, remark


_ANYWHERE = {*_BY_UNIT, "mV", "pC"}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|°[cf]|%", text)


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    def pattern(names: str) -> re.Pattern[str]:
        longest_first = "|".join(sorted(names.split(), key=len, reverse=True))
        return re.compile(r"\b({})\b".format(longest_first.replace("_", " ?").replace("*", r"\w*")))

    return {role: pattern(each.names) for role, each in ROLES.items() if each.names}


@cache
def _plain_names() -> dict[str, str]:
    names = ((re.sub("[_*]", "", name), role) for role, each in ROLES.items() for name in each.names.split())
    return {name: role for name, role in names if len(name) > 4}
