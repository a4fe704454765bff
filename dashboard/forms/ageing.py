"""Assign a stage to a range of dates, and choose a network to train."""

from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone

from classifier.ageing.recipe import MOST_EPOCHS
from classifier.ageing.stages import Stage
from classifier.ageing.topology import DEFAULT, Topology
from classifier.model import ModelError
from dashboard.forms.periods import PeriodForm
from dashboard.models import StagePeriod

# Pages run the network on request, and the database holds it. The paper's own are for the command line.
MOST_WEIGHTS, MOST_MULTIPLICATIONS = 5_000_000, 200_000_000


class StagePeriodForm(PeriodForm, forms.ModelForm):
    class Meta:
        model = StagePeriod
        fields = ["stage", "sensor", "first", "last", "note"]
        help_texts = {"note": "Such as what an inspection or an off-line test found."}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fields["first"].required = self.fields["last"].required = True
        self.fields["sensor"] = forms.ModelChoiceField(
            self.instance.generator.sensors.all(), empty_label="Every sensor", required=False
        )

    def clean(self) -> dict[str, Any]:
        data, generator = super().clean(), self.instance.generator
        if self.errors:
            return data
        others = generator.stage_periods.filter(first__lte=data["last"], last__gte=data["first"])
        if data["sensor"]:
            others = others.filter(Q(sensor=None) | Q(sensor=data["sensor"]))
        if data["last"] > timezone.localdate(timezone=generator.plant.zone):
            self.add_error("last", "A stage cannot be known in advance. End the period today or earlier.")
        elif other := others.first():
            self.add_error(None, f"{other} overlaps these dates. Remove it, or choose other dates.")
        return data


class AgeingTrainingForm(forms.Form):
    topology = forms.CharField(
        max_length=400, initial=DEFAULT, help_text="Convolutions, kernels and dense layers, between commas."
    )
    epochs = forms.IntegerField(
        min_value=1, max_value=MOST_EPOCHS, required=False, help_text="Leave it empty to suit the readings."
    )

    def clean_topology(self) -> str:
        try:
            topology = Topology.parse(self.cleaned_data["topology"])
            topology.check_weights(MOST_WEIGHTS)
        except ModelError as error:
            raise forms.ValidationError(str(error)) from error
        if sum(layer.weights * layer.side**2 for layer in topology.convolutions) > MOST_MULTIPLICATIONS:
            raise forms.ValidationError(
                "This network is too slow for a page. Use fewer filters, or start with Ap."
            )
        if topology.outputs < len(Stage):
            raise forms.ValidationError(f"End the topology with {len(Stage)}, the number of stages.")
        return str(topology)
