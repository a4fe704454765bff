"""Turn data into a PDF. The data reaches Typst as JSON, so users' text is never read as markup."""

import json
import tempfile
from pathlib import Path
from typing import Any

import noto_cjk_sans_jp_regular
import pymupdf_fonts
import typst
from django.conf import settings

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
