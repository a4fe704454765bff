"""Serve the condition reports as PDF. Typst gets the data as JSON, so users' text is never read as markup."""

import json
import tempfile
from pathlib import Path
from typing import Any

import noto_cjk_sans_jp_regular
import pymupdf_fonts
import typst
from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from dashboard.fleet.models import Generator, Plant
from dashboard.reports import content
from dashboard.site.charts import Json
from dashboard.site.exports import attachment, defer_if
from dashboard.site.pages import find

MOST_GENERATORS_AT_ONCE = 100


def generator(request: HttpRequest, pk: int) -> HttpResponse:
    generator = find(request, Generator.objects.select_related("plant"), pk)
    data = content.of_generator(generator, request.user.get_username())
    return _pdf("generator", data, f"{generator.plant} {generator}")


def fleet(request: HttpRequest) -> HttpResponse:
    """Serve the report of every generator that the user may see."""
    return _of_many(request, Generator.objects.visible_to(request.user), "Fleet")


def plant(request: HttpRequest, pk: int) -> HttpResponse:
    plant = find(request, Plant.objects.all(), pk)
    return _of_many(request, plant.generators.all(), plant.name)


def _of_many(request: HttpRequest, generators: QuerySet[Generator], scope: str) -> HttpResponse:
    defer_if(generators.count() > MOST_GENERATORS_AT_ONCE)
    data = content.of_fleet(list(generators.select_related("plant")), scope, request.user.get_username())
    return _pdf("fleet", data, scope)


def _pdf(template: str, data: Json, name: str) -> HttpResponse:
    return attachment(
        typeset(template, data), f"{name} condition {timezone.localdate()}", "pdf", "application/pdf"
    )


# FiraGO has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian. Noto has Chinese, Japanese
# and Korean. For any other script, Typst looks among the server's own fonts.
_FIRAGO = "figo", "figbo"
_NOTO_FOLDER = Path(str(noto_cjk_sans_jp_regular.FONT_PATH)).parent


def typeset(name: str, data: dict[str, Any]) -> bytes:
    template = Path(settings.TEMPLATES[0]["DIRS"][0], "reports", f"{name}.typ")  # type: ignore[index]
    with tempfile.TemporaryDirectory() as folder:
        for code in _FIRAGO:  # Their package holds them packed, and Typst reads files.
            Path(folder, f"{code}.ttf").write_bytes(pymupdf_fonts.myfont(code))
        inputs = {"data": json.dumps(data, allow_nan=False)}
        return typst.compile(template, font_paths=[Path(folder), _NOTO_FOLDER], sys_inputs=inputs)
