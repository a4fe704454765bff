"""The file that a job reads or has made. It is kept in the database, since workers share no disk."""

import hashlib
import io
from collections.abc import Iterator
from datetime import timedelta
from typing import IO

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from dashboard.jobs.models import FilePart, Job, Queue

PART_BYTES = 1 << 20
KEPT_FOR = timedelta(days=1)


def key_of(user: User, request: bytes) -> int:
    """Return a job's key that is the same whenever this user asks for the same."""
    digest = hashlib.sha256(request)
    digest.update(f" {user.pk}".encode())
    return int.from_bytes(digest.digest()[:8], signed=True)


def write(job: Job, data: bytes | IO[bytes]) -> None:
    file = io.BytesIO(data) if isinstance(data, bytes) else data
    while part := file.read(PART_BYTES):
        FilePart.objects.create(job_id=job.pk, data=part)


def read(job: Job) -> Iterator[bytes]:
    for pk in list(FilePart.objects.filter(job_id=job.pk).order_by("pk").values_list("pk", flat=True)):
        yield bytes(FilePart.objects.get(pk=pk).data)


def read_whole(job: Job) -> bytes:
    """Return the file for a reader that needs all of it. To join its parts would hold it twice."""
    whole = io.BytesIO()
    whole.writelines(read(job))
    return whole.getvalue()


def forget_old() -> None:
    """Delete the imports, exports and reports that ended a day ago, with their files."""
    old = Job.objects.filter(queue=Queue.FILES, finished_at__lt=timezone.now() - KEPT_FOR)
    if ids := list(old.values_list("pk", flat=True)[:100]):
        with transaction.atomic():
            FilePart.objects.filter(job_id__in=ids).delete()
            Job.objects.filter(pk__in=ids).delete()
