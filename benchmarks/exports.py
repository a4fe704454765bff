"""Time and memory of the jobs that make or read a large file: python -m benchmarks.exports

All is simulated, in a throwaway embedded install. Each figure is a whole process's, start-up included.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.backup import run

FILL = """
import numpy as np
from benchmarks.speed.one_sensor import add_history
from classifier.pattern import Pattern

add_history(minutes=1, count={measurements})
rng, admin = np.random.default_rng(0), User.objects.create_superuser("admin")
for number in range({patterns}):
    pattern = Pattern.from_matrix(rng.poisson(5, (256, 256)), (-9, 9), "mV", 1.0, 50.0)
    stored = StoredPattern.objects.create(data=pattern.to_bytes())
    said = dict(generator="G9", kind="und", phase_offset_deg=0, user=admin, action=0)
    ImportedPattern.objects.create(pattern=stored, digest=number, **said)
"""
JOB = """
from django.urls import reverse
from dashboard.jobs import queueing
from tasks import runner

job = queueing.start({started})
{before}
runner.run_due("files")
job.refresh_from_db()
assert job.state == "done", job.error
"""
TABLE = "'download', User.objects.get(), path=reverse('sensor', args=[1]), query='format={}'"
SET = "'download', User.objects.get(), path=reverse('review_export'), query=''"
IMPORT = "'label_import', User.objects.get(), name='set.zip', replace=False"
TAKE_THE_SET = "FilePart.objects.filter(job_id=FilePart.objects.latest('pk').job_id).update(job_id=job.pk)"


def main(measurements, patterns):
    jobs = {
        "An empty table": (TABLE.format("csv&last=2000-01-01"), ""),
        f"{measurements:,} measurements as CSV": (TABLE.format("csv"), ""),
        f"{measurements:,} measurements as Excel": (TABLE.format("xlsx"), ""),
        f"Export of {patterns:,} labelled patterns": (SET, ""),
        "Import of that set": (IMPORT, TAKE_THE_SET),
    }
    with tempfile.TemporaryDirectory() as name:
        run(home := Path(name), "migrate")
        run(home, "shell", "-c", FILL.format(measurements=measurements, patterns=patterns))
        for what, (started, before) in jobs.items():
            print(f"{what:36}", run(home, "shell", "-c", JOB.format(started=started, before=before)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--measurements", type=int, default=200_000)
    parser.add_argument("--patterns", type=int, default=1000)
    main(**vars(parser.parse_args()))
