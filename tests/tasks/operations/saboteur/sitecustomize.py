"""On the PYTHONPATH of a test's own workers: one particular file kills whichever of them opens it."""

import os
import signal
import sys
import zlib

DEADLY = b"This file kills its worker."


def decompress(*arguments, genuine=zlib.decompress, **options):
    data = genuine(*arguments, **options)
    if data == DEADLY:
        os.kill(os.getpid(), signal.SIGKILL)
    return data


if {"--supervised", "celery"} & set(sys.orig_argv):
    zlib.decompress = decompress
