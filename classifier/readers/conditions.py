"""Define the operating conditions. Readers, tables, forms, the API and feeds all take them from here.

To add one, add a field to `Conditions`, make a migration, and list it in the docs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

# For each unit that a column may be in, the factor and the offset to the stored unit. None is no unit.
Scales = Mapping[str | None, tuple[float, float]]
KILOVOLTS: Scales = {None: (1, 0), "kV": (1, 0), "V": (1e-3, 0)}


@dataclass(frozen=True)
class Definition:
    role: str  # What a table's column that holds it is known as.
    name: str  # As pages call it.
    headings: str  # The names of such a column, in lower case and without spaces.
    unit: str = ""  # As stored. Without one, the value is yes or no.
    limits: tuple[float, float] = (0, 1)
    scales: Scales = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def _condition(*definition: Any) -> Any:
    return field(default=None, metadata={"definition": Definition(*definition)})


@dataclass(frozen=True)
class Conditions:
    """How the unit was running. None is unknown."""

    online: bool | None = _condition("online", "on-line", "online running breaker")
    voltage_kv: float | None = _condition(
        "voltage", "voltage", "voltage statorvoltage terminalvoltage ratedvoltage", "kV", (0, 500), KILOVOLTS
    )
    load_mw: float | None = _condition(
        "load",
        "load",
        "load power activepower realpower output",
        "MW",
        (-5000, 5000),
        {None: (1, 0), "MW": (1, 0), "kW": (1e-3, 0)},
    )
    reactive_mvar: float | None = _condition(
        "reactive",
        "reactive power",
        "reactive reactivepower reactiveload",
        "Mvar",
        (-5000, 5000),
        {None: (1, 0), "Mvar": (1, 0), "kvar": (1e-3, 0)},
    )
    winding_temperature_c: float | None = _condition(
        "temperature",
        "winding temperature",
        "temperature temp windingtemperature windingtemp statortemperature statortemp"
        " statorwindingtemperature statorwindingtemp",
        "°C",
        (-60, 300),
        {None: (1, 0), "C": (1, 0), "degrees": (1, 0), "F": (5 / 9, -160 / 9), "K": (1, -273.15)},
    )
    humidity_percent: float | None = _condition(
        "humidity",
        "relative humidity",
        "humidity relativehumidity rh ambienthumidity",
        "%",
        (0, 100),
        {None: (1, 0), "%": (1, 0)},
    )
    gas_pressure_kpa: float | None = _condition(
        "pressure",
        "gas pressure",
        "pressure gaspressure hydrogenpressure h2pressure",
        "kPa",
        (0, 5000),
        {"kPa": (1, 0), "MPa": (1000, 0), "bar": (100, 0), "psi": (6.894757, 0)},
    )


DEFINITIONS: dict[str, Definition] = {each.name: each.metadata["definition"] for each in fields(Conditions)}
