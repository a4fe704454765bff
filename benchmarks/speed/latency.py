"""From pressing "Upload and analyse" to the result standing on the page, in Chromium, on an idle server.

python -m benchmarks.speed.latency
"""

import shutil
import time
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.speed.installation import DATABASES, PASSWORD, Installation, installed
from benchmarks.speed.instruments import files
from benchmarks.speed.table import Row, print_table

UPLOADS, IDLE_S, TARGET_S = 12, 1.03, 0.5
# The page notes both moments itself, so that the driver's round trips do not count.
STOPWATCH = """
addEventListener("submit", () => (sessionStorage.pressed = Date.now()), true);
new MutationObserver(() => {
  if (document.querySelector("#recent tbody tr")?.textContent.includes("Done")) window.shown ??= Date.now();
}).observe(document, { childList: true, subtree: true });
"""
STOPPED = "() => window.shown > sessionStorage.pressed && (window.shown - sessionStorage.pressed) / 1000"


def measure() -> list[Row]:
    rows = []
    for database in DATABASES:
        with installed(database) as site, site.serving():
            first, *later = _upload_times_s(site)
        rows.append(
            Row(
                f"Upload to result on the page, when idle, {database}",
                f"median {median(later):.2f} s, slowest {max(later):.2f} s, first {first:.2f} s",
                target=f"≤ {TARGET_S} s",
                met=max(first, *later) <= TARGET_S,
            )
        )
    return rows


def _upload_times_s(site: Installation) -> list[float]:
    _, [sensor, *_] = site.call("benchmarks.speed.inside.add_fleet", 1)
    site.call("benchmarks.speed.inside.await_workers")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{site.url}/accounts/login/?next=/upload/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_label("Drop files here").wait_for(state="attached")
        page.add_init_script(STOPWATCH)
        page.reload()
        return [_upload(page, sensor, data) for data in files()[:UPLOADS]]


def _upload(page: Page, sensor_id: int, data: bytes) -> float:
    file = {"name": "simulated.npz", "mimeType": "application/octet-stream", "buffer": data}
    page.locator("[name=sensor]").select_option(str(sensor_id))
    page.get_by_label("Drop files here").set_input_files(file)
    page.get_by_role("button", name="Now").click()
    time.sleep(IDLE_S)  # As a person looks at the preview.
    page.get_by_role("button", name="Upload and analyse").click()
    return page.wait_for_function(STOPPED, polling=200).json_value()


if __name__ == "__main__":
    print_table(measure())
