from typing import Annotated, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja.errors import HttpError
from pydantic import Field

from dashboard.site import audit
from dashboard.site.models import Token

M = TypeVar("M", bound=Model)
Id = Annotated[int, Field(ge=0, lt=2**63)]


class Request(HttpRequest):
    auth: Token


def found(visible: QuerySet[M], pk: int) -> M:
    """Another plant's row gets the same answer as one that does not exist."""
    try:
        row = visible.get(pk=pk)
    except visible.model.DoesNotExist:  # type: ignore[attr-defined]
        raise HttpError(404, f"This token has no {visible.model._meta.verbose_name} {pk}.") from None
    audit.watch(row)
    return row
