"""What the first release stored opens whole, after every migration since.

The files in stored/ were written under migration 0001, and are never written again. They hold one simulated
installation, as a database and as a backup, and what its API answered. It has a summary-only reading, a
labelled slot discharge with its analysis, an acknowledged alert, a promoted model and a queued reading.
The model was trained on simulated patterns. Its trunk's weights were then zeroed, to keep the files small.
"""

import gzip
import json
from pathlib import Path
from zipfile import ZipFile

import pytest

STORED = Path(__file__).parent / "stored"
BACKUP = STORED / "0001-backup.zip"
ANSWERS = json.loads((STORED / "0001-api.json").read_text())
QUEUED = "/api/v1/measurements/3"
# Rows of work to do, or that are worked out again, may go.
TRANSIENT = {"dashboard_change", "dashboard_assessment", "dashboard_monthcount"}
LOOK_INSIDE = """
import io, json
import numpy as np
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from dashboard.models import Measurement

admin, browser = User.objects.get(), Client(HTTP_HOST="localhost")
browser.force_login(admin)
original = np.load(io.BytesIO(browser.get("/measurements/2/files/1/").getvalue()))
pages = ["/", "/sensors/1/", "/measurements/2/", "/alerts/1/", "/models/1/"]
print(json.dumps({
    "password": admin.check_password("password"),
    "pulses": [int(original["counts"].sum()), int(Measurement.objects.get(pk=2).pattern.load().counts.sum())],
    "pages": sorted({browser.get(page).status_code for page in pages}),
}))
"""


def within(old, new):
    """`new` without the keys that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


def rows_in(backup):
    with ZipFile(backup) as archive:
        return {
            name: table["rows"] for name, table in json.loads(archive.read("manifest.json"))["tables"].items()
        }


def assert_whole(site):
    site.token = site.run("create_token", "checker", "--all-plants").stdout.split()[-1]
    site.run("backup", "now.zip")
    then, now = rows_in(BACKUP), rows_in(site.folder / "now.zip")
    assert [name for name in then.keys() - TRANSIENT if now.get(name, 0) < then[name]] == []

    site.serve("--workers", "1")
    site.wait_for(lambda: site.request(QUEUED)["status"] not in ("queued", "running"))
    assert site.request(QUEUED)["analysis"]["model"] == "site-1"
    assert within(ANSWERS, {path: site.request(f"/api/v1/{path}") for path in ANSWERS}) == ANSWERS

    listed = site.request("/api/v1/analyses?sensor=1&since=2000-01-01")
    assert (listed["count"], [each["id"] for each in listed["items"]]) == (2, [2, 1])

    inside = json.loads(site.run("shell", "--no-imports", "-c", LOOK_INSIDE).stdout)
    pulses = ANSWERS["analyses/1"]["result"]["pulses"]
    assert inside == {"password": True, "pulses": [pulses, pulses], "pages": [200]}


def test_the_first_releases_database_opens_whole(site):
    home = Path(site.env["STATORWATCH_HOME"])
    home.mkdir()
    (home / "statorwatch.sqlite3").write_bytes(
        gzip.decompress((STORED / "0001-database.sqlite3.gz").read_bytes())
    )
    assert_whole(site)


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_the_first_releases_backup_is_restored_whole(site, database, request):
    if database == "postgres":
        site.env["DATABASE_URL"] = request.getfixturevalue("postgres").url()
    site.run("restore", BACKUP)
    assert_whole(site)
