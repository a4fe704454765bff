"""The XML of a handheld UHF, TEV and HFCT detector."""

import io

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from classifier.arrays import Floats
from classifier.readers import limits
from classifier.readers.errors import ReadError
from classifier.readers.options import ReadOptions
from classifier.readers.parsing import dates, places
from classifier.readers.patterns.draft import Draft, whole_counts
from classifier.readers.recording import File, Recording, SensorHint

UNSET_CLOCK = "2000-01-01"


def read(file: File, options: ReadOptions) -> list[Recording]:
    fields = _fields(file.data)
    if not {"times", "sample", "quantity", "sweep_rate"} <= fields.keys():
        raise ReadError(
            "This XML is not the UHF detector's, which has times, sample, quantity and sweep_rate. "
            "Export the pulse list or the PRPD matrix as CSV."
        )
    time_ms, amplitude, quantity = (_numbers(fields, name) for name in ("times", "sample", "quantity"))
    if not len(time_ms) == len(amplitude) == len(quantity):
        raise ReadError("The lists times, sample and quantity differ in length. Export the record again.")
    line_hz = float(fields["sweep_rate"].replace(",", "."))
    if not line_hz:
        raise ReadError("The sweep rate is 0, so the pulses have no phase. Measure again, synchronised.")
    hint = SensorHint(phase=places.stator_phase(fields.get("phase", "")))
    draft = Draft(options, line_hz=line_hz, sensor_hint=hint)
    draft.note("The detector caps its counts for display, and its absolute phase is unreliable.")
    if fields.get("synchronized", "").lower() == "no":
        draft.note("The detector was not synchronised to the line, so the pattern may be smeared.")
    if fields.get("date") == UNSET_CLOCK:
        draft.note("The detector's clock was not set, so its date was not used.")
    else:
        draft.measured_at = dates.parse(f"{fields.get('date', '')} {fields.get('time', '')}".strip(), True)
    return [draft.pulses(time_ms * line_hz * 0.36, amplitude, whole_counts(quantity))]


def _fields(data: bytes) -> dict[str, str]:
    limits.check_size(len(data), limits.XML_BYTES, "The XML file", "Export the pulse list as CSV.")
    fields: dict[str, str] = {}
    depth = 0
    try:
        for seen, (event, element) in enumerate(
            ElementTree.iterparse(io.BytesIO(data.lstrip()), ("start", "end"))
        ):
            depth += 1 if event == "start" else -1
            cure = "Use the detector's own export."
            limits.check(depth, limits.XML_DEPTH, "levels in the XML", cure)
            limits.check(seen // 2, limits.XML_ELEMENTS, "elements in the XML", cure)
            if event == "end" and not len(element):
                name = element.tag.rpartition("}")[2]
                if name == "sample" and name in fields:
                    raise ReadError("The XML holds several records. Export each to a file of its own.")
                fields[name] = (element.text or "").strip()
    except DefusedXmlException as error:
        raise ReadError(
            "The XML declares entities, which are not read. Use the detector's own export."
        ) from error
    except ElementTree.ParseError as error:
        raise ReadError(f"The XML is damaged or cut short ({error}). Copy or export it again.") from error
    return fields


def _numbers(fields: dict[str, str], name: str) -> Floats:
    try:
        return np.array(fields[name].replace(",", ".").split(), np.float64)
    except ValueError as error:
        raise ReadError(
            f"The list {name} holds something other than numbers. Export the record again."
        ) from error
