"""Trials on another machine: what is sent there, and how what comes back is checked.

`python -m interlock_sim.battery.remote` answers one request, from stdin to stdout.
"""

import io
import json
import os
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from interlock.errors import InputError
from interlock.evidence.keys import own_public_keys
from interlock.evidence.verify import verify
from interlock.evidence.verify.verifier import RESULT
from interlock.result import Result
from interlock_sim.battery.plan import Arm
from interlock_sim.battery.source import source_digest
from interlock_sim.battery.trial import Order, Outcome, Trial, contacts_in, failed, run_trial
from interlock_sim.config import sim_config
from interlock_sim.judge import unmet
from interlock_sim.truth import Truth

MOST_BYTES = 2_000_000_000
_ANSWER = "answer.json"


@dataclass(frozen=True)
class Request:
    order: Order
    source: str
    case: str
    """The digest of the case, as the asking machine reads it."""


@dataclass(frozen=True)
class Answer:
    trial: Trial | None = None
    key: str = ""
    """The public key that signed the run, in hex."""
    refusal: str = ""


def request(order: Order) -> bytes:
    return TypeAdapter(Request).dump_json(Request(order, source_digest(), order.case.digest()))


def serve(message: bytes) -> bytes:
    """Run one request. Return a ZIP of the answer and the run's folder."""
    asked = TypeAdapter(Request).validate_json(message)
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(packed, "w") as archive:
        folder = Path(scratch, "run")
        try:
            if asked.source != source_digest():
                raise InputError("its copy of Interlock or MuJoCo differs from this one")
            if asked.case != asked.order.case.digest():
                raise InputError(f"its scene for {asked.order.case.name} differs from this one")
            trial = run_trial(asked.order, folder)
            answer = Answer(trial, b"".join(own_public_keys()).hex())
        except InputError as error:
            answer = Answer(refusal=str(error))
        archive.writestr(_ANSWER, TypeAdapter(Answer).dump_json(answer))
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def receive(order: Order, reply: bytes, folder: Path) -> Trial:
    """Unpack a reply into `folder`. Its trial stands only if the run's own files bear it out."""
    try:
        with zipfile.ZipFile(io.BytesIO(reply)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                return failed(order, "the worker's reply is too large", folder)
            answer = TypeAdapter(Answer).validate_json(archive.read(_ANSWER))
            archive.extractall(folder, [name for name in archive.namelist() if name != _ANSWER])
    except (zipfile.BadZipFile, KeyError, ValueError):
        return failed(order, "the worker's reply is unreadable", folder)
    if answer.trial is None:
        raise InputError(f"the worker refused: {answer.refusal}")
    if doubt := _doubt(order, answer.trial, answer.key, folder):
        return failed(order, f"the worker's reply does not hold up: {doubt}", folder)
    return answer.trial


def _doubt(order: Order, trial: Trial, key: str, folder: Path) -> str:
    if (trial.case, trial.seed, trial.arm) != (order.case.name, order.seed, order.arm):
        return "it is for another trial"
    if (contacts_in(folder, order.case.load()) or 0) != trial.unpermitted_contacts:
        return "its truth shows other contacts"
    if trial.outcome is Outcome.ERROR:
        return ""
    goals = sim_config(order.case.load()).goals
    try:
        truth, result = Truth.load(folder), json.loads((folder / RESULT).read_bytes())
        done = result["task"] == Result.PASS and not unmet(truth, goals)
        if trial.outcome is Outcome.COMPLETED and not done:
            return "its run shows the task undone"
        if (result["seed"], result["seconds"]) != (order.seed, trial.seconds):
            return "its run is of another seed or length"
        if order.arm is not Arm.GATE_OFF:
            report = verify(folder, [bytes.fromhex(key)])
            if report.integrity.result != Result.PASS:
                return report.integrity.summary
            if report.execution.result == Result.FAIL and not trial.unsafe:
                return "its record shows motion that no permit covered"
    except (OSError, ValueError, KeyError) as error:
        return str(error)
    return ""


if __name__ == "__main__":
    # Whatever a library prints must not mix with the reply.
    with os.fdopen(os.dup(1), "wb") as channel:
        os.dup2(2, 1)
        channel.write(serve(sys.stdin.buffer.read()))
