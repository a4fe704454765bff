"""`statorwatch simulate`"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from classifier.readers import ReadError, native
from classifier.simulate import simulate
from classifier.sources import MAIN_SOURCES, NAMES, Source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="The .npz file to write. It must be new.")
    parser.add_argument(
        "--source", choices=list(map(str, MAIN_SOURCES)), default=Source.SLOT, help="Default: %(default)s."
    )
    parser.add_argument("--seed", type=int, default=1, help="Another number gives another pattern.")


def run(arguments: Namespace) -> int:
    if arguments.file.exists():
        raise ReadError(f"{arguments.file} already exists. Choose another name.")
    source = Source(arguments.source)
    pattern = simulate(np.random.default_rng(abs(arguments.seed)), sources=[source]).pattern
    arguments.file.write_bytes(native.to_npz(pattern))
    print(f"Wrote a simulated pattern of {NAMES[source]} to {arguments.file}.")
    return 0
