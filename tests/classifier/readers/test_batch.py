from datetime import datetime

import pytest

from classifier.readers import Conditions, File, Kind, ReadError, SensorHint, unpack

LIST = b"phase_deg,amplitude_mV\n10,5\n"
TWO_CHANNELS = b"channel,phase_deg,amplitude_mV\n1,10,5\n2,10,5\n"


def outcomes(sources):
    def outcome(record):
        try:
            return sum(recording.pattern.pulses for recording in record.read())
        except ReadError as error:
            return str(error)

    return {record.name: outcome(record) for record in unpack(sources)}


def test_parts_are_paired_by_name_and_folder_in_the_order_given():
    names = [
        "z.csv",
        "x/r-P.txt",
        "y/r-P.txt",
        "o.PH",
        "x/R-a.TXT",
        "o.PD",
        "y/r-A.txt",
        "G1-A.txt",
        "G1-B.txt",
    ]
    records = unpack([File(name, LIST) for name in names])
    assert [(record.name, len(record.files)) for record in records] == [
        ("z.csv", 1),
        ("x/r", 2),
        ("y/r", 2),
        ("o", 2),
        ("G1-A.txt", 1),
        ("G1-B.txt", 1),
    ]
    assert outcomes([File("G1-A.txt", LIST)]) == {"G1-A.txt": 1}


def test_a_bad_file_does_not_stop_the_rest_and_litter_is_ignored(save):
    litter = ["__MACOSX/._a.csv", ".DS_Store", "d/Thumbs.db", "~$book.xlsx", "labels.csv"]
    inner = save.zip([File("c.csv", LIST)], "inner.zip")
    good = [File("a.csv", b""), File("b.zip", inner.data[:40]), File("d/e.csv", LIST), inner]
    assert outcomes([save.zip(good + [File(name, b"x") for name in litter])]) == {
        "batch.zip/a.csv": "The file is empty. Copy or export it again.",
        "batch.zip/b.zip": "The file is damaged or cut short. Copy or export it again.",
        "batch.zip/d/e.csv": 1,
        "batch.zip/inner.zip/c.csv": 1,
    }


def test_a_damaged_entry_does_not_stop_the_rest_of_its_zip(save):
    data = bytearray(save.zip([File("a.csv", LIST), File("b.csv", LIST)]).data)
    data[40] ^= 0xFF
    first, second = outcomes([File("z.zip", bytes(data))]).values()
    assert ("damaged" in first, second) == (True, 1)


def test_a_folder_is_walked_and_each_file_is_loaded_only_when_its_turn_comes(tmp_path):
    (tmp_path / "2024").mkdir()
    for name in ("2024/a.csv", "b.csv", "labels.csv"):
        (tmp_path / name).write_bytes(LIST)
    records = unpack([tmp_path])
    assert next(records).name == str(tmp_path / "2024/a.csv")
    (tmp_path / "b.csv").unlink()
    assert [str(record.error) for record in records] == ["There is no such file. Check the path."]


def test_an_empty_folder_or_zip_gets_an_answer(tmp_path, save):
    folder, archive = outcomes([tmp_path, save.zip([])]).values()
    assert ("holds no measurement files" in folder, "holds no files" in archive) == (True, True)


def test_a_manifest_gives_sensor_time_conditions_and_duration(save):
    manifest = (
        b"File;Channel;Generator;Phase;Date;Load (MW);Duration (s)\n"
        b"2020\\A.CSV;;G1;A;25.03.2020;82,5;10\nb.csv;1;G2;B;;;\nb.csv;2;G2;C;;;\nlost.csv;;G3;A;;;\n"
    )
    files = {"d/manifest.csv": manifest, "d/2020/a.csv": LIST, "d/b.csv": TWO_CHANNELS, "d/c.csv": LIST}
    first, second, third, lost = unpack([save.zip([File(*each) for each in files.items()])])
    [recording] = first.read()
    assert (recording.sensor_hint, recording.measured_at) == (
        SensorHint(None, "G1", "A"),
        datetime(2020, 3, 25),
    )
    assert (recording.conditions, recording.pattern.duration_s) == (Conditions(load_mw=82.5), 10)
    assert [each.sensor_hint.phase for each in second.read()] == ["B", "C"]
    assert third.read()[0].sensor_hint == SensorHint()
    assert 'Row 5 names "lost.csv"' in str(lost.error)


def test_a_manifest_that_contradicts_itself_is_not_obeyed():
    [record] = unpack([File("manifest.csv", b"file,phase\na.csv,A\na.csv,B\n"), File("a.csv", LIST)])
    with pytest.raises(ReadError, match="Rows 2 and 3 of the manifest disagree"):
        record.read()


def test_a_bad_manifest_is_reported_and_the_files_go_on():
    results = outcomes([File("manifest.csv", b"file,date\na.csv,03/04/2026\n"), File("a.csv", LIST)])
    assert ("Set the date order" in results["manifest.csv"], results["a.csv"]) == (True, 1)


def test_tables_in_a_batch_are_told_from_measurements(save):
    files = [File("a.csv", LIST), File("b.csv", b"date,+Qm\n2024-03-25,5\n"), File("c.pdf", b"%PDF-1.7")]
    kinds = [record.kind for record in unpack([save.zip(files)])]
    assert kinds == [Kind.MEASUREMENT, Kind.PAST_MEASUREMENTS, Kind.ATTACHMENT]
