"""Put a refusal into words. `statorwatch push` uses this too, so it needs no Django."""

import json
from collections.abc import Iterable, Mapping
from typing import Any


def reason(body: bytes) -> str:
    """Take the reason from the body of an answer, which a proxy may have written."""
    try:
        detail = json.loads(body)["detail"]
    except (ValueError, KeyError, TypeError):
        return "The answer gave no reason."
    return detail if isinstance(detail, str) else of_fields(detail)


def of_fields(errors: Iterable[Mapping[str, Any]]) -> str:
    """Make a sentence from Pydantic's list of errors."""
    return " ".join(f"{(error['loc'] or ['message'])[-1]}: {error['msg']}." for error in errors)
