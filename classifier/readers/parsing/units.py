"""How units are spelt."""

import unicodedata

AMPLITUDE_UNITS = ("V", "mV", "µV", "pC", "nC", "dBmV", "dBµV", "dBm", "dB", "raw")
DEGREES_PER = {"degrees": 1.0, "radians": 57.29577951308232, "cycles": 360.0}
SECONDS_PER = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "min": 60.0}
_LINEAR = ({"V": 1e6, "mV": 1e3, "µV": 1.0}, {"nC": 1e3, "pC": 1.0})
_OTHERS = (
    "C",
    "F",
    "K",
    "kV",
    "MW",
    "kW",
    "Mvar",
    "kvar",
    "MVA",
    "kVA",
    "kPa",
    "MPa",
    "bar",
    "psi",
    "Hz",
    "MΩ",
    "GΩ",
    "%",
)
_SPELLINGS = {
    "V": "volt volts",
    "mV": "millivolt millivolts",
    "raw": "au adc",
    "degrees": "° o deg degs degree grad degres grados graus",
    "radians": "rad radian",
    "cycles": "cycle fraction pu",
    "s": "sec secs second seconds",
    "ms": "msec",
    "µs": "usec",
    "min": "minutes",
    "C": "°c oc degc celsius",
    "F": "°f degf",
    "psi": "psig",
    "bar": "barg",
    "%": "percent pct %rh",
    "days": "days jours dias tage",
    "MΩ": "mohm mohms megohm megohms",
    "GΩ": "gohm gohms",
}


def folded(text: str) -> str:
    """Lower case, without accents or typographic variants."""
    plain = (
        unicodedata.normalize("NFKD", text).casefold().replace("μ", "u").replace("−", "-").replace("–", "-")
    )
    return "".join(char for char in plain if not unicodedata.combining(char)).strip()


_UNITS = {folded(unit): unit for unit in (*AMPLITUDE_UNITS, *DEGREES_PER, *SECONDS_PER, *_OTHERS)} | {
    spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()
}


def converted(amplitude: float, unit: str, to: str) -> float | None:
    """None if the units do not convert. Amplitudes without a unit are taken to share the other's."""
    if unit == to or (to == "raw" and unit in AMPLITUDE_UNITS):
        return amplitude
    sizes = next((sizes for sizes in _LINEAR if unit in sizes and to in sizes), None)
    return round(amplitude * sizes[unit] / sizes[to], 9) if sizes else None


def unit_named(text: str) -> str | None:
    """The canonical spelling, whatever the letter case: no PD pulse is a megavolt high."""
    return _UNITS.get(folded(text).strip("()[]").replace(".", "").replace(" ", ""))
