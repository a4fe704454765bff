from collections.abc import Iterable
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString


class LongSelect(forms.Select):
    """For a fleet's sensors. Django's own is slow, since it renders a template for each option."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = _options(self.choices, self.format_value(value) or [])  # type: ignore[arg-type]
        attributes = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{}>{}</select>', name, attributes, options)


def _options(choices: Iterable[tuple[Any, Any]], chosen: list[str]) -> SafeString:
    def option(value: Any, label: Any) -> SafeString:
        if isinstance(label, list):
            return format_html('<optgroup label="{}">{}</optgroup>', value, _options(label, chosen))
        return format_html(
            '<option value="{}"{}>{}</option>', value, " selected" * (str(value) in chosen), label
        )

    return format_html_join("", "{}", ([option(*choice)] for choice in choices))
