"""The array types in use, and their stored form. Images are indexed [amplitude, phase] throughout."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def pack(arrays: Mapping[str, Any]) -> bytes:
    stored = io.BytesIO()
    np.savez_compressed(stored, allow_pickle=False, **arrays)
    return stored.getvalue()


def unpack(stored: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(stored)) as arrays:
        return dict(arrays)
