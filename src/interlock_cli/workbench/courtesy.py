"""Keeps the workbench out of the five nodes' way."""

import os
import threading

NICENESS = 5
"""No more, as a starved thread that holds Python's lock would hold up a stop as well."""


def give_way() -> None:
    """Lower this thread's priority, and that of what it starts, for good.

    The threads that carry a stop never call it.
    """
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), NICENESS))
    # A batch thread that wakes does not take the core from one that is running.
    os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
