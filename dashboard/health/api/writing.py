"""Check the role and the text of what the API is asked to store."""

from datetime import date
from typing import Annotated, Any

from ninja import Field
from ninja.errors import HttpError
from pydantic import StringConstraints

from dashboard.site.api import Request, found
from dashboard.site.models import Role

_Storable = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")]
Text = Annotated[_Storable, Field(max_length=5000)]
Title = Annotated[_Storable, Field(min_length=1, max_length=300)]
Day = Annotated[date, Field(ge=date(1900, 1, 1))]


def for_analyst(request: Request, rows: Any, pk: int) -> Any:
    """Return the row if the token is an analyst's at its plant."""
    row = found(rows.visible_to(request.auth), pk)
    if not rows.visible_to(request.auth, Role.ANALYST).filter(pk=pk).exists():
        raise HttpError(403, "This takes a token with the analyst role.")
    return row
