"""Write one simulated archive as different utilities would. Each value tells its own sensor and time."""

import io
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, product

import xlsxwriter

PLANTS = {"Rivière Noire": "America/Toronto", "Ponte Alta": "Europe/Lisbon"}
# The headings of date, plant, generator and phase, and the words for a unit and a phase.
LANGUAGES = {
    "en": ("Test date|Station|Unit No.|Phase", "Unit", "Phase"),
    "fr": ("Date de mesure|Centrale|Groupe|Phase", "Groupe", "Phase"),
    "es": ("Fecha|Central|Generador|Fase", "Unidad", "Fase"),
    "pt": ("Data|Usina|Gerador|Fase", "UG", "Fase"),
    "de": ("Datum|Kraftwerk|Maschine|Strang", "Maschine", "Phase"),
}
MONTHS = {
    "en": "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "fr": "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "es": "ene feb mar abr may jun jul ago sep oct nov dic",
    "pt": "jan fev mar abr mai jun jul ago set out nov dez",
    "de": "Jan Feb März Apr Mai Juni Juli Aug Sep Okt Nov Dez",
}
FIGURES = (("Qm+ (mV)", "Qm- (mV)"), ("+Qm [mV]", "−Qm [mV]"), ("Qm pos mV", "Qm neg mV"))
PHASES = ("ABC", "UVW", ("L1", "L2", "L3"))


@dataclass(frozen=True)
class Value:
    plant: str
    unit: int
    phase: int
    at: datetime  # By the plant's clocks.
    qm: float


def archive():
    """The units are tested at the same times, so only their names tell the rows apart."""
    times = [datetime(2019, 1, 14, 9, 30) + timedelta(days=97 * step, hours=step) for step in range(5)]
    places = product(PLANTS, (1, 2, 3), range(3), times)
    return [Value(*place, 100.5 + number) for number, place in enumerate(places)]


class Style:
    def __init__(self, rng, values):
        pick = rng.choice
        headings, unit, phase = LANGUAGES[language := pick(list(LANGUAGES))]
        self.headings = dict(zip(("at", "plant", "unit", "phase"), headings.split("|"), strict=True))
        self.months, self.figures, self.phases = MONTHS[language].split(), pick(FIGURES), pick(PHASES)
        self.in_cell = pick(["G{}", "{}", f"{unit} {{}}", "U{}", "G-0{}"])
        self.outside = {"unit": pick(["G{}", f"{unit} {{}}"]), "phase": f"{phase} {{}}", "plant": "{}"}
        self.plant_case = pick([str, str.upper, lambda name: name.replace("è", "e")])
        self.is_workbook, self.has_comma = rng.random() < 0.7, rng.random() < 0.5
        self.date = pick(["iso", "day", "month", "named", "cell" if self.is_workbook else "iso"])
        self.is_merged, self.has_title = rng.random() < 0.4, rng.random() < 0.4
        sheet = ["sheet"] * self.is_workbook
        self.where = {
            "plant": pick(["column", "folder", "name"]),
            "unit": pick(["column", "folder", "name", *sheet]),
            "phase": pick(["column", "wide", "name", *sheet]),
        }
        self.values = values

    def files(self):
        """Return the bytes of each file, by its path."""
        found = {}
        for _, rows in self._by(self.values, "folder", "name"):
            folders, name = self._label(rows[0], "folder", "/"), self._label(rows[0], "name", "_")
            path = "/".join(filter(None, [folders, f"PD {name}".strip()]))
            sheets = {
                self._label(own[0], "sheet", " ") or "Sheet1": self._table(own)
                for _, own in self._by(rows, "sheet")
            }
            found[f"{path}.{'xlsx' if self.is_workbook else 'csv'}"] = (
                self._xlsx if self.is_workbook else self._csv
            )(sheets)
        return found

    def _levels(self, *ways):
        return [level for level, way in self.where.items() if way in ways]

    def _by(self, values, *ways):
        def key(value):
            return [getattr(value, level) for level in self._levels(*ways)]

        return [(name, list(rows)) for name, rows in groupby(sorted(values, key=key), key)]

    def _word(self, value, level):
        return {"plant": self.plant_case(value.plant), "unit": value.unit, "phase": self.phases[value.phase]}[
            level
        ]

    def _label(self, value, way, separator):
        return separator.join(
            self.outside[level].format(self._word(value, level)) for level in self._levels(way)
        )

    def _table(self, values):
        columns, is_wide = self._levels("column"), self.where["phase"] == "wide"
        groups = [f"{self.outside['phase'].format(each)} " for each in self.phases] if is_wide else [""]
        rows = [
            [self.headings[name] for name in (*columns, "at")]
            + [group + each for group in groups for each in self.figures]
        ]
        for _, own in self._by(values, "column"):
            for at in sorted({value.at for value in own}):
                same = [value for value in own if value.at == at]
                names = [
                    (self.in_cell if level == "unit" else "{}").format(self._word(same[0], level))
                    for level in columns
                ]
                rows.append(
                    [*names, self._time(at), *(qm for value in same for qm in (value.qm, value.qm + 1000))]
                )
        return [["PD history"], []] * self.has_title + rows

    def _time(self, at):
        named = f"{at.day} {self.months[at.month - 1]} {at:%Y %H:%M}"
        forms = {
            "iso": "%Y-%m-%d %H:%M",
            "day": "%d.%m.%Y %H:%M",
            "month": "%m/%d/%Y %I:%M %p",
            "named": named,
        }
        return at if self.date == "cell" else at.strftime(forms[self.date])

    def _csv(self, sheets):
        def cell(value):
            return str(value).replace(".", ",") if isinstance(value, float) and self.has_comma else str(value)

        [rows] = sheets.values()
        return "\r\n".join((";" if self.has_comma else ",").join(map(cell, row)) for row in rows).encode(
            "utf-8-sig"
        )

    def _xlsx(self, sheets):
        with xlsxwriter.Workbook(saved := io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet, top = book.add_worksheet(name), 1 + 2 * self.has_title
                merged = len(self._levels("column")) * self.is_merged
                for number, row in enumerate(rows):
                    left = merged * (number >= top)
                    sheet.write_row(number, left, row[left:])
                for column in range(merged):
                    for text, run in groupby(range(top, len(rows)), lambda number: rows[number][column]):  # noqa: B023
                        numbers = list(run)
                        sheet.merge_range(numbers[0], column, numbers[-1], column, text)
        return saved.getvalue()
