"""Where trials run: in local processes, on a Dask cluster, or on another machine through SSH."""

import multiprocessing
import os
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from interlock.errors import InputError
from interlock_sim.battery import remote
from interlock_sim.battery.trial import Order, Trial, failed, run_trial

SSH_WORKER = "python -m interlock_sim.battery.remote"
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "LP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Pool:
    """An executor, and how a trial is handed to it and taken back."""

    executor: Executor
    jobs: int
    serve: Callable[[bytes], bytes] | None = None
    """For workers that share no disk with us."""

    def submit(self, order: Order, folder: Path) -> Future[Any]:
        if self.serve:
            return self.executor.submit(self.serve, remote.request(order))
        return self.executor.submit(run_trial, order, folder)

    def collect(self, order: Order, folder: Path, future: Future[Any]) -> Trial:
        try:
            answer = future.result()
        except InputError:
            raise
        except Exception as error:  # A lost worker costs its trial, and resuming repeats that.
            return failed(order, f"the worker was lost: {type(error).__name__}: {error}", folder)
        trial: Trial = remote.receive(order, answer, folder) if self.serve else answer
        return trial


@contextmanager
def local(jobs: int) -> Iterator[Pool]:
    for name, value in _ONE_THREAD.items():
        os.environ.setdefault(name, value)
    # OpenGL contexts do not survive a fork.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, ProcessPoolExecutor(jobs, context, _follow, (lifeline,)) as executor, held:
        yield Pool(executor, jobs)


def _follow(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end at once when it closes the pool or dies."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask(address: str, jobs: int | None) -> Iterator[Pool]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: {error}") from None
    with client:
        threads = client.nthreads().values()
        if set(threads) != {1}:
            raise InputError(
                f"--scheduler {address}: it needs workers with one thread each "
                "(dask worker --nthreads 1), as each holds an OpenGL context"
            )
        yield Pool(client.get_executor(pure=False), jobs or len(threads), remote.serve)


@contextmanager
def ssh(alias: str, jobs: int, setup: str | None = None) -> Iterator[Pool]:
    """The user's own OpenSSH configuration and known hosts decide where and whom to trust.

    `setup` is a Bash file on that host, sourced first.
    """
    worker = SSH_WORKER
    if setup:
        script = f"source {shlex.quote(setup.removeprefix('~/'))} >&2 && {worker}"
        worker = shlex.join(["bash", "-c", script])

    def serve(message: bytes) -> bytes:
        command = ["ssh", "-T", "-o", "BatchMode=yes", "--", alias, worker]
        try:
            done = subprocess.run(command, input=message, capture_output=True, check=False)
        except OSError as error:
            raise InputError(f"--ssh: cannot run ssh: {error.strerror}") from None
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines()
            why = lines[-1] if lines else f"exit code {done.returncode}"
            raise InputError(f"--ssh {alias}: {why:.300}")
        return done.stdout

    with ThreadPoolExecutor(jobs) as executor:
        yield Pool(executor, jobs, serve)
