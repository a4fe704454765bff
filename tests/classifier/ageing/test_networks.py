import json
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from classifier import cli
from classifier.ageing import page
from classifier.ageing.examples import Origin, simulate_specimens
from classifier.ageing.model import SHIPPED_FOLDER, AgeingModel, shipped_model
from classifier.ageing.recipe import Epoch
from classifier.ageing.report import Part, Report
from classifier.ageing.topology import DEFAULT, Topology
from classifier.model import ModelError
from classifier.readers import native
from classifier.simulate.ageing import ageing_run

TINY = ["--topology", "Ap-Ap-8-Bn-Mp-Dout(0.1), 3×3, 4", "--epochs", "15", "--batch", "8"]


@pytest.fixture
def deep(require):
    require(find_spec("torch"), "needs the deep extra")


def command(*words):
    return cli.main([str(word) for word in words])


def report(truths, answers, classes=("start", "end", "noise")):
    parts = [Part(name, 1, [name]) for name in ("Training", "Validation", "Test")]
    curves = [Epoch(1, 0.5, 1, accuracy) for accuracy in (0.5, 0.9, 0.7)]
    scores = [[float(name == answer) for name in classes] for answer in answers]
    return Report("", 1, list(classes), Origin.PATTERNS, parts, curves, truths, truths, scores, [])


def test_scores_follow_the_papers_equations():
    scored = report(["start"] * 4 + ["end"] * 2, ["start"] * 3 + ["end"] * 3)
    assert scored.confusion == [[3, 1, 0], [0, 2, 0], [0, 0, 0]]
    assert scored.accuracy.value == 5 / 6
    assert (scored.scores["end"].precision.value, scored.scores["start"].recall.value) == (2 / 3, 3 / 4)
    assert scored.f1 == pytest.approx((6 / 7 + 4 / 5) / 2)
    assert scored.kept_epoch == 2
    assert [caution[-6:] for caution in scored.cautions] == ["noise."]


def test_a_network_that_always_says_the_same_is_called_out():
    assert "no more accurate" in report(["start", "end", "noise"], ["start"] * 3).cautions[0]


def test_a_classes_name_stays_text_in_the_report():
    assert "<b>mine" not in page.html(report(["<b>mine"], ["end"], ("<b>mine", "end")))


def test_the_shipped_network_is_small_and_knows_unseen_simulated_specimens():
    model, unseen = shipped_model(), simulate_specimens(77, range(25), 1)
    assert (model.topology, model.origin) == (DEFAULT, Origin.SIMULATION)
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.iterdir()) < 400_000
    assert np.mean([model.stage_of(each.image)[0] == each.stage for each in unseen]) >= 0.85
    assert [maps.shape for maps in model.feature_maps(unseen[0].image)] == [
        (layer.outputs, layer.side, layer.side) for layer in Topology.parse(DEFAULT).convolutions
    ]


@pytest.mark.parametrize(
    ("about", "network", "cause"),
    [
        ({"version": 2}, None, "newer"),
        ({"classes": ["a"]}, None, "do not match"),
        ({}, b"\x80\x04.", "damaged"),
    ],
)
def test_foreign_files_are_refused(about, network, cause):
    files = shipped_model().to_files()
    files["ageing.json"] = json.dumps(json.loads(files["ageing.json"]) | about).encode()
    with pytest.raises(ModelError, match=cause):
        AgeingModel.from_files(files | ({"ageing.onnx": network} if network else {}))


def test_pictures_train_a_network_that_then_names_new_ones(deep, tmp_path, capsys):
    rng = np.random.default_rng(0)
    for channel, stage in enumerate(("start", "end", "treeing")):
        for specimen in "abcde":
            (folder := tmp_path / "in" / stage / specimen).mkdir(parents=True)
            for number in range(3):
                pixels = rng.integers(0, 100, (40, 60, 3)) + 150 * np.eye(3)[channel]
                Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")
    assert command("train_ageing", tmp_path / "in", "--out", tmp_path / "out", *TINY) == 0
    assert "Test: 9 images of 1 specimens.\nTest accuracy 100.0%" in capsys.readouterr().out
    written = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for title in ("Accuracy", "Loss", "Confusion matrix", "Score array", "Feature maps: treeing"):
        assert f"<h2>{title}</h2>" in written

    Image.new("RGB", (500, 300), (50, 200, 50)).save(new := tmp_path / "new.jpg")
    assert command("stage", tmp_path / "absent.png", new, "--model", tmp_path / "out", "--json") == 1
    absent, named = map(json.loads, capsys.readouterr().out.splitlines())
    assert (set(absent), named["stage"]) == ({"file", "error"}, "end")
    assert command("train_ageing", tmp_path / "in", "--out", tmp_path / "out", *TINY) == 1
    assert "--replace" in capsys.readouterr().err


@pytest.fixture
def labelled(tmp_path):
    rows = ["file,sources,generator,stage", "absent.npz,Und,G0,"]
    for number in range(5):
        for index, (stage, pattern) in enumerate(ageing_run(np.random.default_rng(number), 2)):
            (tmp_path / f"{number}-{index}.npz").write_bytes(native.to_npz(pattern))
            rows.append(f"{number}-{index}.npz,Und,G{number},{stage.title()}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path


def test_the_stage_column_trains_a_network_and_rows_without_one_are_left_out(deep, labelled, capsys):
    assert command("train_ageing", labelled, "--out", labelled / "out", *TINY) == 0
    assert "Training: 24 images of 3 specimens." in capsys.readouterr().out
    model = AgeingModel.load(labelled / "out")
    assert (model.origin, model.classes) == ("patterns", ("start", "middle", "end", "noise"))


def test_a_misspelt_stage_is_refused_with_its_row(deep, labelled, capsys):
    table = labelled / "labels.csv"
    table.write_text(table.read_text().replace("Start", "Strat", 1))
    assert command("train_ageing", labelled, "--out", labelled / "out") == 1
    assert 'Row 3 of labels.csv: "Strat" is no stage' in capsys.readouterr().err


def test_a_stage_learnt_from_simulation_says_so(labelled, capsys):
    assert command("stage", labelled / "0-7.npz", "--model", SHIPPED_FOLDER) == 0
    named, caution = capsys.readouterr().out.splitlines()
    assert ": noise (" in named
    assert "nothing about a real stator" in caution
