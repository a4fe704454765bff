"""The commands that work on files. They start without Django, and each imports only what it needs."""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib import import_module

# Each is a module here with `add_arguments(parser)` and `run(arguments) -> exit status`.
COMMANDS = {
    "analyze": "Name the sources in measurement files",
    "simulate": "Write a simulated measurement file, to try things on",
    "evaluate": "Score a model on a folder of labelled measurements",
    "train": "Train a model from a folder of labelled measurements",
    "topologies": "Compare topologies for the cascade's four networks",
    "train_ageing": "Train a network for the stage of ageing, and write its report",
    "stage": "Name the stage of ageing in measurement files or pictures",
    "build_starter": "Rebuild the starter model from simulation",
}


def main(argv: Sequence[str]) -> int:
    from classifier.model import ModelError
    from classifier.readers import ReadError

    name, *rest = argv
    command = import_module(f"{__name__}.{name}")
    parser = argparse.ArgumentParser(prog=f"statorwatch {name}", description=COMMANDS[name])
    command.add_arguments(parser)
    arguments = parser.parse_args(rest)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("classifier").setLevel(logging.INFO)
    try:
        return int(command.run(arguments))
    except BrokenPipeError:
        return 1
    except (ModelError, ReadError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
