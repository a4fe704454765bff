"""Every list is one page of `items`, and the exact `count` of all."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field
from ninja.pagination import LimitOffsetPagination

from dashboard.measurements.lists import ids_between


class Paging(LimitOffsetPagination):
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
        """Newest first."""
        rows = self.to_find.order_by("-pk")
        if self.to_count is None:
            ids, count = _in_one_pass(rows, offset, limit)
        else:
            count = self.to_count.count()
            ids = ids_between(rows, offset, offset + limit, count)
        return {"items": self.to_read.filter(pk__in=ids).order_by("-pk"), "count": count}


def _in_one_pass(rows: QuerySet[Any], offset: int, limit: int) -> tuple[list[int], int]:
    """A page's ids, and the count of all, which goes on from where the page ends."""
    ids = list(rows.values_list("pk", flat=True)[offset : offset + limit])
    if offset and not ids:
        return [], rows.count()
    older = rows.filter(pk__lt=ids[-1]).count() if len(ids) == limit else 0
    return ids, offset + len(ids) + older


class LongPaging(Paging):
    """For a route that returns a `LongList`."""

    def paginate_queryset(self, queryset: Any, pagination: Any, request: HttpRequest, **_: Any) -> Any:
        return queryset.page(pagination.offset, pagination.limit)
