"""Name what a table's column can hold, in English, French, Spanish, Portuguese and German."""

import re
from dataclasses import dataclass, field

from classifier.readers.conditions import DEFINITIONS, KILOVOLTS, Scales
from classifier.readers.parsing.units import SECONDS_PER


@dataclass(frozen=True)
class Role:
    label: str
    # In lower case, without accents. A _ stands for a space or none, and a * for any ending.
    names: str = ""
    context: str = ""  # Further words that may stand in its heading.
    scales: Scales = field(default_factory=dict)  # A number's units. The first is the stored one.
    limits: tuple[float, float] = (0, 1e9)


def _in(unit: str, **others: float) -> Scales:
    return {unit: (1, 0), None: (1, 0)} | {name: (factor, 0) for name, factor in others.items()}


GENERATOR_WORDS = (
    "generator generators gen unit units machine group set groupe gr alternateur generateur tranche unite"
    " generador unidad grupo maquina gerador unidade ug maschine maschinensatz einheit block gruppe"
)
_OF_GENERATOR = f"{GENERATOR_WORDS} generating geradora generadora"
PLANT_WORDS = (
    "plant station power_station power_plant generating_station site facility powerhouse centrale central"
    " usine planta usina instalacion kraftwerk anlage werk standort"
)
SENSOR_WORDS = "sensor coupler capteur coupleur acoplador koppler koppelkondensator messstelle detector"
# They say nothing of what a column holds.
FILLERS = (
    "of the in at on per de du d des da do del la le l el der die name nom nombre nome no nr n num number"
    " numero nummer id code value valeur valor wert avg average mean moy moyenne media medio promedio mittel"
    " max maximum maxi peak pd dp te pv test tested essai ensayo ensaio teste prueba measured measurement"
    " mesure medicion medida medicao messung pruefung prufung reading stator statorique estator local"
)
# Beside such a word, a temperature, a voltage or a date is of something else.
NOT_THE_STATOR = re.compile(
    r"\b(amb|air|ar\b|oil|huile|water|eau|agua|bearing|brg|palier|lager|mancal|cojinete|rotor|field|excit"
    r"|core|cool|transfo|trafo|room|outside|umgebung|aux|set ?point|factor|next|report|commission)",
    re.IGNORECASE,
)
FIGURES = {"qm_positive": "+Qm", "qm_negative": "−Qm", "nqn_positive": "+NQN", "nqn_negative": "−NQN"}
OFFLINE = {
    "inception_kv": Role(
        "Inception voltage", "pdiv div inception *einsetzspannung apparition", "voltage tension", KILOVOLTS
    ),
    "extinction_kv": Role(
        "Extinction voltage", "pdev dev extinction *aussetzspannung extincion extincao", "voltage tension",
        KILOVOLTS,
    ),
    "resistance_mohm": Role(
        "Insulation resistance",
        "ir insulation_resistance resistance_d_isolement resistencia_de_*lam*nto"
        " isolationswiderstand megger",
        "1 min",
        _in("MΩ", GΩ=1000),
    ),
    "polarisation_index": Role("Polarisation index", "pi ip polari*_index indice_de_polari*", scales=_in("")),
    "tip_up_percent": Role("Tip-up", "tip_up", "tan delta pf df", _in("%"), (-100, 100)),
}  # fmt: skip
ASSET_FACTS = {
    "time_zone": Role("Time zone", "time_zone tz fuseau_horaire fuseau zona_horaria fuso_horario zeitzone"),
    "line_hz": Role(
        "Line frequency",
        "line line_freq* *frequen* frecuencia",
        "line mains power grid",
        _in("Hz"),
        (1, 1000),
    ),
    "rating_mva": Role(
        "Rating",
        "rating rated_power capacity puissance_nominale potencia_nominal nennleistung",
        scales=_in("MVA", kVA=1e-3),
        limits=(0, 5000),
    ),
    "cooling": Role("Cooling", "cooling refroidissement refrigeracion refrigeracao kuhlung", "type"),
    "insulation": Role("Insulation", "insulation isolation aislamiento isolamento isolierung", "type system"),
    "winding_year": Role(
        "Year of the winding",
        "winding_year year_wound rewind_year annee_du_bobinage ano_del_devanado wicklungsjahr",
        scales=_in(""),
        limits=(1880, 2100),
    ),
    "manufacturer": Role("Maker", "manufacturer maker make oem fabricant* constructeur hersteller"),
    "criticality": Role("Criticality", "criticality criticite criticidad criticidade kritikalitat"),
    "next_outage": Role(
        "Next outage", "next_outage prochain_arret proxima_parada nachste_revision", "date planned"
    ),
    "position": Role("Sensor's position", "position location emplacement ubicacion posicao", SENSOR_WORDS),
    "sensor_kind": Role("Kind of sensor", "kind type tipo typ sensor_kind sensor_type", SENSOR_WORDS),
    "interval_days": Role(
        "Expected interval", "interval intervalle intervalo intervall", "expected", _in("days"), (1e-4, 3660)
    ),
    "phase_offset_deg": Role("Phase offset", "phase_offset", scales=_in("degrees"), limits=(-360, 360)),
}
ROLES = {
    "date": Role(
        "Date",
        "date date_time date_and_time time_stamp measured_at measured_on measured measurement_time test_date"
        " day date_et_heure date_heure horodatage fecha fecha_y_hora fecha_hora data data_e_hora data_hora"
        " datum messdatum prufdatum zeitstempel zeitpunkt datum_zeit datum_uhrzeit datum_und_uhrzeit",
    ),
    "time": Role("Time of day", "time t heure hora horario zeit uhrzeit temps tiempo tempo"),
    "half_day": Role("AM or PM", "am_pm a_m_p_m meridiem"),
    "plant": Role("Plant", PLANT_WORDS),
    "generator": Role("Generator", f"{GENERATOR_WORDS} generator_name generator_id", _OF_GENERATOR),
    "phase": Role("Phase", "phase ph fase strang stator_phase"),
    "sensor": Role("Sensor", f"{SENSOR_WORDS} sensor_name sensor_id"),
    "place": Role("Several names in one", "asset equipment equipement equipo equipamento"),
    "role": Role("Winding or system side", "role side cote lado seite", SENSOR_WORDS),
    **{name: Role(label) for name, label in FIGURES.items()},
    "unit": Role("Unit of Qm", "amplitude_unit qm_unit unit_of_measure uom"),
    "full_scale": Role("Top of the gain range", "full_scale pleine_echelle fondo_de_escala fundo_de_escala"),
    "range": Role(
        "Gain range",
        "range gamme plage calibre rango escala faixa bereich messbereich",
        "gain measuring magnitude sensitivity amplitude",
    ),
    "operating_point": Role(
        "Operating point",
        "operating_point condition conditions load_condition load_point test_point point_de_fonctionnement"
        " regime condicion condicao punto_de_operacion ponto_de_operacao betriebspunkt betriebszustand",
        "operating operacion operacao fonctionnement",
    ),
    "visit": Role("Visit", "visit visit_date campaign visite campagne visita campana campanha kampagne"),
    "qm_method": Role("Instrument", "qm_method instrument instrumento appareil messgerat gerat"),
    "comment": Role(
        "Comment", "comment* remark* note notes remarque* observa* comentario* notas bemerkung* kommentar*"
    ),
    **{
        name: Role(each.name.capitalize(), each.headings, each.context, each.scales, each.limits)
        for name, each in DEFINITIONS.items()
    },
    **OFFLINE,
    **ASSET_FACTS,
    "file": Role("File", "file file_name path fichier archivo arquivo datei dateiname"),
    "channel": Role("Channel", "channel ch chan kanal canal voie"),
    "duration_s": Role(
        "Duration",
        "duration acquisition_time measuring_time record_length duree duracion duracao dauer",
        scales={unit: (seconds, 0) for unit, seconds in SECONDS_PER.items()},
    ),
    "sources": Role("Sources", "sources source"),
    "stage": Role("Stage", "stage"),
}
NAMES = ("plant", "generator", "phase", "sensor", "role", "place")
# Each sensor or generator that stands side by side with others has its own.
SIDE_BY_SIDE = {*FIGURES, "range", "full_scale", *DEFINITIONS, *OFFLINE}
