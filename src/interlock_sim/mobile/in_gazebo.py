"""The base in Gazebo, with its own DiffDrive and GPU lidar, stepped in a process of its own."""

import json
import os
import secrets
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import jinja2
import numpy as np
import trimesh

from interlock.errors import InputError
from interlock.planar import place
from interlock.records import Twist
from interlock_sim.mobile import rover as sizes
from interlock_sim.mobile.rover import PERIOD, TIMESTEP, Rover, Sample

VARIABLE = "INTERLOCK_GAZEBO"
"""Names a conda environment with Gazebo and its Python bindings."""
_HERE = Path(__file__).parent


def environment() -> Path:
    """By default, the one that `make gazebo` installs."""
    folder = Path(os.environ.get(VARIABLE) or _HERE.parents[2] / ".gazebo")
    if not (folder / "bin" / "gz").exists():
        raise InputError(f"Gazebo is not in {folder}; run `make gazebo`, or set {VARIABLE}")
    return folder


class GazeboBase:
    """Implements `Simulator`. Gazebo's bindings belong to another Python, so they talk in JSON."""

    def __init__(self, rover: Rover) -> None:
        prefix, self._rover = environment(), rover
        self._scratch = tempfile.TemporaryDirectory(prefix="interlock-gazebo-")
        folder = Path(self._scratch.name)
        self._log = folder / "gazebo.log"
        self._shifts: dict[str, tuple[float, float]] = {}
        self._steps = 0
        # Nothing of this Python or of ROS may leak in, and nothing may leave the machine.
        variables = {
            "PATH": f"{prefix}/bin:/usr/bin:/bin",
            "CONDA_PREFIX": str(prefix),
            "HOME": str(folder),
            "GZ_IP": "127.0.0.1",
            "GZ_PARTITION": secrets.token_hex(8),
            "LP_NUM_THREADS": "1",
        }
        start = 'for one in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$one"; done; exec "$@"'
        server: list[str | Path] = [prefix / "bin" / "python", "-I", _HERE / "gazebo_server.py"]
        with self._log.open("wb") as log:
            self._server = subprocess.Popen(
                ["bash", "-c", start, "gazebo", *server, _write_world(rover, folder)],
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )

    def advance(self, twist: Twist) -> Sample:
        assert self._server.stdin and self._server.stdout
        self._steps += 1
        order = {
            "twist": (twist.x, twist.yaw),
            "steps": round(PERIOD / TIMESTEP),
            "scan": self._steps % self._rover.scan_steps == 0,
            "shifts": self._shifts,
        }
        self._shifts = {}
        with suppress(BrokenPipeError):
            print(json.dumps(order), file=self._server.stdin, flush=True)
        if not (line := self._server.stdout.readline()):
            raise RuntimeError(f"Gazebo has ended: {self._log.read_text(errors='replace')[-600:]}")
        state, start = json.loads(line), np.array(self._rover.config.start)
        x, y, yaw, speed, turn = state["odometry"]
        odometry = np.append(place(start, np.array([x, y])), start[2] + yaw)
        ranges = np.array(state["ranges"]) if state["ranges"] else None
        return Sample(np.array(state["pose"]), odometry, Twist(speed, 0.0, turn), ranges)

    def shift(self, name: str, x: float, y: float) -> None:
        self._shifts[f"object{list(self._rover.obstacles).index(name)}"] = x, y

    def close(self) -> None:
        self._server.kill()
        self._server.communicate()
        self._scratch.cleanup()


def _write_world(rover: Rover, folder: Path) -> Path:
    def mesh(vertices: np.ndarray) -> Path:
        path = folder / f"{secrets.token_hex(4)}.stl"
        trimesh.convex.convex_hull(vertices).export(path)
        return path

    template = (_HERE / "world.sdf.jinja").read_text()
    world = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined)
    path = folder / "world.sdf"
    path.write_text(world.render(rover=rover, sizes=sizes, mesh=mesh))
    return path
