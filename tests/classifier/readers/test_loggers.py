"""What loggers, scripts and archivers do to a file."""

import numpy as np
import pytest

from classifier.readers import File, ReadError, ReadOptions, read, unpack

HEADER = ["time_s", "phase_deg", "amplitude_mV"]
RNG = np.random.default_rng(2)
PULSES = np.column_stack([np.linspace(0, 2, 201), RNG.uniform(0, 360, 201), RNG.uniform(-50, 50, 201)])
COUNTS = np.arange(80).reshape(10, 8) % 5
SETTINGS = {"amplitude_range": (-5, 5), "unit": "mV", "cycles": 100, "line_hz": 50}


@pytest.fixture
def listed(save):
    return lambda rows: read([save.text([HEADER, *rows.tolist()])])[0]


def test_a_clock_that_starts_again_gives_the_sum_of_its_runs(listed):
    recording = listed(np.vstack([PULSES[:51], PULSES, PULSES[:101]]))
    assert recording.pattern.duration_s == pytest.approx(0.5 + 2 + 1)
    assert "sum of 3 runs" in recording.notes[0]


@pytest.mark.parametrize(
    "key",
    [PULSES[:, 1] // 90, PULSES[:, 2] > 0, PULSES[:, 2], -PULSES[:, 0], RNG.random(201)],
    ids=["quadrant", "polarity", "amplitude", "newest first", "shuffled"],
)
def test_a_list_in_another_order_keeps_its_duration(listed, key):
    assert listed(PULSES[key.argsort(kind="stable")]).pattern.duration_s == 2


def test_channels_one_after_another_are_no_restart(save):
    rows = [[channel, *row] for channel in "12" for row in PULSES.tolist()]
    assert [each.pattern.duration_s for each in read([save.text([["channel", *HEADER], *rows])])] == [2, 2]


def test_times_within_the_cycle_give_no_duration(listed):
    assert listed(np.column_stack([PULSES[:, 1] / 18_000, PULSES[:, 1:]])).pattern.duration_s is None


@pytest.mark.parametrize("column", range(3))
@pytest.mark.parametrize("placeholder", [-9999, 99_999, -9999.9, -32_768, 9.91e37])
def test_a_pulse_with_a_placeholder_is_left_out_and_counted(listed, column, placeholder):
    rows = PULSES.copy()
    rows[[5, 9], column] = placeholder
    recording = listed(rows)
    assert (recording.pattern.pulses, recording.pattern.duration_s) == (199, 2)
    assert recording.notes[0].endswith("left out: 2.")


@pytest.mark.parametrize("amplitudes", [(999, 800), (9000, 10)])
def test_a_large_pulse_is_no_placeholder(listed, amplitudes):
    assert listed(np.column_stack([PULSES[:2, :2], amplitudes])).pattern.pulses == 2


@pytest.mark.parametrize("header", ["a,b,c", "U,W,V", "col_a,col_b,col_c", "x,y,Sensor C"])
@pytest.mark.parametrize("unit", ["mV", None])
def test_a_letter_in_an_unknown_header_is_no_unit(header, unit):
    options = ReadOptions(columns="time,phase,amplitude", unit=unit)
    pattern = read([File("a.csv", f"{header}\n0,10.5,5\n1,210,7\n".encode())], options)[0].pattern
    assert (pattern.unit, pattern.levels.tolist()) == (unit or "raw", [5, 7])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("rows", [2, 200])
def test_a_tail_of_zero_bytes_is_named(save, encoding, rows):
    data = save.text([HEADER, *PULSES[:rows].tolist()], encoding=encoding).data
    with pytest.raises(ReadError, match=f"Row {rows + 2} holds zero bytes.*power cut"):
        read([File("a.csv", data + bytes(512))])


def test_a_labview_file_gives_its_units_and_times(save):
    preamble = [
        ["LabVIEW Measurement", ""],
        ["Channels", 2, "", ""],
        ["Samples", 201, 201, ""],
        ["Date", "2026/03/04", "2026/03/04", ""],
        ["Y_Unit_Label", "deg", "Volts", ""],
        ["X_Dimension", "Time", "Time", ""],
        ["X0", 0, 0, ""],
        ["***End_of_Header***", "", "", ""],
        ["X_Value", "Phase", "Amplitude", "Comment"],
    ]
    [recording] = read([save.text([*preamble, *PULSES.tolist()], "a.lvm", "\t", ",")])
    assert (recording.pattern.pulses, recording.pattern.unit, recording.pattern.duration_s) == (201, "V", 2)
    assert recording.measured_at.day == 4


@pytest.mark.parametrize("lines", [150, 700])
def test_a_long_preamble_is_passed_over(save, small, lines):
    preamble = [["Duration", "7 s"], *([f"Setting {n}", n] for n in range(lines))]
    for table in (small.listed(*HEADER), small.with_axes()):
        pattern = read([save.text([*preamble, *table])])[0].pattern
        assert (pattern.pulses, pattern.duration_s) == (400, 7)


@pytest.mark.parametrize(
    "variables",
    [
        {"pd": {"counts": COUNTS, **SETTINGS}, "comment": "dry"},
        {"pd": {"counts": COUNTS}, **SETTINGS},
        {"counts": COUNTS, "settings": SETTINGS},
        {"pd": {"counts": COUNTS, "settings": SETTINGS}, "cycles": 1},
        {"counts": COUNTS, **SETTINGS, "log": np.array(["event"] * 1500, object)},
    ],
    ids=["beside a comment", "outside", "in a struct", "the nearest", "beside a long log"],
)
def test_a_matlab_matrix_finds_its_settings(save, variables):
    [recording] = read([save.mat(variables)])
    pattern = recording.pattern
    assert (pattern.amplitude_range, pattern.unit, pattern.duration_s) == ((-5, 5), "mV", 2)


def test_each_matlab_struct_keeps_its_own_settings(save):
    phases = {
        "A": {"counts": COUNTS, **SETTINGS},
        "B": {"counts": COUNTS, "amplitude_range": (0, 9)},
        "C": dict(zip(HEADER, (PULSES * 0.5).T, strict=True)),
    }
    found = [
        (each.sensor_hint.phase, each.pattern.full_scale, each.pattern.duration_s, each.pattern.line_hz)
        for each in read([save.mat({"G1": phases, "line_hz": 60})])
    ]
    assert found == [("A", 5, 2, 50), ("B", 9, None, 60), ("C", None, 1, 60)]


@pytest.mark.parametrize(
    ("stored", "encoding", "name"),
    [
        ("Tucuruí".encode(), None, "Tucuruí"),
        ("Tucurui\u0301".encode(), None, "Tucuruí"),
        ("São Simão".encode("cp850"), None, "São Simão"),
        ("Братск".encode("cp866"), "windows-1251", "Братск"),
    ],
)
def test_a_zip_s_names_keep_their_accents(save, stored, encoding, name):
    stand_in = "#" * len(stored)
    data = save.zip([File(f"{stand_in}/a.csv", b"x")]).data.replace(stand_in.encode(), stored)
    [record] = unpack([File("a.zip", data)], ReadOptions(encoding=encoding))
    assert record.name == f"a.zip/{name}/a.csv"


def test_accents_are_composed(save):
    assert next(unpack([save.zip([File("Tucurui\u0301.csv", b"x")])])).name == "batch.zip/Tucuruí.csv"
