"""Sort a file's variables, named as in "record.A.counts", by the struct whose pattern they describe."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier.readers import limits
from classifier.readers.parsing.headings import heading

Group = dict[str, NDArray[Any]]
Place = tuple[str, ...]  # The names of the structs around a variable.
SETTINGS = ("cycles", "line_hz", "duration_s", "amplitude_range", "unit")


def is_grid(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "biuf" and array.ndim == 2 and min(array.shape) > 1


def by_struct(variables: Mapping[str, NDArray[Any]]) -> dict[str | None, Group]:
    """Return each struct with a pattern, by what tells it from the others, and with what it inherits."""
    structs: dict[Place, Group] = defaultdict(dict)
    for name, array in variables.items():
        *place, field = name.split(".")
        structs[tuple(place)][field] = array
    owners = [place for place, group in structs.items() if _holds_pattern(group)] or [()]
    limits.check_channels(len(owners))
    shared = _shared_depth(owners)
    return {
        ".".join(place[shared:]) or None: _inherited(place, structs, owners) | structs.get(place, {})
        for place in owners
    }


def _shared_depth(places: list[Place]) -> int:
    alike = [len(set(names)) == 1 for names in zip(*places, strict=False)]
    return [*alike, False].index(False)


def _holds_pattern(group: Group) -> bool:
    roles = {heading(name).role for name, array in group.items() if array.size > 1}
    return any(map(is_grid, group.values())) or {"phase", "amplitude"} <= roles


def _inherited(place: Place, structs: dict[Place, Group], owners: list[Place]) -> Group:
    """Collect settings from the structs around and beside one, the nearest last. Rivals cancel out."""
    offers: dict[tuple[int, str], list[NDArray[Any]]] = defaultdict(list)
    for other, group in structs.items():
        nearness = _shared_depth([place, other])
        if not any(len(owner) > nearness and other[: len(owner)] == owner for owner in owners):
            for name in group.keys() & SETTINGS:
                offers[nearness, name].append(group[name])
    return {
        name: values[0]
        for (_, name), values in sorted(offers.items())
        if all(np.array_equal(values[0], value) for value in values)
    }
