"""CPU time to store a reading through each feed, beside the bare ingest function: python -m benchmarks.feeds

The files are simulated. It uses a throwaway embedded install, runs no worker, and leaves out the network.
"""

import io
import os
import tempfile
import threading
import time
from pathlib import Path

import django
import numpy as np

from classifier.readers import File, native
from classifier.simulate import simulate

READINGS = 200
ROUNDS = 3


def ways(folder):
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.core.management import call_command
    from django.test import Client

    from dashboard import mqtt
    from dashboard.ingest import ingest
    from dashboard.models import Feed, Sensor, Token
    from tasks.feeds.broker import Subscriber
    from tasks.feeds.folder import Watcher

    call_command("add_sensor", "falls", "G1", "A", stdout=io.StringIO())
    call_command(
        "add_feed", "all", "--all-plants", "--folder", folder, "--settle", "0.001", stdout=io.StringIO()
    )
    sensor, feed = Sensor.objects.with_plant().get(), Feed.objects.get()
    api = Client(headers={"Authorization": f"Bearer {Token.issue('api', None)}", "Host": "localhost"})
    watcher, subscriber = Watcher(feed, threading.Event()), Subscriber(feed, threading.Event())

    def bare(files):
        for file in files:
            ingest(sensor, [file])

    def posted(files):
        for file in files:
            api.post(
                "/api/v1/measurements",
                {"sensor": sensor.pk, "file": SimpleUploadedFile(file.name, file.data)},
            )

    def published(files):
        for file in files:
            subscriber._store(mqtt.topic_of(sensor), file.data, {"name": file.name})

    def dropped(files):
        for file in files:
            (folder / file.name).write_bytes(file.data)
        watcher.poll()
        time.sleep(0.002)
        watcher.poll()
        for file in files:
            (folder / file.name).unlink()

    return {"ingest alone": bare, "API": posted, "MQTT": published, "watched folder": dropped}


def main():
    data = native.to_npz(simulate(np.random.default_rng(0)).pattern)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        os.environ.update(STATORWATCH_HOME=home, DJANGO_SETTINGS_MODULE="dashboard.settings")
        os.environ.update(DATABASE_URL="", REDIS_URL="")
        django.setup()
        from dashboard.models import Measurement

        for name, send in ways(Path(folder)).items():
            times_s = []
            for _ in range(ROUNDS):
                before = Measurement.objects.count()
                files = [File(f"G1_A_{before + number}.npz", data) for number in range(READINGS)]
                started = time.process_time()
                send(files)
                times_s.append(time.process_time() - started)
                assert Measurement.objects.count() == before + READINGS
            print(f"{name}: {1000 * min(times_s) / READINGS:.1f} ms a reading")


if __name__ == "__main__":
    main()
