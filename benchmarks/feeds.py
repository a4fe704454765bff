"""Times storing a simulated pattern by each way in, beside the bare ingest function.

python -m benchmarks.feeds

It uses a throwaway SQLite installation and runs no worker. Only `push` goes through a server, on loopback.
"""

import contextlib
import io
import itertools
import tempfile
import threading
import time
import zipfile
from pathlib import Path

import numpy as np
import urllib3

from benchmarks.speed.installation import SQLITE, installed
from benchmarks.speed.table import Row, print_table
from classifier.readers import File, native, read
from classifier.simulate import simulate

MEASUREMENTS, ZIP_FILES, PREVIEWS = 100, 1000, 10
ROUNDS = 3
NUMBERS = itertools.count()  # For names, since a file of the same name would be a repeat.
DATA = native.to_npz(simulate(np.random.default_rng(0)).pattern)


def main():
    with installed(SQLITE) as installation, tempfile.TemporaryDirectory() as folder:
        installation.run("add_sensor", "falls", "G1", "A")
        installation.run("add_feed", "all", "--all-plants", "--folder", folder, "--settle", "0.001")
        rows = [Row(*row) for row in installation.call("benchmarks.feeds.measure")]
        print_table([*rows, pushed(installation)])


def measure():
    from django.test import Client

    from dashboard.site.models import Token

    api = Client(headers={"Authorization": f"Bearer {Token.issue('api', None)}", "Host": "localhost"})
    bare = f"`ingest` alone: {cpu_a_file(ingested, MEASUREMENTS)}"
    zipped = f"A ZIP of {ZIP_FILES:,} files through `POST /uploads`"
    return [
        ["MQTT", cpu_a_file(published, MEASUREMENTS), bare],
        ["Watched folder, with the sensor in the name", cpu_a_file(dropped, MEASUREMENTS), bare],
        [zipped, cpu_a_file(lambda files: post_zip(api, files), ZIP_FILES, rounds=2), bare],
        previewed(),
    ]


def new_files(count):
    return [File(f"G1_A_{next(NUMBERS)}.npz", DATA) for _ in range(count)]


def cpu_a_file(send, count, rounds=ROUNDS):
    from dashboard.measurements.models import Measurement

    times_s = []
    for _ in range(rounds):
        before, files = Measurement.objects.count(), new_files(count)
        times_s.append(cpu_s(send, files))
        assert Measurement.objects.count() == before + count
    return f"{1000 * min(times_s) / count:.1f} ms of CPU a file"


def cpu_s(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def only_sensor():
    from dashboard.fleet.models import Sensor

    return Sensor.objects.with_plant().get()


def ingested(files):
    from dashboard.uploads.delivery import ingest

    sensor = only_sensor()
    for file in files:
        ingest(sensor, [file])


def published(files):
    from dashboard.feeds import mqtt
    from dashboard.feeds.models import Feed
    from tasks.feeds.broker import Subscriber

    subscriber = Subscriber(Feed.objects.configured().get(), threading.Event())
    topic = mqtt.topic_of(only_sensor())
    for file in files:
        subscriber.store(topic, file.data, {"name": file.name})


def dropped(files):
    from dashboard.feeds.models import Feed
    from tasks.feeds.folder import Watcher

    watcher = Watcher(Feed.objects.configured().get(), threading.Event())
    paths = write(files, watcher.scanner.folder)
    watcher.poll()
    time.sleep(2 * watcher.scanner.settle_s)
    watcher.poll()
    for path in paths:
        path.unlink()


def write(files, folder):
    for file in files:
        (folder / file.name).write_bytes(file.data)
    return [folder / file.name for file in files]


def post_zip(api, files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        for file in files:
            opened.writestr(file.name, file.data)
    api.post("/api/v1/uploads", {"file": uploaded("batch.zip", archive.getvalue())})


def uploaded(name, data):
    from django.core.files.uploadedfile import SimpleUploadedFile

    return SimpleUploadedFile(name, data)


def previewed():
    from django.contrib.auth.models import User
    from django.test import Client
    from django.urls import reverse

    browser = Client(headers={"Host": "localhost"})
    browser.force_login(User.objects.create_superuser("previewer"))

    def preview():
        answer = browser.post(reverse("upload_preview"), {"files": uploaded("G1_A.npz", DATA)})
        assert b'data-sensor="1"' in answer.content

    preview_s = min(cpu_s(preview) for _ in range(PREVIEWS))
    reading_s = min(cpu_s(read, new_files(1)) for _ in range(PREVIEWS))
    return [
        "The upload page's preview",
        f"{1000 * preview_s:.1f} ms of CPU",
        f"Reading alone: {1000 * reading_s:.1f} ms",
    ]


def pushed(installation):
    from tasks.feeds.arrivals import Scanner
    from tasks.feeds.push import Ledger, Pusher
    from tasks.feeds.remote import Server

    token = installation.run("create_token", "push", "--all-plants").split()[-1]
    pool = urllib3.PoolManager(headers={"Authorization": f"Bearer {token}"})

    def push(files):
        with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(io.StringIO()):
            write(files, folder := Path(name))
            server = Server(installation.url, token)
            pusher = Pusher(Scanner(folder, 0.001), server, Ledger(folder / ".sent", server.url), [("*", 1)])
            pusher.run(watch=False)
            assert pusher.sent == len(files)

    def post(files):
        for file in files:
            fields = {"sensor": "1", "file": (file.name, file.data)}
            assert (
                pool.request("POST", f"{installation.url}/api/v1/measurements", fields=fields).status == 202
            )

    def wall_a_file(send):
        started = time.perf_counter()
        send([File(f"pushed_{next(NUMBERS)}.npz", DATA) for _ in range(MEASUREMENTS)])
        return 1000 * (time.perf_counter() - started) / MEASUREMENTS

    with installation.serving(workers=False):
        push_ms, post_ms = np.min([[wall_a_file(push), wall_a_file(post)] for _ in range(ROUNDS)], axis=0)
    return Row(
        "`statorwatch push`", f"{push_ms:.1f} ms a file", f"A bare `POST /measurements`: {post_ms:.1f} ms"
    )


if __name__ == "__main__":
    main()
