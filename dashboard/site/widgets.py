from collections.abc import Iterable
from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString


class LongSelect(forms.Select):
    """For a fleet's sensors. Django's own is slow, since it renders a template for each option."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = _options(self.choices, self.format_value(value) or [])  # type: ignore[arg-type]
        attributes = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{}>{}</select>', name, attributes, SafeString(options))


def _options(choices: Iterable[tuple[Any, Any]], chosen: list[str]) -> str:
    """Return markup, with every value and label escaped."""

    def option(value: str, label: Any) -> str:
        if isinstance(label, list):
            return f'<optgroup label="{escape(value)}">{_options(label, chosen)}</optgroup>'
        return (
            f'<option value="{escape(value)}"{" selected" * (value in chosen)}>{escape(str(label))}</option>'
        )

    return "".join(option(str(value), label) for value, label in choices)
