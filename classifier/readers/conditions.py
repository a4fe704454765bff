"""Define the operating conditions. Readers, tables, forms, the API and feeds all take them from here.

To add one, add a field to `Conditions`, make a migration, and list it in the docs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

# For each unit that a column may be in, the factor and the offset to the stored unit, which is first.
Scales = Mapping[str | None, tuple[float, float]]
KILOVOLTS: Scales = {"kV": (1, 0), None: (1, 0), "V": (1e-3, 0)}


@dataclass(frozen=True)
class Definition:
    name: str  # As pages call it.
    headings: str  # The names of such a column, and further words that may stand beside them: see `Role`.
    context: str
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

    online: bool | None = _condition(
        "on-line", "on_line running breaker en_ligne en_service en_linea em_operacao in_betrieb", "status"
    )
    voltage_kv: float | None = _condition(
        "voltage",
        "voltage stator_voltage terminal_voltage rated_voltage tension tensao voltaje spannung"
        " statorspannung klemmenspannung nennspannung",
        "terminal rated nominal nominale bornes applied",
        "kV",
        (0, 500),
        KILOVOLTS,
    )
    load_mw: float | None = _condition(
        "load",
        "load power active_power real_power output puissance charge potencia carga last leistung"
        " wirkleistung",
        "active activa ativa real gross net",
        "MW",
        (-5000, 5000),
        {"MW": (1, 0), None: (1, 0), "kW": (1e-3, 0)},
    )
    reactive_mvar: float | None = _condition(
        "reactive power",
        "reactive reactive_power reactive_load puissance_reactive potencia_rea*tiva reactiva"
        " reativa blindleistung",
        "gross net",
        "Mvar",
        (-5000, 5000),
        {"Mvar": (1, 0), None: (1, 0), "kvar": (1e-3, 0)},
    )
    winding_temperature_c: float | None = _condition(
        "winding temperature",
        "temp temperatur* rtd winding_temp* stator_temp* stator_winding_temp* wicklungstemp* standertemp*"
        " nuttemp*",
        "temp rtd winding wdg slot bobinage enroulement devanado bobinado enrolamento wicklung",
        "°C",
        (-60, 300),
        {"C": (1, 0), None: (1, 0), "degrees": (1, 0), "F": (5 / 9, -160 / 9), "K": (1, -273.15)},
    )
    humidity_percent: float | None = _condition(
        "relative humidity",
        "humidity relative_humidity rh hr ur humidite humedad umidade humidade feuchte luftfeucht*",
        "relative relativa rel ambient ambiante ambiente air",
        "%",
        (0, 100),
        {"%": (1, 0), None: (1, 0), "fraction of 1": (100, 0)},
    )
    gas_pressure_kpa: float | None = _condition(
        "gas pressure",
        "pressure gas_pressure hydrogen_pressure h2_pressure pression presion pressao druck gasdruck",
        "gas gaz h2 hydrogen hydrogene hidrogeno hidrogenio wasserstoff",
        "kPa",
        (0, 5000),
        {"kPa": (1, 0), "MPa": (1000, 0), "bar": (100, 0), "psi": (6.894757, 0)},
    )


DEFINITIONS: dict[str, Definition] = {each.name: each.metadata["definition"] for each in fields(Conditions)}
