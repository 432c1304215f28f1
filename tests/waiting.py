"""Starting and waiting for other processes."""

import os
import signal
import time
from contextlib import suppress

import psutil


def as_in_a_terminal():
    """Tests that run in the background inherit an ignored Ctrl-C."""
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition):
    """The limit is there so that a fault ends the test; it measures nothing."""
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True
