"""Keep worker processes running. They end with this process, however it ends."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import manage

RESTART_S = 1.0
GRACE_S = 10.0

logger = logging.getLogger(__name__)


def default_count() -> int:
    return min(os.cpu_count() or 1, 2)


@contextmanager
def workers(count: int, training: bool = True) -> Iterator[None]:
    """Run `count` analysis workers, and one for training, around a block that Ctrl-C or SIGTERM ends."""
    stop = threading.Event()
    roles = ["analysis"] * count + ["training"] * training
    keepers = [threading.Thread(target=_keep_one, args=(role, stop)) for role in roles]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for keeper in keepers:
        keeper.start()
    try:
        yield
    except KeyboardInterrupt:
        pass
    finally:
        stop.set()
        for keeper in keepers:
            keeper.join()


def _keep_one(role: str, stop: threading.Event) -> None:
    # By path, since `-m` would let the working folder's modules hide ours.
    command = [sys.executable, manage.__file__, "worker", "--supervised", role]
    while not stop.is_set():
        # In a group of its own, a worker does not get the terminal's Ctrl-C in mid-job. A session of its
        # own would undo the training worker's niceness, as Linux shares time equally between sessions.
        with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as worker:
            while not stop.wait(RESTART_S) and worker.poll() is None:
                pass
            if not stop.is_set():
                logger.warning("A worker ended with status %s. Starting another.", worker.returncode)
            _end(worker)


def _end(worker: subprocess.Popen[bytes]) -> None:
    worker.terminate()
    try:
        worker.wait(GRACE_S)
    except subprocess.TimeoutExpired:
        worker.kill()
