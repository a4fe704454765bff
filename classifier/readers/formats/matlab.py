"""MATLAB's Level 5 MAT-file, as `save -v6` and `save -v7` write it.

SciPy's loader is not used: one damaged type code crashes the whole process, and it unpacks without limit.
"""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier.readers import limits
from classifier.readers.errors import ReadError, quoted
from classifier.readers.options import ReadOptions
from classifier.readers.patterns import variables
from classifier.readers.recording import File, Recording

HEADER_BYTES = 128
MOST_NESTING = 3
# The types of a data element.
DTYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
    17: "u2",
}
MATRIX, COMPRESSED = 14, 15
# The classes of an array.
CELL, STRUCT, CHAR, SPARSE, NUMERIC = 1, 2, 4, 5, range(6, 16)
COMPLEX_FLAG = 0x800

_TOO_LONG = np.empty(0, object)  # Stands for a cell array or struct such as a log of events.

Element = tuple[int, memoryview]


def read(file: File, options: ReadOptions) -> list[Recording]:
    if file.data[124:128] != b"\x00\x01IM":
        raise ReadError(
            "This kind of MAT-file, such as version 7.3, is not read. Save it with save(name, '-v7')."
        )
    found: dict[str, NDArray[Any]] = {}
    room = limits.ARRAYS_UNPACKED_BYTES
    for kind, data in _elements(memoryview(file.data)[HEADER_BYTES:]):
        if kind == COMPRESSED:
            unpacked = zlib.decompressobj().decompress(data, room + 1)
            room -= len(unpacked)
            if room < 0:
                most = limits.ARRAYS_UNPACKED_BYTES // limits.MB
                raise ReadError(f"Unpacked, the file is over the limit of {most} MB. Save fewer variables.")
            kind, data = next(_elements(memoryview(unpacked)))
        if kind == MATRIX:
            found.update(_arrays(data, None, 0))
    notes = tuple(
        f"The variable {quoted(name)} has too many members, and was left out."
        for name, array in found.items()
        if array is _TOO_LONG
    )
    return [replace(each, notes=each.notes + notes) for each in variables.read(found, options)]


def _elements(data: memoryview) -> Iterator[Element]:
    at = 0
    for _ in range(limits.MATLAB_VARIABLES):
        if at >= len(data):
            return
        kind, size = struct.unpack_from("<II", data, at)
        if kind >> 16:  # Up to four bytes share a word with their tag.
            yield kind & 0xFFFF, data[at + 4 : at + 4 + (kind >> 16)]
            at += 8
        elif at + 8 + size > len(data):
            raise EOFError
        else:
            yield kind, data[at + 8 : at + 8 + size]
            at += 8 + size + (0 if kind == COMPRESSED else -size % 8)
    raise ReadError(f"The file has over {limits.MATLAB_VARIABLES:,} variables. Save only the measurement.")


def _values(element: Element) -> NDArray[Any]:
    return np.frombuffer(element[1], "<" + DTYPES[element[0]])


def _arrays(data: memoryview, name: str | None, depth: int) -> Iterator[tuple[str, NDArray[Any]]]:
    """The numbers and text in one variable, by name. Objects and complex numbers are passed over."""
    if not len(data):
        return
    flags_element, *elements = islice(_elements(data), limits.MATLAB_VARIABLES)
    flags = int(_values(flags_element)[0])
    array_class = flags & 0xFF
    if array_class > max(NUMERIC) or flags & COMPLEX_FLAG:
        return
    shape, content = _values(elements[0]).tolist(), elements[2:]
    if not (name := name or bytes(elements[1][1]).decode()):  # MATLAB's own data on objects has no name.
        return
    if array_class in NUMERIC:
        yield name, _values(content[0]).reshape(shape, order="F")
    elif array_class == SPARSE:
        yield name, _dense(shape, *map(_values, content[:3]))
    elif array_class == CHAR and content and len(content[0][1]) < 100:
        kind, text = content[0]
        yield name, np.array(bytes(text).decode("utf-16-le" if kind in (4, 17) else "utf-8", "replace"))
    elif len(elements) + 1 == limits.MATLAB_VARIABLES:
        yield name, _TOO_LONG
    elif array_class in (CELL, STRUCT) and depth < MOST_NESTING:
        for label, (_, member) in _members(array_class, content):
            yield from _arrays(member, name + label, depth + 1)


def _members(array_class: int, content: list[Element]) -> Iterator[tuple[str, Element]]:
    if array_class == CELL:
        yield from ((f"{{{index + 1}}}", member) for index, member in enumerate(content))
        return
    fields, members = np.frombuffer(content[1][1], f"S{_values(content[0])[0]}"), content[2:]
    for index, member in enumerate(members):
        nth, field = divmod(index, len(fields))
        yield f"{f'({nth + 1})' if len(members) > len(fields) else ''}.{fields[field].decode()}", member


def _dense(shape: list[int], rows: NDArray[Any], starts: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    limits.check_matrix(*shape)
    filled = min(int(starts[-1]), len(values))
    dense = np.zeros(shape)
    dense[rows[:filled], np.searchsorted(starts, np.arange(filled), "right") - 1] = values[:filled]
    return dense
