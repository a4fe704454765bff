"""What Windows lacks and mypy cannot see."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_date_format_uses_a_flag_that_windows_refuses():
    sources = [path for name in ("classifier", "dashboard", "tasks") for path in (ROOT / name).rglob("*.py")]
    assert sources
    flagged = re.compile(r"%[-_^][dHIjmMSyYbB]")
    assert [path for path in sources if flagged.search(path.read_text(encoding="utf-8"))] == []


def test_a_command_prints_what_its_code_page_lacks(tmp_path):
    """Windows gives a pipe or a file its old code page, and not UTF-8."""
    command = [sys.executable, ROOT / "manage.py", "simulate", "発電機.npz"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)
    assert rb"\u767a\u96fb\u6a5f.npz" in done.stdout
