"""Find rows, parse times and cut lists into pages, for any route of the API."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.dateparse import parse_datetime
from ninja.errors import HttpError
from ninja.pagination import LimitOffsetPagination
from pydantic import BeforeValidator, Field

from dashboard.site import audit
from dashboard.site.models import Token
from dashboard.site.pages import ids_between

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


def _iso_8601(text: Any) -> datetime | None:
    """Pydantic alone would take 20260304 for a count of seconds since 1970."""
    if not text:
        return None
    if moment := parse_datetime(str(text)):
        return moment
    raise ValueError("give the time in ISO 8601, such as 2026-03-04T12:00:00+01:00")


Moment = Annotated[datetime | None, BeforeValidator(_iso_8601)]


class Paging(LimitOffsetPagination):
    """Answer with one page of `items`, and the exact `count` of all."""

    class Input(LimitOffsetPagination.Input):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, lt=2**31)


@dataclass(frozen=True)
class LongList:
    """One list of up to millions of rows, as the query that is quickest for each step."""

    to_find: QuerySet[Any]
    to_read: QuerySet[Any]  # Unfiltered, since only the ids of one page are read.
    to_count: QuerySet[Any] | None = None  # If there is a quicker way than through `to_find`.

    def page(self, offset: int, limit: int) -> dict[str, Any]:
        """Return one page, newest first."""
        rows = self.to_find.order_by("-pk")
        if self.to_count is None:
            ids, count = _in_one_pass(rows, offset, limit)
        else:
            count = self.to_count.count()
            ids = ids_between(rows, offset, offset + limit, count)
        return {"items": self.to_read.filter(pk__in=ids).order_by("-pk"), "count": count}


def _in_one_pass(rows: QuerySet[Any], offset: int, limit: int) -> tuple[list[int], int]:
    """Return a page's ids, and the count of all, which goes on from where the page ends."""
    ids = list(rows.values_list("pk", flat=True)[offset : offset + limit])
    if offset and not ids:
        return [], rows.count()
    older = rows.filter(pk__lt=ids[-1]).count() if len(ids) == limit else 0
    return ids, offset + len(ids) + older


class LongPaging(Paging):
    """For a route that returns a `LongList`."""

    def paginate_queryset(self, queryset: Any, pagination: Any, request: HttpRequest, **_: Any) -> Any:
        return queryset.page(pagination.offset, pagination.limit)
