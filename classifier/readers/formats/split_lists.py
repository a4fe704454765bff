"""One record in several text files: amplitudes in V (-A), phases (-P), times (-Ti) and settings (-SG)."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from classifier.arrays import Floats
from classifier.readers import limits
from classifier.readers.cells import numbers, text
from classifier.readers.errors import ReadError, quoted, within
from classifier.readers.options import ReadOptions
from classifier.readers.patterns import pulses
from classifier.readers.patterns.draft import Draft
from classifier.readers.recording import File, Recording

LINE_HZ_SETTING = 9


def read(parts: Mapping[str, File], options: ReadOptions) -> list[Recording]:
    if missing := [f"-{part}.txt" for part in ("A", "P") if part not in parts]:
        raise ReadError(
            f"This record is in parts, and lacks {' and '.join(missing)}. Give all its files together."
        )
    lists = {part: _numbers(file, options) for part, file in parts.items()}
    settings = lists.pop("SG", np.zeros(0))
    if len({len(values) for values in lists.values()}) > 1:
        lengths = ", ".join(f"-{part.title()} has {len(values):,}" for part, values in lists.items())
        raise ReadError(f"The parts differ in their number of values: {lengths}. Copy the files again.")
    draft = Draft(options, unit="V")
    if len(settings) > LINE_HZ_SETTING:
        draft.line_hz = float(settings[LINE_HZ_SETTING])
    amplitude, time = lists["A"], lists.get("TI")
    if _is_clock(amplitude) and (time is None or not _is_clock(time)):
        if time is None:
            raise ReadError("The -A file holds times, so the amplitudes are in -Ti.txt. Give that file too.")
        amplitude, time = time, amplitude
        draft.note("The -A file held the times and -Ti the amplitudes, so the two were swapped.")
    elif time is not None and len(time) > 2 and not _is_clock(time):
        raise ReadError("Neither -Ti nor -A holds rising times. Check that the files are of one record.")
    return [pulses.read(pulses.Pulses(lists["P"], amplitude, "degrees", None, time, "s"), draft)]


def _is_clock(values: Floats) -> bool:
    return len(values) > 2 and values[-1] > values[0] >= 0 and (np.diff(values) >= 0).mean() > 0.99


def _numbers(file: File, options: ReadOptions) -> Floats:
    content = text.decode(file.data, options)
    limits.check_pulses(sum(map(content.count, "\t\n; ")) - 1)
    cells = pl.Series([content]).str.extract_all(r"[^\s;]+").explode().drop_nulls()
    values = numbers.parse(cells, numbers.decimal_mark(cells.head(1000).to_list(), "\t", options))[
        0
    ].to_numpy()
    with within(file.path.name):
        if not len(values):
            raise ReadError("The file is empty. Copy it again.")
        if not np.isfinite(values).all():
            index = int(np.isfinite(values).argmin())
            raise ReadError(
                f"Value {index + 1} is {quoted(cells[index])}, not a number. Export the record again."
            )
    return values
