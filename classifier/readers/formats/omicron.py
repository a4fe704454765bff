"""OMICRON MPD Suite's export for MATLAB: magnitudes and times (.PD), with phases (.PH)."""

from collections.abc import Mapping

import numpy as np

from classifier.readers import limits
from classifier.readers.errors import ReadError
from classifier.readers.options import ReadOptions
from classifier.readers.patterns import pulses
from classifier.readers.patterns.draft import Draft, check_values
from classifier.readers.recording import File, Recording

PD_RECORD = np.dtype([("magnitude", "<f4"), ("time_s", "<f8")])
PER_FILE_UNIT = {"pC": 1e12, "nC": 1e9, "V": 1.0, "mV": 1e3, "µV": 1e6}
# No discharge carries a microcoulomb, and no detector resolves pulses that all stay under a microvolt.
LARGEST_COULOMBS = 1e-6


def read(parts: Mapping[str, File], options: ReadOptions) -> list[Recording]:
    if missing := {"PD", "PH"} - parts.keys():
        raise ReadError(f"An OMICRON export needs its .{missing.pop()} file too. Give both files together.")
    count, rest = divmod(len(parts["PD"].data), PD_RECORD.itemsize)
    if rest or len(parts["PH"].data) != 8 * count:
        raise ReadError("The .PD and .PH files differ in their number of pulses. Copy or export both again.")
    limits.check_pulses(count)
    records, phase = np.frombuffer(parts["PD"].data, PD_RECORD), np.frombuffer(parts["PH"].data, "<f8")
    check_values(phase, "a fraction of a cycle", 1.001)
    magnitude, draft = records["magnitude"].astype(np.float64), Draft(options, unit=options.unit)
    if draft.unit not in PER_FILE_UNIT:
        coulombs = np.median(np.abs(magnitude[:10_000])) < LARGEST_COULOMBS
        draft.unit = "pC" if coulombs else "V"
        draft.note(
            f"The file has no unit. By their size, its values were taken as {'C' if coulombs else 'V'}."
        )
    magnitude *= PER_FILE_UNIT[draft.unit]
    return [pulses.read(pulses.Pulses(phase, magnitude, "cycles", None, records["time_s"], "s"), draft)]
