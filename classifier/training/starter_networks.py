"""The recipe of the starter's two separators: the one that is scored, and the one that ships."""

from dataclasses import replace
from pathlib import Path

from classifier.model import read_files, write_files
from classifier.network import FILE_NAMES, Network
from classifier.network.examples import simulate_shards
from classifier.simulate.families import ALL_FAMILIES, OUTLINE, TRAINING_FAMILIES

HELD_OUT, SHIPPED = "held-out", "starter"
# The outline family has by far the most variety, so it is drawn twice as often.
FAMILIES = {HELD_OUT: (OUTLINE, *TRAINING_FAMILIES), SHIPPED: (OUTLINE, OUTLINE, *ALL_FAMILIES)}
SEEDS = {HELD_OUT: 1, SHIPPED: 2}


def network(out: Path, which: str, effort: float = 1.0) -> Network:
    """Train that separator into `out`, unless it is there already. The shipped one goes on from the other."""
    files = read_files(out / which)
    if set(FILE_NAMES) <= set(files):
        return Network.from_files(files)
    from classifier.network.training import Schedule, train

    if which == HELD_OUT:
        start, schedule = None, Schedule(shards=1850, steps_per_shard=14)
    else:
        start, schedule = (
            network(out, HELD_OUT, effort),
            Schedule(shards=2150, steps_per_shard=14, learning_rate=2e-3),
        )
    schedule = replace(schedule, shards=max(round(schedule.shards * effort), 1))
    trained = train(
        simulate_shards(SEEDS[which], schedule.shards, FAMILIES[which]), schedule, SEEDS[which], start
    )
    write_files(out / which, trained.to_files())
    return trained
