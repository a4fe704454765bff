"""Small example files for users to fill in. Their values are made up."""

from dataclasses import dataclass

from classifier.readers.kinds import Kind


@dataclass(frozen=True)
class Template:
    name: str
    title: str
    kind: Kind
    data: bytes


def _template(name: str, title: str, kind: Kind, *rows: str) -> tuple[str, Template]:
    return name, Template(name, title, kind, "".join(f"{row}\r\n" for row in rows).encode())


# No cell starts with + or -, which a spreadsheet would take for a formula.
TEMPLATES = dict(
    [
        _template(
            "pulse-list.csv",
            "Pulse list",
            Kind.MEASUREMENT,
            "time_s,phase_deg,amplitude_mV",
            "0.0021,45.4,82.5",
            "0.0104,224.6,91.0",
            "0.0186,41.8,37.2",
        ),
        _template(
            "matrix.csv",
            "PRPD matrix",
            Kind.MEASUREMENT,
            "Duration: 10 s",
            "amplitude_mV \\ phase_deg,0,45,90,135,180,225,270,315",
            "25,310,420,35,0,290,405,41,0",
            "75,96,150,4,0,88,161,6,0",
            "125,12,31,0,0,9,27,0,0",
            "175,0,3,0,0,1,4,0,0",
        ),
        _template(
            "past-readings.csv",
            "Past measurements",
            Kind.PAST_MEASUREMENTS,
            "date,plant,generator,phase,qm_positive_mV,qm_negative_mV,nqn_positive,nqn_negative,range_mV,load_MW,"
            "operating_point,visit,role",
            "2024-03-25 10:30,North Falls,G1,A,120,95,260,210,50 to 850,82,FLH,Spring 2024,winding",
            "2024-09-23 09:15,North Falls,G1,A,131,99,275,214,50 to 850,80,FLH,Autumn 2024,winding",
        ),
        _template(
            "assets.csv",
            "Plants, generators and sensors",
            Kind.ASSETS,
            "plant,time_zone,line_hz,generator,rating_MVA,voltage_kV,cooling,insulation,"
            "phase,sensor,sensor_kind,role,interval_days",
            *(
                f"North Falls,America/Toronto,60,G1,95,13.8,air,epoxy-mica,{each},{each}1,coupler,winding,30"
                for each in "ABC"
            ),
        ),
        _template(
            "conditions.csv",
            "Operating conditions",
            Kind.CONDITIONS,
            "time,plant,generator,online,voltage_kV,load_MW,reactive_Mvar,winding_temperature_C,humidity_percent,gas_pressure_kPa",
            "2024-03-25 10:00,North Falls,G1,yes,13.8,82,11,74,41,",
            "2024-03-25 11:00,North Falls,G1,yes,13.7,79,9,75,40,",
        ),
        _template(
            "manifest.csv",
            "Manifest of a ZIP or folder",
            Kind.MANIFEST,
            "file,plant,generator,phase,measured_at,duration_s,load_MW,winding_temperature_C,operating_point,visit",
            "pulse-list.csv,North Falls,G1,A,2024-03-25 10:30,,82,74,FLH,Spring 2024",
            "matrix.csv,North Falls,G1,B,2024-03-25 10:40,10,82,74,FLH,Spring 2024",
        ),
    ]
)
