"""How high a sensor reads: against the user's limits, and against like sensors in the fleet."""

from collections.abc import Sequence

FEWEST_PEERS = 10  # Generators, the sensor's own included.


def percentile(level: float, peers: Sequence[tuple[int, float]]) -> float | None:
    """The share of like sensors that read lower, from 0 to 100. `peers` are (generator id, level)."""
    if len({generator for generator, _ in peers}) < FEWEST_PEERS:
        return None
    return 100 * sum(other < level for _, other in peers) / len(peers)
