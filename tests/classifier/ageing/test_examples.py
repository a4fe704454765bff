from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from classifier.ageing.examples import Example, simulate_specimens, split_by_specimen, split_in_order
from classifier.ageing.folders import read_picture, read_pictures
from classifier.ageing.images import draw
from classifier.model import ModelError
from classifier.pattern import Pattern
from classifier.readers import ReadError
from classifier.simulate.ageing import Specimen


def examples(stages_of, each=10):
    return [
        Example(str(index), None, stage, specimen)
        for specimen, stages in stages_of.items()
        for stage in stages.split()
        for index in range(each)
    ]


def test_an_image_has_magnitude_upwards_and_phase_across_whatever_the_gain_and_sign():
    phase_deg, amplitude = np.repeat([46.0, 271.0], 50), np.repeat([100.0, 20.0], 50)
    image = draw(Pattern.from_pulses(phase_deg, amplitude, "mV"))
    assert (image.shape, image.dtype) == ((128, 128, 3), np.uint8)
    assert np.argwhere(image[..., 0]).tolist() == [[0, 16], [102, 96]]
    assert np.array_equal(image, draw(Pattern.from_pulses(phase_deg, -8 * amplitude, "pC")))
    assert np.array_equal(np.roll(image, 32, 1), draw(Pattern.from_pulses(phase_deg, amplitude, "mV"), 90))


def test_an_empty_pattern_is_black():
    assert not draw(Pattern.from_matrix(np.zeros((8, 8), int), (0, 1), "mV")).any()


def test_a_specimen_changes_gradually_and_depends_only_on_its_number():
    rng = np.random.default_rng(0)
    specimen = replace(Specimen.random(rng), pulses=2000)
    ages = np.linspace(0.5, 1, 11)
    tops = [
        np.mean([np.quantile(specimen.discharges(rng, age).magnitude, 0.99) for _ in range(8)])
        for age in ages
    ]
    assert tops[-1] > 1.5 * tops[0]
    assert np.diff(tops).max() < 0.5 * (tops[-1] - tops[0])
    both, second = simulate_specimens(0, range(2), 1), simulate_specimens(0, range(1, 2), 1)
    assert [each.stage for each in second] == ["start", "middle", "end", "noise"]
    assert np.array_equal(both[4].image, second[0].image)
    assert not np.array_equal(both[0].image, second[0].image)


@pytest.mark.parametrize("seed", range(5))
def test_no_specimen_is_on_two_sides_and_a_rare_stage_is_trained_and_tested(seed):
    fleet = {f"g{number}": "start noise" for number in range(8)} | {"old": "end", "older": "end"}
    split = split_by_specimen(examples(fleet), np.random.default_rng(seed))
    parts = [{each.specimen for each in part} for part in (split.training, split.validation, split.test)]
    assert [len(part) for part in parts] == [6, 2, 2]
    assert set.union(*parts) == set(fleet)
    assert split.classes == ("start", "end", "noise")
    assert {each.stage for each in split.test} == set(split.classes)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([], "There are none"),
        (examples({"a": "start", "b": "start", "c": "start"}), "There are 30 of start"),
        (examples({"a": "start", "b": "start", "c": "end"}, 9), "18 of start, 9 of end"),
        (examples({"a": "start end", "b": "start end"}), "at least 3 generators or specimens, and has 2"),
        (examples({"a": "start", "b": "middle", "c": "end"}), "a whole stage from training"),
    ],
)
def test_too_few_labels_say_what_is_missing(given, cause):
    with pytest.raises(ModelError, match=cause):
        split_by_specimen(given, np.random.default_rng(0))


def test_loose_pictures_are_split_only_on_request_and_then_in_the_order_of_their_numbers(tmp_path):
    for stage in ("Start", "End"):
        (tmp_path / stage).mkdir()
        (tmp_path / stage / "Thumbs.db").write_bytes(b"litter")
        for number in range(1, 11):
            Image.new("RGB", (20, 10)).save(tmp_path / stage / f"{number}.png")
    with pytest.raises(ReadError, match="which specimen"):
        read_pictures(tmp_path)
    split = split_in_order(read_pictures(tmp_path, one_specimen=True))
    assert Counter(each.stage for each in split.training) == {"start": 6, "end": 6}
    assert [each.name for each in split.test] == ["Start/9.png", "Start/10.png", "End/9.png", "End/10.png"]


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "grey"),
    [
        ("L", 128, "jpg", 128),
        ("I;16", 128 * 257, "png", 128),
        ("RGBA", (0, 0, 0, 0), "png", 255),
        ("1", 1, "bmp", 255),
    ],
)
def test_a_picture_is_read_as_a_viewer_shows_it(tmp_path, mode, colour, suffix, grey):
    Image.new(mode, (300, 200), colour).save(path := tmp_path / f"a.{suffix}")
    assert np.array_equal(read_picture(path), np.full((128, 128, 3), grey))


@pytest.mark.parametrize(("content", "cause"), [(b"\x89PNG\r\n", "damaged"), (b"%PDF-1", "takes only those")])
def test_what_is_no_picture_is_named(tmp_path, content, cause):
    (tmp_path / "end/a").mkdir(parents=True)
    (tmp_path / "end/a/1.png").write_bytes(content)
    with pytest.raises(ReadError, match=f"1.png.*{cause}"):
        read_pictures(tmp_path)
