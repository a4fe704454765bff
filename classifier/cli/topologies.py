"""`statorwatch topologies`: the comparison of the 2022 paper's section 4.2."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from classifier.cascade.blocks import BLOCKS, Block
from classifier.cascade.protocol import Trial, run_protocol, simplest_good
from classifier.cli import common
from classifier.pipeline import examine
from classifier.training.labelled import read_folder
from classifier.training.preparation import simulate_missing

TOPOLOGIES = ("NHL", "5", "10", "20", "35", "100", "5-5", "20-20")
MOST_NEURONS = 500


def add_arguments(parser: ArgumentParser) -> None:
    common.add_folder(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="Where to write the Markdown report."
    )
    parser.add_argument(
        "--topologies",
        nargs="+",
        type=_hidden,
        default=[_hidden(name) for name in TOPOLOGIES],
        help=f"Neurons of each hidden layer; NHL is none. By default: {' '.join(TOPOLOGIES)}.",
    )
    common.add_seed_flag(parser)


def run(arguments: Namespace) -> int:
    rng = np.random.default_rng(arguments.seed)
    labelled = read_folder(arguments.folder, common.read_options(arguments), arguments.phase_offset)
    simulated = simulate_missing(labelled, rng)
    patterns = [*labelled, *simulated]
    features = [examine(each.pattern, each.phase_offset_deg).features for each in patterns]
    labels = [each.sources for each in patterns]
    with arguments.out.open("w", encoding="utf-8") as report:
        report.write(
            f"# Topologies\n\nOn {len(labelled)} labelled and {len(simulated)} simulated patterns. "
            "Each row is 50 networks on each of 20 partitions: the mean and standard deviation of δ on the "
            "test folds, for all networks and for each partition's best quarter by validation δ. "
            "The best δ is 2.\n"
        )
        for block in BLOCKS:
            runs = (run_protocol(block, features, labels, rng, hidden) for hidden in arguments.topologies)
            report.writelines(_section(block, [trial for _, trial in runs]))
    print(f"Wrote the report to {arguments.out}.")
    return 0


def _section(block: Block, trials: Sequence[Trial]) -> Iterator[str]:
    yield f"\n## {block.name}: {block.question}\n\n| Topology | All | Best quarter |\n|---|---|---|\n"
    yield from (f"| {_name(each.hidden)} | {each.every} | {each.best_quarter} |\n" for each in trials)
    best = _name(simplest_good(trials).hidden)
    yield f"\nThe simplest that validates as well as any: {best}. In use: {_name(block.hidden)}.\n"


def _hidden(name: str) -> tuple[int, ...]:
    layers = [] if name.upper() == "NHL" else name.split("-")
    if not all(layer.isdecimal() and 0 < int(layer) <= MOST_NEURONS for layer in layers):
        raise ArgumentTypeError(
            f"{name!r} is no topology. Write NHL, 20 or 5-5, with 1 to {MOST_NEURONS} neurons a layer"
        )
    return tuple(map(int, layers))


def _name(hidden: tuple[int, ...]) -> str:
    return "-".join(map(str, hidden)) or "NHL"
