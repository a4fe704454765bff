"""Named arrays, as NumPy and MATLAB files hold them, to recordings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from classifier.arrays import Floats
from classifier.readers import limits
from classifier.readers.errors import ReadError, quoted, within
from classifier.readers.options import ReadOptions
from classifier.readers.parsing.headings import heading
from classifier.readers.parsing.units import AMPLITUDE_UNITS, unit_named
from classifier.readers.patterns import cycles, matrix, pulses, structs
from classifier.readers.patterns.draft import Draft, whole_counts
from classifier.readers.recording import Recording

Variables = Mapping[str, NDArray[Any]]


def read(variables: Variables, options: ReadOptions) -> list[Recording]:
    """Read each struct that holds a pattern, with the settings that stand nearest to it."""
    groups = structs.by_struct(variables)
    limits.check_channels(len(groups))
    recordings = []
    for name, group in groups.items():
        with within(name):
            recordings += _read_struct(group, stated(group, options).for_channel(name))
    return recordings


def _read_struct(variables: Variables, draft: Draft) -> list[Recording]:
    """Each matrix is a channel. Vectors of phase and amplitude are its axes or, without one, a pulse list."""
    numeric = {name: array for name, array in variables.items() if array.dtype.kind in "biuf"}
    grids = {name: array for name, array in numeric.items() if structs.is_grid(array)}
    vectors = _vectors(numeric, draft)
    limits.check_channels(len(grids))
    recordings = []
    for name, grid in grids.items():
        own = draft.for_channel(channel := name if len(grids) > 1 else None)
        with within(channel):
            recordings.append(_read_grid(grid, vectors, own))
    if recordings:
        return recordings
    if {"phase", "amplitude"} <= vectors.keys():
        return [_read_list(vectors, draft)]
    raise ReadError(
        "The file holds no two-dimensional matrix of counts, and no vectors named phase and amplitude. "
        "Save each channel's matrix as a variable of its own."
    )


def stated(variables: Variables, options: ReadOptions) -> Draft:
    """What the native file's other arrays say. A MATLAB file may have them too."""
    draft = Draft(options)
    for name in ("cycles", "line_hz", "duration_s"):
        # A vector named "cycles" numbers the rows of a cycle table.
        if name in variables and (name != "cycles" or variables[name].size < cycles.SHORTEST_SIDE):
            (value,) = _numbers(variables, name, 1)
            setattr(draft, name, None if np.isnan(value) else value or None)
    if "amplitude_range" in variables:
        low, high = _numbers(variables, "amplitude_range", 2)
        draft.amplitude_range = low, high
    if "unit" in variables and variables["unit"].size == 1:
        unit = variables["unit"].item()
        draft.unit = unit_named(unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit))
    return draft


def _numbers(variables: Variables, name: str, size: int) -> list[float]:
    if variables[name].size != size or variables[name].dtype.kind not in "iuf":
        raise ReadError(
            f"{quoted(name)} must hold {'one number' if size == 1 else 'two numbers'}. Correct it."
        )
    return [float(value) for value in variables[name].flat]


def _vectors(numeric: Variables, draft: Draft) -> dict[str, tuple[Floats, str | None]]:
    """The vectors named as a column would be, such as phase_deg, by their role."""
    vectors: dict[str, tuple[Floats, str | None]] = {}
    for name, array in numeric.items():
        if array.size > 1 and array.size in array.shape:
            limits.check_pulses(array.size)
            meaning = heading(name)
            if meaning.role in vectors:
                raise ReadError(
                    f"Several vectors hold the {meaning.role}. Save each channel in a file of its own."
                )
            if meaning.role in pulses.ROLES:
                vectors[meaning.role] = array.ravel().astype(np.float64), meaning.unit
    if "amplitude" in vectors and vectors["amplitude"][1] in (*AMPLITUDE_UNITS, "C"):
        draft.unit = vectors["amplitude"][1]
    return vectors


def _read_grid(grid: NDArray[Any], vectors: dict[str, tuple[Floats, str | None]], draft: Draft) -> Recording:
    if min(grid.shape) < matrix.SHORTEST_SIDE and not draft.options.orientation:
        columns = grid.T if grid.shape[0] >= grid.shape[1] else grid
        limits.check_pulses(columns.shape[1])
        roles = pulses.named_columns(len(columns), draft.options)
        return _read_list(
            {r: (c.astype(np.float64), None) for r, c in zip(roles, columns, strict=True)}, draft
        )
    limits.check_grid(grid.size)
    if "amplitude" not in vectors and (table := cycles.find(grid.astype(np.float64), draft)):
        if "phase" in vectors and len(vectors["phase"][0]) == table.amplitudes.shape[1]:
            table = replace(table, phases=vectors["phase"][0])
        return cycles.read(table, draft)
    limits.check_matrix(grid.shape[0] - 1, grid.shape[1] - 1)
    if {"phase", "amplitude"} <= vectors.keys():
        phase, amplitude = vectors["phase"][0], vectors["amplitude"][0]
        if grid.shape == (len(amplitude), len(phase)):
            transposed = len(phase) == len(amplitude) and draft.options.orientation == "phase-by-row"
            grid = grid.T if transposed else grid
        elif grid.shape == (len(phase), len(amplitude)):
            grid = grid.T
        else:
            raise ReadError(
                "The phase and amplitude vectors do not fit the matrix. Give one value for each bin."
            )
        if len(phase) == len(amplitude) and not draft.options.orientation:
            draft.note("The matrix is square. Each column was taken as one phase window.")
        return matrix.with_axes(whole_counts(grid), phase, amplitude, draft, "amplitude")
    return matrix.read(grid.astype(np.float64), draft)


def _read_list(vectors: dict[str, tuple[Floats, str | None]], draft: Draft) -> Recording:
    if len({len(values) for values, _ in vectors.values()}) > 1:
        raise ReadError("The vectors of the pulse list differ in length. Save them again.")
    if "channel" in vectors and np.ptp(vectors["channel"][0]):
        raise ReadError(
            "The list holds several channels. Save it as CSV, or each channel in a file of its own."
        )
    phase, phase_unit = vectors["phase"]
    time, time_unit = vectors.get("time", (None, None))
    counts = whole_counts(vectors["count"][0]) if "count" in vectors else None
    return pulses.read(
        pulses.Pulses(phase, vectors["amplitude"][0], phase_unit, counts, time, time_unit), draft
    )
