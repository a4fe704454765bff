"""Provide what all figures share.

They skip plotly.graph_objects, whose validation costs more than a whole page.
"""

import base64
from html import escape
from typing import Any, TypeAlias

import numpy as np

Json: TypeAlias = dict[str, Any]

INK, MUTED = "#17212f", "#566274"


def figure(traces: list[Json], **layout: Any) -> Json:
    return {"data": traces, "layout": layout}


def axis(title: str, **more: Any) -> Json:
    return {"title": {"text": plain(title)}, **more}


def plain(text: str) -> str:
    """Escape a label. Plotly reads its labels as markup, and users' text must stay text."""
    return escape(text, quote=False)


def typed(values: np.ndarray, dtype: str) -> Json:
    """Return Plotly's typed array: `dtype` is such as "u2" or "f4"."""
    return {"dtype": dtype, "bdata": base64.b64encode(values.astype(f"<{dtype}").tobytes()).decode()}
