"""The native `.npz`: counts[amplitude, phase], amplitude_range, unit, cycles and line_hz."""

import io

import numpy as np

from classifier.pattern import Pattern
from classifier.readers.options import ReadOptions
from classifier.readers.recording import File, Recording

VERSION = 1


def to_npz(pattern: Pattern) -> bytes:
    """A matrix keeps its cells. A pulse list is binned into 1,024 rows."""
    counts, amplitude_range = pattern.to_matrix(len(pattern.levels) if pattern.level_step else 1024)
    known = {"line_hz": pattern.line_hz}
    if pattern.duration_s and pattern.line_hz:
        known["cycles"] = round(pattern.duration_s * pattern.line_hz, 9)
    else:
        known["duration_s"] = pattern.duration_s
    arrays = {name: value for name, value in known.items() if value is not None}
    stored = io.BytesIO()
    np.savez_compressed(
        stored,
        allow_pickle=False,
        counts=counts.astype(np.min_scalar_type(-counts.max(initial=0) - 2**15 - 1)),
        amplitude_range=amplitude_range,
        unit=pattern.unit,
        version=VERSION,
        **arrays,
    )
    return stored.getvalue()


def read(file: File, options: ReadOptions) -> list[Recording]:
    with np.load(io.BytesIO(file.data)) as arrays:
        line_hz = float(arrays["line_hz"]) if "line_hz" in arrays else options.line_hz
        duration_s = float(arrays["cycles"]) / line_hz if "cycles" in arrays and line_hz else None
        low, high = arrays["amplitude_range"].tolist()
        unit = str(arrays["unit"])
        pattern = Pattern.from_matrix(
            arrays["counts"], (low, high), unit, options.duration_s or duration_s, line_hz
        )
    return [Recording(pattern, file.name)]
