"""Writers of every format, made without the readers' code."""

import io
import shutil
import subprocess
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.io
import xlsxwriter

from classifier.readers import File, ReadOptions, Record, limits
from classifier.readers.tables.frames import Rows, read_rows
from classifier.readers.tables.table import Table

LINE_HZ = 50


class Save:
    @staticmethod
    def text(rows, name="a.csv", separator=",", decimal=".", end="\n", encoding="utf-8"):
        def cell(value):
            return value if isinstance(value, str) else f"{value:.10g}".replace(".", decimal)

        return File(name, "".join(separator.join(map(cell, row)) + end for row in rows).encode(encoding))

    @staticmethod
    def xlsx(sheets, name="a.xlsx", corner=(0, 0)):
        stored = io.BytesIO()
        options = {"in_memory": True, "strings_to_formulas": False, "default_date_format": "dd/mm/yyyy hh:mm"}
        with xlsxwriter.Workbook(stored, options) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(corner[0] + number, corner[1], row)
        return File(name, stored.getvalue())

    @staticmethod
    def binary(name, write):
        stored = io.BytesIO()
        write(stored)
        return File(name, stored.getvalue())

    def npy(self, array):
        return self.binary("a.npy", lambda stored: np.save(stored, array))

    def npz(self, **arrays):
        return self.binary("a.npz", lambda stored: np.savez_compressed(stored, **arrays))

    def mat(self, variables, compressed=False):
        return self.binary("a.mat", lambda out: scipy.io.savemat(out, variables, do_compression=compressed))

    @staticmethod
    def zip(files, name="batch.zip"):
        stored = io.BytesIO()
        with zipfile.ZipFile(stored, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.writestr(file.name, file.data)
        return File(name, stored.getvalue())


save = Save()


@dataclass
class Measured:
    """Pulses, and the bipolar matrix of them."""

    time_s: np.ndarray
    phase_deg: np.ndarray
    amplitude_mv: np.ndarray
    top_mv: float
    shape: tuple[int, int]

    @property
    def duration_s(self):
        return float(np.ptp(self.time_s))

    @property
    def range_mv(self):
        return -self.top_mv, self.top_mv

    @property
    def step_mv(self):
        return 2 * self.top_mv / self.shape[0]

    @property
    def counts(self):
        spans = self.range_mv, (0, 360)
        return np.histogram2d(self.amplitude_mv, self.phase_deg, self.shape, spans)[0].astype(int)

    def axes(self, place=0.5):
        rows, columns = self.shape
        return (np.arange(rows) + place) * self.step_mv - self.top_mv, (
            np.arange(columns) + place
        ) * 360 / columns

    def listed(self, *header, phase=lambda degrees: degrees, amplitude=1, time=1):
        columns = self.time_s * time, phase(self.phase_deg), self.amplitude_mv * amplitude
        return [header, *np.column_stack(columns).tolist()]

    def with_axes(self, corner="mV", place=0.5):
        levels, phases = self.axes(place)
        return [[corner, *phases], *np.column_stack([levels, self.counts]).tolist()]

    def triples(self):
        (levels, phases), counts = self.axes(), self.counts
        rows, columns = np.nonzero(counts)
        cells = np.column_stack([phases[columns], levels[rows], counts[rows, columns]])
        return [["phase_deg", "amplitude_mV", "count"], *cells.tolist()]

    def timed(self, **more):
        return ReadOptions(duration_s=self.duration_s, **more)

    def ranged(self, **more):
        return self.timed(unit="mV", amplitude_low=-self.top_mv, amplitude_high=self.top_mv, **more)


def measured(rng, phase_deg, magnitude_mv, shape=(256, 256), cycles=100):
    phase_deg = phase_deg % 360
    time_s = (rng.integers(cycles, size=len(phase_deg)) + phase_deg / 360) / LINE_HZ
    order = time_s.argsort()
    amplitude_mv = np.where(phase_deg < 180, -magnitude_mv, magnitude_mv)
    return Measured(time_s[order], phase_deg[order], amplitude_mv[order], 1.02 * magnitude_mv.max(), shape)


def _split_lists(m, amplitudes="A", times="Ti"):
    parts = {amplitudes: m.amplitude_mv / 1000, "P": m.phase_deg, times: m.time_s, "SG": [0] * 9 + [LINE_HZ]}
    return [save.text([values], f"run-{part}.txt", "\t") for part, values in parts.items()], ReadOptions()


def _omicron(m):
    records = np.rec.fromarrays([m.amplitude_mv / 1000, m.time_s], "<f4,<f8")
    return [File("run.PD", records.tobytes()), File("run.PH", (m.phase_deg / 360).tobytes())], ReadOptions()


def _uhf_xml(m):
    lists = {"times": m.phase_deg / 18, "sample": abs(m.amplitude_mv), "quantity": np.ones(len(m.time_s))}
    body = "".join(f"<{tag}>{' '.join(f'{v:.8g}' for v in values)}</{tag}>" for tag, values in lists.items())
    return [File("a.xml", f"<time><sweep_rate>50</sweep_rate>{body}</time>".encode())], m.timed(unit="mV")


def _messy(m):
    header, *rows = m.listed("ZEIT [ms]", "Phase (°)", "Amplitude (µV)", amplitude=1000, time=1000)
    rows = [[amplitude, "ok", phase, time, ""] for time, phase, amplitude in rows]
    table = [
        ["Prüfbericht; Block 2"],
        [],
        [header[2], "Remark", header[1], header[0], ""],
        *rows[:9],
        [],
        *rows[9:],
    ]
    return [save.text(table, "a.CSV", ";", ",", "\r\n", "cp1252")], ReadOptions()


def _native(m):
    known = {
        "amplitude_range": m.range_mv,
        "unit": "mV",
        "cycles": m.duration_s * LINE_HZ,
        "line_hz": LINE_HZ,
    }
    return {"counts": m.counts, **known}


def _from_minus_180(m):
    half = m.shape[1] // 2
    rows = [[row[0], *row[1 + half :], *row[1 : 1 + half]] for row in m.with_axes()]
    rows[0][1 : 1 + half] = [phase - 360 for phase in rows[0][1 : 1 + half]]
    return [save.text(rows)], m.timed()


def _plain(file):
    return [file], ReadOptions()


HEADER = "time_s", "phase_deg", "amplitude_mV"
LISTS = {
    "list": lambda m: _plain(save.text(m.listed(*HEADER))),
    "list, as a German Excel saves it": _messy,
    "list, UTF-16 with tabs": lambda m: _plain(
        save.text(m.listed(*HEADER), "a.tsv", "\t", encoding="utf-16")
    ),
    "list, aligned with spaces": lambda m: _plain(
        save.text(m.listed("# t(s)", "phi(deg)", "q(mV)"), "a.txt", "   ")
    ),
    "list, radians and volts": lambda m: _plain(
        save.text(
            m.listed("Time", "Angle", "Magnitude [V]", phase=np.radians, amplitude=1e-3), encoding="utf-8-sig"
        )
    ),
    "list, fractions of a cycle": lambda m: _plain(
        save.text(m.listed("t_s", "phase", "mV", phase=lambda p: p / 360))
    ),
    "list, from -180°": lambda m: _plain(save.text(m.listed(*HEADER, phase=lambda p: (p + 180) % 360 - 180))),
    "list, no header": lambda m: (
        [save.text(m.listed()[1:])],
        ReadOptions(columns="time,phase,amplitude", unit="mV"),
    ),
    "list, xlsx": lambda m: _plain(save.xlsx({"PD": [["Report"], [], *m.listed(*HEADER)]}, corner=(1, 2))),
    "list, mat": lambda m: _plain(
        save.mat(dict(zip(HEADER, (m.time_s, m.phase_deg, m.amplitude_mv), strict=True)))
    ),
    "split lists": _split_lists,
    "split lists, swapped": lambda m: _split_lists(m, "Ti", "A"),
    "OMICRON": _omicron,
    "UHF XML": _uhf_xml,
}
MATRICES = {
    "native": lambda m: _plain(save.npz(**_native(m))),
    "bare": lambda m: ([save.text(m.counts.tolist(), end=",\n")], m.ranged()),
    "bare, turned": lambda m: (
        [save.text(m.counts[::-1].T.tolist(), "a.txt", " ")],
        m.ranged(orientation="phase-by-row", amplitude_direction="falling"),
    ),
    "axes": lambda m: ([save.text(m.with_axes())], m.timed()),
    "axes of lower edges": lambda m: ([save.text(m.with_axes("", 0), "a.csv", ";", ",")], m.timed(unit="mV")),
    "axes, phase by row": lambda m: ([save.text(zip(*m.with_axes(), strict=True))], m.timed()),
    "axes, amplitude falling": lambda m: ([save.text(m.with_axes()[:1] + m.with_axes()[:0:-1])], m.timed()),
    "axes from -180°": _from_minus_180,
    "axes, xlsx": lambda m: _plain(save.xlsx({"PRPD": [["Duration (s)", m.duration_s], *m.with_axes()]})),
    "triples": lambda m: ([save.text(m.triples())], m.timed()),
    "npy": lambda m: ([save.npy(m.counts.astype(np.float32))], m.ranged()),
    "mat": lambda m: ([save.mat({"prpd": m.counts.astype(float)})], m.ranged()),
    "mat, a compressed struct": lambda m: _plain(save.mat({"record": _native(m)}, compressed=True)),
}


@pytest.fixture(params=LISTS | MATRICES)
def form(request):
    """`form(measured)` gives the files of one format, and the options that it needs."""
    return (LISTS | MATRICES)[request.param]


@pytest.fixture(params=MATRICES)
def matrix_form(request):
    return MATRICES[request.param]


@pytest.fixture(name="save")
def _save():
    return save


@pytest.fixture(name="measured", scope="session")
def _measured():
    return measured


@pytest.fixture
def small():
    """400 pulses in two clouds over a noise floor, and their 24×32 matrix."""
    rng = np.random.default_rng(1)
    phase_deg = np.concatenate([rng.normal(45, 15, 100), rng.normal(225, 15, 100), rng.uniform(0, 360, 200)])
    magnitude_mv = np.concatenate([rng.uniform(10, 100, 200), rng.uniform(10, 15, 200)])
    return measured(rng, phase_deg, magnitude_mv, (24, 32), cycles=10)


@pytest.fixture(scope="session")
def convert(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")

    def converted(file, suffix):
        if suffix == "xlsx":
            return file
        if not shutil.which("soffice"):
            pytest.skip("LibreOffice is not installed")
        (folder / "a.xlsx").write_bytes(file.data)
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = ["soffice", "--headless", profile, "--convert-to", suffix, "a.xlsx"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return File(f"a.{suffix}", (folder / f"a.{suffix}").read_bytes())

    return converted


@dataclass
class Tabled:
    """A table as it was proposed, and what came of reading it so."""

    table: Table
    read: Rows

    @property
    def rows(self):
        rows = (row | self.read.sources[row["source"]] for row in self.read.frame.to_dicts())
        return [{name: value for name, value in row.items() if value is not None} for row in rows]

    def of(self, *names):
        return [tuple(map(row.get, names)) if names[1:] else row.get(*names) for row in self.rows]

    @property
    def problems(self):
        return self.read.problems.select("row", "code").rows()

    @property
    def roles(self):
        return [column.role for column in self.table.columns]

    @property
    def doubted(self):
        return [column.heading for column in self.table.columns if column.doubt]


@pytest.fixture
def tabled():
    """`tabled(text_or_file, **options)` reads the one table in it."""

    def read(source, most=limits.TABLE_ROWS, **options):
        file = File("table.csv", source.encode()) if isinstance(source, str) else source
        [(_, table)] = Record(file.name, (file,)).tables(ReadOptions(**options))
        return Tabled(table, read_rows(table, ReadOptions(**options), most))

    return read
