from collections.abc import Sequence
from typing import Any

from django import forms

from classifier.readers import File, ReadError, limits
from classifier.sources import SOURCES
from dashboard.display import wording
from dashboard.models import Label, Measurement

_OTHER_KINDS = [kind for kind in Label.Kind if kind != Label.Kind.SOURCES]
KEYS = "12345670poib"  # For each finding, in order.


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


class ReviewForm(LabelForm):
    """The same finding may go to a run of like readings."""

    whole_run = forms.BooleanField(required=False)
    run = forms.Field(required=False, widget=forms.MultipleHiddenInput)

    def __init__(self, offered: Sequence[Measurement], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offered = offered

    @property
    def chosen_run(self) -> list[Measurement]:
        """Only what the person saw, and nobody has labelled since."""
        ticked = self.cleaned_data["run"] if self.cleaned_data["whole_run"] else []
        return [each for each in self.offered if str(each.pk) in ticked]

    @property
    def keyed_findings(self) -> list[tuple[str, Any, wording.Term]]:
        terms = [*wording.SOURCES.values(), *(wording.VERDICTS[kind] for kind in _OTHER_KINDS)]
        return list(zip(KEYS, self["findings"], terms, strict=True))


class ImportForm(forms.Form):
    file = forms.FileField(
        label="ZIP",
        widget=forms.FileInput({"accept": ".zip"}),
        error_messages={"required": "Choose a ZIP.", "empty": "The file is empty. Pack it again."},
    )

    def __init__(self, most_bytes: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.most_bytes = most_bytes

    def clean_file(self) -> File:
        sent = self.cleaned_data["file"]
        try:
            limits.check_size(sent.size, self.most_bytes, "The file", "Check that it is the right one.")
        except ReadError as error:
            raise forms.ValidationError(str(error)) from error
        return File(sent.name, sent.read())


class LabelImportForm(ImportForm):
    replace = forms.BooleanField(label="Overrule the labels here that differ", required=False)
