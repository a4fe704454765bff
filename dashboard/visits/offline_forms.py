"""Take an off-line test's steps and stated figures as a technician types them."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from classifier.readers import Conditions
from classifier.readers.conditions import DEFINITIONS
from dashboard.fleet.models import Generator, Sensor
from dashboard.measurements.models import Measurement
from dashboard.measurements.values import is_db
from dashboard.uploads.stores import figures
from dashboard.uploads.stores.figure_rows import Row
from dashboard.uploads.summaries import Summary, summary_row
from dashboard.visits import results
from dashboard.visits.entry import NOON
from dashboard.visits.fields import DatedForm, InstrumentForm, NumberField, last_instrument

MOST_STEPS = 20
STEP_APART = timedelta(seconds=10)  # The steps' times only keep their order.
_STEP = {"voltage_kv": "Voltage (kV)", "qm_positive": "+Qm", "qm_negative": "−Qm"}
_KILOVOLTS = DEFINITIONS["voltage_kv"].limits


class ThresholdForm(forms.Form):
    threshold = NumberField("Threshold")
    until = forms.DateField(required=False, widget=forms.HiddenInput)  # Later tests are left out.

    def thresholds(self, unit: str) -> dict[str, float]:
        """Return the chosen threshold by its unit. One that is in error leaves the default."""
        level = self.cleaned_data.get("threshold")
        if level is not None and level <= 0 and not is_db(unit):
            self.add_error("threshold", "Give a threshold above zero.")
            return {}
        return {} if level is None else {unit: level}


class ResultForm(DatedForm):
    phase = forms.ChoiceField(choices=[("", "Whole winding"), *Sensor.Phase.choices], required=False)
    resistance_mohm = NumberField("Insulation resistance (MΩ)", 0, 1e9, help_text="After one minute.")
    polarisation_index = NumberField("Polarisation index", 0, 1000)
    tip_up_percent = NumberField("Tip-up (%)", -100, 100)
    inception_kv = NumberField("Inception voltage, PDIV (kV)", *_KILOVOLTS)
    extinction_kv = NumberField("Extinction voltage, PDEV (kV)", *_KILOVOLTS)
    comment = forms.CharField(required=False, widget=forms.Textarea({"rows": 2}))

    def __init__(self, generator: Generator, data: Any, old: results.Result | None) -> None:
        initial = {"date": old.date, "phase": old.phase, "comment": old.comment, **old.figures} if old else {}
        super().__init__(generator, data, initial)
        self.old, self.is_correction = old, bool(old)

    def clean(self) -> None:
        typed = self.cleaned_data
        if self.errors:
            return
        if all(typed[name] is None for name in results.FIGURES):
            raise ValidationError("Type at least one figure.")
        if self.old and (self.old.date, self.old.phase) == (typed["date"], typed["phase"]):
            return
        for other in results.results_of(self.generator):
            if (other.date, other.phase) == (typed["date"], typed["phase"]):
                self._complete(other)
                break

    def _complete(self, other: results.Result) -> None:
        """Add to the result that this day and phase already have, unless that would overwrite a figure."""
        typed = self.cleaned_data
        stored = other.figures | {"comment": other.comment or None}
        stated = {name: value for name, value in stored.items() if value is not None}
        if self.is_correction or any(typed[name] not in (None, "", value) for name, value in stated.items()):
            raise ValidationError("This day and phase already have other figures. Correct those instead.")
        typed.update(stated)
        self.old = other


class StepsForm(InstrumentForm):
    """Its further fields are named as `1-voltage_kv`, `1-qm_positive` and `1-qm_negative`."""

    sensor = forms.ModelChoiceField(Sensor.objects.none(), empty_label=None)
    time = forms.TimeField(required=False, widget=forms.TimeInput({"type": "time"}))

    def __init__(self, generator: Generator, data: Any) -> None:
        earlier = Measurement.objects.with_results().filter(sensor__generator=generator, online=False)
        super().__init__(generator, data, last_instrument(earlier.filter(voltage_kv__gt=0), "pC"))
        self.rows: list[Row] = []
        self.fields["sensor"].queryset = generator.sensors.all()  # type: ignore[attr-defined]
        for place in range(1, MOST_STEPS + 1):
            for name, label in _STEP.items():
                limits = (0.001, _KILOVOLTS[1]) if name == "voltage_kv" else (None, None)
                field = self.fields[f"{place}-{name}"] = NumberField(label, *limits)
                field.widget.attrs["aria-label"] = f"{label}, step {place}"

    @property
    def head(self) -> list[forms.BoundField]:
        return [self[name] for name in ("sensor", "date", "time", "unit", "instrument")]

    @property
    def steps(self) -> list[list[forms.BoundField]]:
        return [[self[f"{place}-{name}"] for name in _STEP] for place in range(1, MOST_STEPS + 1)]

    def clean(self) -> None:
        if self.errors:
            return
        for place in range(1, MOST_STEPS + 1):
            try:
                self._clean_step(*(self.cleaned_data[f"{place}-{name}"] for name in _STEP))
            except ValidationError as error:
                self.add_error(f"{place}-voltage_kv", error)
        if self.errors:
            return
        if not self.rows:
            raise ValidationError("Type at least one step.")
        if figures.foresee(self.cleaned_data["sensor"].pk, self.rows)["beside"]:
            self.add_error("time", "This sensor has other figures at this time. Give this test's own time.")

    def _clean_step(self, voltage_kv: float | None, positive: float | None, negative: float | None) -> None:
        typed, has_qm = self.cleaned_data, (positive, negative) != (None, None)
        if voltage_kv is None and not has_qm:
            return
        if voltage_kv is None or not has_qm:
            raise ValidationError("Give the voltage and a Qm. Type 0 where there was no PD.")
        start = datetime.combine(typed["date"], NOON if typed["time"] is None else typed["time"])
        summary = Summary(typed["unit"], positive, negative, qm_method=typed["instrument"])
        conditions = Conditions(online=False, voltage_kv=voltage_kv)
        self.rows.append(
            summary_row(typed["sensor"], summary, start + len(self.rows) * STEP_APART, conditions)
        )
