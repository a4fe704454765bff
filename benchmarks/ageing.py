"""The default ageing network beside the paper's, trained alike on the same simulated specimens.

python -m benchmarks.ageing [--seeds 3] [--checkpoint FILE [--epochs 24]]

The paper's network is slow to train, so it takes part only with --checkpoint. That file (2 GB) is written
after each epoch, and a later run goes on from it.
"""

import argparse
import time
from dataclasses import astuple
from pathlib import Path

import torch

from classifier.ageing.examples import Example, Split, simulate_specimens, simulated_split
from classifier.ageing.recipe import Epoch, Recipe, best_epoch
from classifier.ageing.topology import DEFAULT, PAPER, Topology
from classifier.ageing.training import Trainer, predict, tensors
from classifier.evaluation import Rate
from classifier.simulate.ageing import ALL_AGES

DATA_SEED = 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="How often to train the default network.")
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--epochs", type=int, default=24, help="Of the paper's network.")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    split = simulated_split(DATA_SEED)
    runs = [(Recipe(Topology.parse(DEFAULT), seed=seed), None) for seed in range(arguments.seeds)]
    if arguments.checkpoint:
        runs.append((Recipe(Topology.parse(PAPER), arguments.epochs), arguments.checkpoint))
    trainers = [train(split, recipe, checkpoint) for recipe, checkpoint in runs]
    tests = {
        "25 a class": split.test,
        "250 a class": simulate_specimens(DATA_SEED, range(2000, 2250), 1),
        "250 a class, with the changes between stages": simulate_specimens(
            DATA_SEED, range(3000, 3250), 1, ALL_AGES
        ),
    }
    for trainer in trainers:
        print(f"\n{trainer.recipe.topology}, seed {trainer.recipe.seed}, on unseen simulated specimens:")
        for name, test in tests.items():
            print(f"- {name}: {accuracy(trainer, test, split.classes)}", flush=True)


def train(split: Split, recipe: Recipe, checkpoint: Path | None) -> Trainer:
    cpu_start, wall_start = time.process_time(), time.monotonic()
    trainer, cpu_s, wall_s = Trainer(split, recipe), 0.0, 0.0
    if checkpoint and checkpoint.exists():
        cpu_s, wall_s = resume(trainer, checkpoint)
        cpu_start, wall_start = time.process_time() - cpu_s, time.monotonic() - wall_s
    while len(trainer.curves) < trainer.epochs:
        trainer.run_epoch(lambda _: None)
        cpu_s, wall_s = time.process_time() - cpu_start, time.monotonic() - wall_start
        if checkpoint:
            print(
                f"{len(trainer.curves)}: {trainer.curves[-1]}, CPU {cpu_s:.0f} s, wall {wall_s:.0f} s",
                flush=True,
            )
            save(trainer, (cpu_s, wall_s), checkpoint)
    trainer.network.load_state_dict(trainer.best)
    kept = best_epoch(trainer.curves)
    print(
        f"{recipe.topology}, seed {recipe.seed}: {recipe.topology.weights:,} weights, "
        f"CPU {cpu_s:.0f} s, wall {wall_s:.0f} s, epoch {kept} of {len(trainer.curves)} kept, "
        f"validation {trainer.curves[kept - 1].validation_accuracy:.1%}",
        flush=True,
    )
    return trainer


def save(trainer: Trainer, seconds: tuple[float, float], checkpoint: Path) -> None:
    states = trainer.network.state_dict(), trainer.optimiser.state_dict(), trainer.best, torch.get_rng_state()
    torch.save(
        (*states, [astuple(each) for each in trainer.curves], seconds), checkpoint.with_suffix(".part")
    )
    checkpoint.with_suffix(".part").replace(checkpoint)


def resume(trainer: Trainer, checkpoint: Path) -> tuple[float, float]:
    network, optimiser, trainer.best, random, curves, seconds = torch.load(checkpoint, weights_only=True)
    trainer.network.load_state_dict(network)
    trainer.optimiser.load_state_dict(optimiser)
    trainer.curves = [Epoch(*each) for each in curves]
    torch.set_rng_state(random)
    return seconds


def accuracy(trainer: Trainer, test: list[Example], classes: tuple[str, ...]) -> Rate:
    images, labels = tensors(test, classes)
    return Rate.of((predict(trainer.network, images).argmax(1) == labels).tolist())


if __name__ == "__main__":
    main()
