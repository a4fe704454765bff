"""Pack and unpack a model as one ZIP. Unpacked, it is the folder that `--model` takes."""

import io
import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from classifier.arrays import unpack
from classifier.model import FILE_NAMES, Model, ModelError
from classifier.pipeline import analyse
from classifier.readers import ReadError, archives, limits
from classifier.text import printable

MOST_BYTES = 50 * limits.MB  # Of the ZIP, of its contents, and of those of each .npz in it.
LONGEST_NAME, LONGEST_SENTENCE = 80, 2000


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    data = io.BytesIO()
    with ZipFile(data, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return data.getvalue()


def to_zip(model: Model) -> bytes:
    return zipped(model.to_files().items())


def from_zip(data: bytes) -> Model:
    """Unpack a model. The files may lie in a folder. Raises `ModelError`."""
    try:
        archive = _open(data)
        entries = [each for each in archive.infolist() if PurePosixPath(each.filename).name in FILE_NAMES]
        files = {PurePosixPath(each.filename).name: archives.extract(archive, each) for each in entries}
        for name, content in files.items():
            if name.endswith(".npz"):
                _open(content)
    except ReadError as error:
        raise ModelError(f"This is not the ZIP of a model. {error}") from error
    if len(entries) > len(files):
        raise ModelError("The ZIP holds several models. Pack one at a time.")
    return Model.from_files(files)


def from_stranger(data: bytes) -> Model:
    """Do as `from_zip`, for a file that this installation did not make."""
    from classifier.simulate import simulate

    model = from_zip(data)
    try:  # Once promoted, a model whose arrays do not fit together would fail every upload.
        unpack(model.network.checkpoint)
        confidence = analyse(simulate(np.random.default_rng(0)).pattern, model).confidence
    except Exception as error:
        raise ModelError(f"The model's files are damaged ({error}). Export or train it again.") from error
    if not math.isfinite(confidence):
        raise ModelError("The model's weights are not all numbers. Export or train it again.")
    name = printable(model.name[:LONGEST_NAME]).strip() or "imported"
    return replace(model, name=name, trained_on=printable(model.trained_on[:LONGEST_SENTENCE]))


def _open(data: bytes) -> ZipFile:
    archive = archives.open_zip(data, limits.ZIP_UNPACKED_BYTES)
    unpacked = sum(entry.file_size for entry in archive.infolist())
    limits.check_size(unpacked, MOST_BYTES, "Unpacked, it", "Pack only the model's own files.")
    return archive
