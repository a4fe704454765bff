import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifier.ageing.topology import DEFAULT, PAPER, Topology
from classifier.model import ModelError

ROWS = [
    "64-Mp-128-Mp\t5 × 5-5 × 5\t1024-1024-512-4",
    "16-Mp-32-Mp, 5x5, 1024-512-4",
    "64-Mp-Dout(0.25)-128-Mp-Dout(0.25), 5 × 5-5 × 5, 1024-4",
    "64-Mp-128-Mp-256-Mp, 5 × 5-5 × 5-3 × 3, 1024-512-5",
    "64-Mp-128-Mp-256-Mp-512-Mp, 5 × 5-5 × 5-5 × 5-5 × 5, 1024-5",
    DEFAULT,
]


def test_the_papers_network_has_the_weights_that_arithmetic_gives():
    convolutions = (3 * 25 + 1) * 64 + (64 * 25 + 1) * 128
    dense = (32 * 32 * 128 + 1) * 1024 + 1025 * 512 + 513 * 4
    assert Topology.parse(PAPER).weights == convolutions + dense > 100 * Topology.parse(DEFAULT).weights


@pytest.mark.parametrize("row", ROWS)
def test_a_row_of_the_table_is_built_as_written(row, require):
    from importlib.util import find_spec

    require(find_spec("torch"), "needs the deep extra")
    import torch

    from classifier.ageing.architecture import AgeingNetwork

    topology = Topology.parse(row)
    assert Topology.parse(str(topology)) == topology
    with torch.device("meta"):
        network = AgeingNetwork(topology, classes=4)
        assert network(torch.empty(2, 3, 128, 128)).shape == (2, 4)
    assert sum(each.numel() for each in network.parameters()) == topology.weights
    assert sum(isinstance(each, torch.nn.Dropout) for each in network.modules()) == row.count("Dout")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("64-Mp-128-Mp", "Write it like this"),
        ("64-Mp, 5×5-3×3, 4", "1 convolutions and 2 kernels"),
        ("Mp, 3×3, 4", "0 convolutions"),
        ("64-Mp, 4×4, 4", "odd square"),
        ("64-Pool, 3×3, 4", '"pool" is no layer'),
        ("8-Dout(1.5), 3×3, 4", "is no layer"),
        ("8, 3×3, 4-Dout(0.5)", "ends with the number of classes"),
        ("8-Gp-Mp, 3×3, 4", "one pixel"),
        ("64, 3×3, 1024-4", "the limit is 300,000,000"),
    ],
)
def test_a_faulty_topology_is_refused_with_its_cause(text, cause):
    with pytest.raises(ModelError, match=cause):
        Topology.parse(text)


WORDS = st.lists(st.sampled_from(["8", "3", "0", "Mp", "Gp", "Bn", "Dout(.5)", "3x3", "²", ""]), max_size=5)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(WORDS, WORDS)
def test_any_words_are_refused_or_read_back_the_same(features, dense):
    try:
        topology = Topology.parse(f"{'-'.join(['8', *features])}, 3x3, {'-'.join([*dense, '4'])}")
    except ModelError:
        return
    assert Topology.parse(str(topology)) == topology
