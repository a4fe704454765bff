"""Past a limit, the refusal names it. Limits that only a huge file could reach are lowered here."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from classifier.readers import OPTIONS, File, ReadError, limits, read, unpack

LIST = File("a.csv", b"phase_deg,amplitude_mV\n" + b"10,5\n" * 30)
REFERENCE = Path(__file__).parents[3] / "docs" / "reference"


def first_error(source):
    return next(str(record.error) for record in unpack([source]) if record.error)


def test_a_huge_file_is_refused_before_it_is_loaded(tmp_path):
    with (tmp_path / "a.csv").open("wb") as sparse:
        sparse.truncate(50 * limits.FILE_BYTES)
    assert "25,000.0 MB, and the limit is 500 MB" in first_error(tmp_path / "a.csv")


def test_too_many_pulses(form, small, monkeypatch):
    for name in ("PULSES", "MATRIX_SIDE"):
        monkeypatch.setattr(limits, name, 20)
    with pytest.raises(ReadError, match=r"Too many .* the limit is 20"):
        read(*form(small))


def test_too_large_a_matrix(save):
    with pytest.raises(ReadError, match="4,097, and the limit is 4,096"):
        read([save.npz(counts=np.zeros((4097, 8), np.uint8), amplitude_range=(0, 1))])


def test_one_far_cell_does_not_make_a_workbook_fill_the_memory(save):
    rows = [["phase_deg", "mV"], *[[]] * 100_000, [None] * 16_000 + [1]]
    with pytest.raises(ReadError, match="Delete stray cells"):
        read([save.xlsx({"PD": rows})])


def test_cells_without_an_address_count_too(save):
    with zipfile.ZipFile(io.BytesIO(save.xlsx({"PD": [[1] * 2000, *[[]] * 9000, [1]]}).data)) as book:
        parts = [File(name, re.sub(rb'<c r="\w+"', b"<c", book.read(name))) for name in book.namelist()]
    with pytest.raises(ReadError, match="Delete stray cells"):
        read([save.zip(parts, "a.xlsx")])


@pytest.mark.parametrize("piece", [b"1,", b"a ("])
def test_too_many_columns(piece):
    with pytest.raises(ReadError, match="Too many columns"):
        read([File("a.csv", piece * 150_000)])


def test_too_many_channels():
    rows = "".join(f"{channel},10,5\n" for channel in range(65))
    with pytest.raises(ReadError, match="65, and the limit is 64"):
        read([File("a.csv", f"channel,phase_deg,mV\n{rows}".encode())])


@pytest.mark.parametrize(
    "table",
    [b"date,+Qm\n" + b"2024-03-25,1\n" * 3, b"date,Qm+ A,Qm+ B,Qm+ C\n2024-03-25,1,2,3\n"],
    ids=["in rows", "side by side"],
)
def test_too_many_past_measurements(table, tabled):
    assert len(tabled(File("a.csv", table), most=3).rows) == 3
    with pytest.raises(ReadError, match=r"Too many rows.*: 3, and the limit is 2"):
        tabled(File("a.csv", table), most=2)


def test_too_many_tags(tabled):
    rows = "".join(f"2024-03-25 10:00,TAG{number},1\n" for number in range(501))
    with pytest.raises(ReadError, match="Too many tags: 501, and the limit is 500"):
        tabled(f"Time,Tag,Value\n{rows}")


@pytest.mark.parametrize(
    ("limit", "value", "message"), [("ZIP_ENTRIES", 3, "entries"), ("ZIP_UNPACKED_BYTES", 600, "Unpacked")]
)
def test_zips_inside_a_zip_share_its_limits(save, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    inner = save.zip([LIST, File("b.csv", LIST.data)], "inner.zip")
    assert [record.error for record in unpack([inner, File("again.zip", inner.data)])] == [None] * 4
    assert message in first_error(save.zip([inner, File("c.csv", LIST.data)]))


def test_zips_nested_too_deep(save):
    assert "ZIPs inside one another" in first_error(save.zip([save.zip([save.zip([LIST])])]))


def test_compressed_arrays_are_bounded_by_their_unpacked_size(save, monkeypatch):
    monkeypatch.setattr(limits, "ARRAYS_UNPACKED_BYTES", 1000)
    for file in (save.npz(a=np.zeros((40, 40))), save.mat({"a": np.zeros((40, 40))}, compressed=True)):
        with pytest.raises(ReadError, match="Unpacked, the file"):
            read([file])


@pytest.mark.parametrize(
    ("xml", "message"),
    [(b"<a>" * 17, "levels"), (b"<a>" + b"<b/>" * 20_000, "elements")],
    ids=["deep", "wide"],
)
def test_too_large_an_xml_tree(xml, message):
    with pytest.raises(ReadError, match=f"Too many {message}"):
        read([File("a.xml", xml)])


def test_too_many_pixels():
    stored = io.BytesIO()
    Image.new("1", (10_000, 5001)).save(stored, "PNG")
    with pytest.raises(ReadError, match="Too many pixels: 50,010,000"):
        read([File("a.png", stored.getvalue())])


def test_the_limits_page_states_each_limit():
    page = (REFERENCE / "limits.md").read_text(encoding="utf-8")
    figures = set(re.findall(r"\d[\d,]*\d(?: MB)?|\d", page))
    for name, value in vars(limits).items():
        if name.isupper() and name != "MB":
            assert (f"{value // limits.MB:,} MB" if name.endswith("BYTES") else f"{value:,}") in figures, name


def test_the_formats_page_states_each_option():
    page = (REFERENCE / "formats.md").read_text(encoding="utf-8")
    assert [option.flag for option in OPTIONS if f"`{option.flag}`" not in page] == []
