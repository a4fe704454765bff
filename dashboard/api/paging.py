from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field
from ninja.pagination import LimitOffsetPagination


class Paging(LimitOffsetPagination):
    class Input(LimitOffsetPagination.Input):
        limit: int = Field(100, ge=1, le=1000)
        offset: int = Field(0, ge=0, lt=2**31)

    def paginate_queryset(self, queryset: QuerySet, pagination: Any, request: HttpRequest, **_: Any) -> Any:
        # Sorting ids needs only an index, where sorting rows would read every one that the token may see.
        ids = list(queryset.values_list("pk", flat=True)[pagination.offset :][: pagination.limit])
        return {"items": queryset.filter(pk__in=ids), "count": queryset.count()}
