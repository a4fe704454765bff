"""Compare a name in a file with those of plants, generators and sensors."""

import re
from collections.abc import Sequence

from classifier.readers.parsing import places, visits
from classifier.readers.parsing.places import name_key, words_of
from dashboard.uploads.plan.fleet import Place

LEAST_LIKENESS = 82  # Of 100.
_OTHER_PHASES = {
    name: phase
    for phase, names in (("A", "r 1 red rouge"), ("B", "s y 2 yellow white"), ("C", "t 3 blue bleu"))
    for name in names.split()
}


def exactly(text: str, among: Sequence[Place]) -> list[Place]:
    """Return those of that name, in any letter case and with any accents."""
    key = name_key(text)
    same = [each for each in among if key in map(name_key, (each.name, each.slug, *each.name.split(", ")))]
    return [each for each in same if each.name == text] or same


def plants_named(text: str, among: Sequence[Place]) -> list[Place]:
    """Alder Generating Station is Alder."""
    core = _core(text)
    return exactly(text, among) or [each for each in among if core and _core(each.name) == core]


def generators_named(text: str, among: Sequence[Place]) -> list[Place]:
    """G2 is Unit 2, and so is Alder 2 at Alder."""

    def fits(each: Place) -> bool:
        number = places.number_in(text, each.plant.name)
        is_numbered = number is not None and number == places.number_in(each.name, each.plant.name)
        return is_numbered or name_key(text) == name_key(each.plant.name + each.name)

    return exactly(text, among) or list(filter(fits, among))


def sensors_named(text: str, on_phase: Sequence[Place]) -> list[Place]:
    """On one phase, coupler 2 is C2, and the system side is the sensor with that role."""
    number, role = sensor_number(text), visits.role(text)
    numbered = [each for each in on_phase if number and sensor_number(each.name) == number]
    return exactly(text, on_phase) or numbered or [each for each in on_phase if role and each.role == role]


def sensor_number(text: str) -> int | None:
    match = re.fullmatch(
        r"(?:c|no|nr|coupl[a-z]*|sensor|capteur|acoplador|koppler)?0*(\d{1,3})", name_key(text)
    )
    return int(match[1]) if match else None


def sensor_within(text: str, among: Sequence[Place]) -> str | None:
    """Return the one sensor's name that stands among a text's words."""
    said = f" {' '.join(words_of(text.casefold()))} "
    names = {each.name for each in among if len(each.name) > 1 and not each.name.isdecimal()}
    found = [name for name in names if f" {' '.join(words_of(name.casefold()))} " in said]
    return found[0] if len(found) == 1 else None


def phase_named(text: str, by_colour: bool = False) -> str | None:
    """Return A, B or C. Where a file goes by colours, B is blue and W is white."""
    key = re.sub("^(phase|fase|ph)|(?<=[uvw])1$", "", name_key(text))
    if by_colour and key in ("b", "w"):
        return "C" if key == "b" else "B"
    return places.stator_phase(key) or _OTHER_PHASES.get(key)


def has_initials(text: str, plant: Place) -> bool:
    return len(text) > 1 and name_key(text) == "".join(word[0] for word in words_of(plant.name)).casefold()


def most_like(text: str, among: Sequence[Place], least: int = LEAST_LIKENESS) -> Place | None:
    """Return the one whose name is spelt most like it. Names with other numbers are never alike."""
    from rapidfuzz import fuzz, process

    digits = re.findall(r"\d+", text)
    names = {
        each: _core(each.name) or name_key(each.name)
        for each in among
        if re.findall(r"\d+", each.name) == digits
    }
    spaced = {each: " ".join(places.telling_words(each.name)).casefold() for each in names}
    best = process.extractOne(_core(text) or name_key(text), names, scorer=fuzz.ratio, score_cutoff=least)
    words = " ".join(places.telling_words(text)).casefold()  # One name may have all the words of the other.
    best = best or process.extractOne(words, spaced, scorer=fuzz.token_set_ratio, score_cutoff=100)
    return best[2] if best else None


def _core(name: str) -> str:
    return "".join(places.telling_words(name)).casefold()
