"""Files for the features to work on. `scale` is 1 for the usual size."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from benchmarks import soak
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.ndimage import gaussian_filter

from interlock import Robot, load_scene
from interlock.arrays import Array
from interlock.evidence.seals import seal_run
from interlock_sim.rigs import in_process

_LINK = """
<link name="{name}"><collision><origin xyz="0 0 0.1"/>
  <geometry><cylinder radius="0.03" length="0.12"/></geometry></collision></link>
<joint name="{name}" type="revolute"><parent link="{parent}"/><child link="{name}"/>
  <origin xyz="{at}"/><axis xyz="{axis}"/><limit lower="-2" upper="2" velocity="2" effort="50"/>
</joint>"""


def arms(folder: Path, scale: int) -> Path:
    """A URDF of six-joint arms in a row, each within reach of its neighbours."""
    links = [
        _LINK.format(
            name=f"arm{arm}_{joint}",
            parent=f"arm{arm}_{joint - 1}" if joint else "floor",
            at="0 0 0.2" if joint else f"0 {arm} 0",
            axis="0 0 1" if joint % 3 == 0 else "0 1 0",
        )
        for arm in range(scale)
        for joint in range(6)
    ]
    path = folder / "arms.urdf"
    path.write_text(f'<robot name="arms"><link name="floor"/>{"".join(links)}</robot>')
    return path


def cell(folder: Path, robot: str, **keys: object) -> Path:
    """A scene with declared space, one fixture and no camera."""
    clear = [{"lower": [-1.2, -1.2, -0.3], "upper": [1.2, 1.2, 1.4]}]
    post = {"name": "post", "box": [0.1, 0.1, 1], "pose": {"position": [-0.8, 0.5, 0.5]}}
    path = folder / "cell.yaml"
    path.write_text(json.dumps({"robot": robot, "clear": clear, "fixtures": [post]} | keys))
    return path


def sway(robot: Robot, times: Array) -> Array:
    """Rows that swing the first six joints about home."""
    swing = np.zeros(len(robot.home))
    swing[:6] = 0.6, 0.15, 0.1, 0.15, 0.2, 0.3
    return robot.home + np.outer(np.sin(0.8 * times), swing)


def recordings(folder: Path, robot: Robot, count: int) -> dict[str, Path]:
    """The same rows, at 50 Hz, in each format."""
    times, names = np.arange(count) / 50, list(robot.joint_names)
    rows = sway(robot, times)
    paths = {kind: folder / f"rows.{kind.lower()}" for kind in ("CSV", "NPY", "Parquet")}
    np.savetxt(paths["CSV"], rows, "%.6f", ",", header=",".join(names), comments="")
    np.save(paths["NPY"], rows)
    pq.write_table(pa.table({"observation.state": rows.tolist()}), paths["Parquet"])
    store, kind, none = get_typestore(Stores.LATEST), "sensor_msgs/msg/JointState", np.empty(0)
    with Writer(folder / "bag", version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        topic = writer.add_connection("/joint_states", kind, typestore=store)
        for stamp, row in zip(np.rint((1 + times) * 1e9).astype(int).tolist(), rows, strict=True):
            time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            header = store.types["std_msgs/msg/Header"](time, "")
            state = store.types[kind](header, names, row, none, none)
            writer.write(topic, stamp, store.serialize_cdr(state, kind))
    return paths | {"bag": folder / "bag"}


def size(scale: int) -> tuple[int, int]:
    """The width and height of a picture."""
    return round(640 * scale**0.5), round(480 * scale**0.5)


def photographs(folder: Path, scale: int) -> tuple[Path, Path]:
    """A mottled table, before and after a card on it has moved."""
    mottle = gaussian_filter(np.random.default_rng(3000).normal(size=(480, 640, 3)), (4, 4, 0))
    paths = folder / "before.jpg", folder / "after.jpg"
    for left, path in zip((300, 310), paths, strict=True):
        pixels = 160 + 200 * mottle
        pixels[200:260, left : left + 80] = 70 + 300 * mottle[:60, :80]
        picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        picture.resize(size(scale)).save(path, quality=90)
    return paths


def run(folder: Path, seconds: float) -> Path:
    """A run in the soak's cell, in which the arm is sent at a wall and at a post in turn."""
    scene = load_scene(Path(soak.__file__).with_name("cell.yaml"))
    home, out = scene.load_robot().home, folder / "run"
    out.mkdir()
    with in_process(scene, 3000, out, "benchmark") as session:
        arm, turn = session.arm, np.eye(len(home))[0] * 1.7
        while arm.now() < seconds - 1:
            turn = -turn
            arm.send(np.linspace(arm.observe().positions, home + turn, 75), 1 / 30)
            arm.sleep(2.5)
    seal_run(out)
    return out
