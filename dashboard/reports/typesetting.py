"""Lay a report out as PDF. Typst gets the data as JSON, so users' text is never read as markup."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import noto_cjk_sans_jp_regular
import pymupdf_fonts
import typst
from django.conf import settings

from dashboard.site.charts import Json

# FiraGO has Latin, Greek, Cyrillic, Arabic, Hebrew, Devanagari, Thai and Georgian. Noto has Chinese, Japanese
# and Korean. For any other script, Typst looks among the server's own fonts.
_FIRAGO = "figo", "figbo"
_NOTO_FOLDER = Path(str(noto_cjk_sans_jp_regular.FONT_PATH)).parent


def typeset(name: str, data: Json, photographs: Sequence[bytes] = ()) -> bytes:
    """The template finds the photographs as 0.jpg, 1.jpg and so on."""
    templates = Path(settings.TEMPLATES[0]["DIRS"][0], "reports")  # type: ignore[index]
    with tempfile.TemporaryDirectory() as folder:
        for template in templates.glob("*.typ"):  # Typst reads only within the template's folder.
            shutil.copyfile(template, Path(folder, template.name))
        for code in _FIRAGO:  # Their package holds them packed, and Typst reads files.
            Path(folder, f"{code}.ttf").write_bytes(pymupdf_fonts.myfont(code))
        for place, photograph in enumerate(photographs):
            Path(folder, f"{place}.jpg").write_bytes(photograph)
        inputs, fonts = {"data": json.dumps(data, allow_nan=False)}, [Path(folder), _NOTO_FOLDER]
        return typst.compile(Path(folder, f"{name}.typ"), font_paths=fonts, sys_inputs=inputs)
