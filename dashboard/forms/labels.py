from typing import Any

from django import forms

from classifier.sources import SOURCES
from dashboard import wording
from dashboard.models import Label

_OTHER_KINDS = [kind for kind in Label.Kind if kind != Label.Kind.SOURCES]


class LabelForm(forms.Form):
    """What a person sees in the pattern: some sources, or one other kind of finding."""

    findings = forms.MultipleChoiceField(
        choices=[
            *((source, wording.SOURCES[source].name) for source in SOURCES),
            *((kind.value, wording.VERDICTS[kind].name) for kind in _OTHER_KINDS),
        ],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick what the pattern shows."},
    )
    note = forms.CharField(required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))

    def clean_findings(self) -> list[str]:
        findings = self.cleaned_data["findings"]
        if len(set(findings)) > 1 and not set(findings) <= set(SOURCES):
            raise forms.ValidationError("Tick either sources, or one of the other findings.")
        return findings

    def columns(self) -> dict[str, Any]:
        """Of the Label."""
        findings = self.cleaned_data["findings"]
        sources = "+".join(source for source in SOURCES if source in findings)
        kind = Label.Kind.SOURCES if sources else findings[0]
        return {"kind": kind, "sources": sources, "note": self.cleaned_data["note"]}
