"""Compiles a model in MuJoCo and steps it, in a process with limits on time and memory."""

import json
import resource
import subprocess
import sys

from interlock.errors import InputError
from interlock.result import Result

SECONDS, MEMORY, STEPS = 120, 4 << 30, 100


def dry_run(model: str, arguments: dict[str, str]) -> tuple[Result, str]:
    """Whether the model's convex parts stay put at home, and the words for that."""
    command = [sys.executable, "-P", "-m", __name__, model, json.dumps(arguments)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return Result.UNKNOWN, f"did not finish in {SECONDS} s"
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        return Result.FAIL, last or f"ended with code {done.returncode}"
    return Result.PASS, done.stdout.strip()


def _step(name: str, arguments: dict[str, str]) -> str:
    import mujoco
    import numpy as np

    from interlock.commission.inspection import load_model
    from interlock_sim.config import Servo
    from interlock_sim.kinematics import JointMap
    from interlock_sim.model import add_mesh, build_model

    mujoco.set_mju_user_warning(sys.stderr.write)  # Or it leaves a log in the user's folder.
    loaded = load_model(name, arguments)
    if robot := loaded.robot:
        model = build_model(robot, np.eye(4), [], Servo(), robot.home)
    else:
        spec = mujoco.MjSpec()
        body = spec.worldbody.add_body()
        for piece in loaded.pieces:
            add_mesh(spec, body, piece)
        model = spec.compile()
    data = mujoco.MjData(model)
    if robot:
        JointMap(model, robot).place(data, robot.home)
        data.ctrl[:] = robot.home
    start = data.qpos.copy()
    mujoco.mj_step(model, data, STEPS)
    drift = float(np.abs(data.qpos - start).max(initial=0.0))
    if any(warning.number for warning in data.warning) or not drift < 0.05:
        raise InputError(f"it does not hold still at home: a joint moved by {drift:.2g}")
    return f"compiled, and held still for {STEPS} steps"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    try:
        print(_step(sys.argv[1], json.loads(sys.argv[2])))
    except (ValueError, MemoryError) as error:
        sys.exit(" ".join(str(error).split()) or "it needs too much memory")
