"""The real settings, in a throwaway data folder. DATABASE_URL still chooses the database server."""

import atexit
import os
import shutil
import tempfile

for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # As the command sets them.
    os.environ.setdefault(threads, "1")
os.environ["STATORWATCH_HOME"] = tempfile.mkdtemp(prefix="statorwatch-tests-")
atexit.register(shutil.rmtree, os.environ["STATORWATCH_HOME"], ignore_errors=True)

from dashboard.settings import *  # noqa: E402, F403
from dashboard.settings import DATABASE_URL, DATABASES, HOME  # noqa: E402

REDIS_URL = ""  # Only the tests that start real workers use Redis.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if not DATABASE_URL:
    # A file, so that threads meet the same locking as in production.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
