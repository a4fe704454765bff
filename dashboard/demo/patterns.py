"""Simulate one pattern of a demo sensor, as the file that an instrument would send."""

import numpy as np
from django.utils.text import slugify

from classifier.pattern import Pattern
from classifier.readers import File, native
from classifier.simulate.instrument import Instrument
from classifier.simulate.pulses import Pulses
from dashboard.demo import stories
from dashboard.demo.fleet import Channel
from dashboard.demo.occasions import Occasion

CYCLES = 700
RANGES_MV = (50, 100, 200, 400, 800)


def pattern_file(channel: Channel, at: Occasion) -> File:
    site, unit, phase, _ = channel
    own = unit.patterns[phase](at.moment)
    pattern = _record(Pulses.join([*stories.quiet(at.moment), *own]), site.line_hz)
    name = f"simulated-{slugify(unit.name)}-{phase}-{at.measured_at.date()}.npz"
    return File(name, native.to_npz(pattern))


def _record(pulses: Pulses, line_hz: float) -> Pattern:
    """Record on the narrowest range that holds the activity, as a technician would choose."""
    triggered = pulses.where(pulses.magnitude >= stories.TRIGGER_MV)
    top = 1.1 * np.quantile(triggered.magnitude, 0.9995)
    full_scale = next((each for each in RANGES_MV if each >= top), RANGES_MV[-1])
    return Instrument(full_scale, duration_s=CYCLES / line_hz, line_hz=line_hz).record(triggered)
