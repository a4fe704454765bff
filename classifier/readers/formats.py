"""Tell what a file is, and hand it to its reader."""

import io
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from classifier.pattern import Pattern
from classifier.readers import native
from classifier.readers.errors import ReadError
from classifier.readers.options import NO_OPTIONS, ReadOptions
from classifier.readers.recording import File, Recording


class Kind(StrEnum):
    MEASUREMENT = "measurement"  # Also whatever is no other kind: `read` then says what is wrong.
    ARCHIVE = "archive"
    ATTACHMENT = "attachment"
    PAST_READINGS = "past readings"
    ASSETS = "assets"
    CONDITIONS = "conditions"
    MANIFEST = "manifest"
    LABELS = "labels"


def kind_of(file: File) -> Kind:
    """Never raises."""
    return Kind.MEASUREMENT


def read(files: Sequence[File], options: ReadOptions = NO_OPTIONS) -> list[Recording]:
    """Read one record, which may come in parts. It gives one recording for each channel or sheet."""
    file = files[0]
    try:
        if file.data.startswith(b"PK"):
            return native.read(file, options)
        unit = file.data.split(b"\n")[0].decode().strip().rsplit("_")[-1]
        time, phase, amplitude = np.loadtxt(io.BytesIO(file.data), delimiter=",", skiprows=1, ndmin=2).T
    except Exception as error:
        raise ReadError("The file is damaged. Export it again.") from error
    duration_s = options.duration_s or float(np.ptp(time))
    return [Recording(Pattern.from_pulses(phase, amplitude, unit, duration_s, options.line_hz), file.name)]
