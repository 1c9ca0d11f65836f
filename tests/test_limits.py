"""Input far past each stated limit is refused before it is read, so a memory cap is never met."""

import subprocess
import sys
import zipfile

CODE = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
import numpy as np
import interlock
from interlock.config.scene import parse_scene
from interlock.world.cloud import integrate_points
from support.cell import Cell, open_scene

def huge(*shape, kind="f4"):
    return np.broadcast_to(np.ones(1, kind), shape)

cell, lens = Cell(open_scene()), interlock.Camera(500, 500, 320, 240)
world, at = interlock.World(cell.robot), (np.eye(4), cell.robot.home)
with interlock.connect(cell.scene, cell) as arm:
    for case in (
        lambda: arm.send(huge(10**9, 8), dt=0.01),
        lambda: arm.send(huge(10**9, 6), dt=0.01, mode="cartesian_twist"),
        lambda: world.integrate(huge(10**5, 10**5, kind="u2"), lens, *at),
        lambda: integrate_points(world, huge(10**9, 3, kind="f8"), *at),
        lambda: parse_scene({"robot": "panda", "views": "views.npz"}),
        lambda: interlock.load_robot("deep.urdf"),
        lambda: interlock.load_robot("entities.urdf"),
        lambda: interlock.load_robot("endless.urdf.xacro"),
    ):
        try:
            case()
        except interlock.InputError as error:
            print(error)
"""


def test_input_past_each_limit_is_refused_under_a_memory_cap(tmp_path, request):
    with zipfile.ZipFile(tmp_path / "views.npz", "w") as archive:
        archive.writestr("depth_0.npy", b"")
        archive.filelist[0].file_size = 2**31 - 1
    (tmp_path / "deep.urdf").write_text(f"<robot name='r'>{'<a>' * 10**5}{'</a>' * 10**5}</robot>")
    entities = "".join(f"<!ENTITY e{i + 1} '{f'&e{i};' * 10}'>" for i in range(10))
    (tmp_path / "entities.urdf").write_text(
        f"<!DOCTYPE robot [<!ENTITY e0 'ha'>{entities}]><robot name='&e10;'/>"
    )
    (tmp_path / "endless.urdf.xacro").write_text(
        "<robot name='r' xmlns:xacro='http://www.ros.org/wiki/xacro'>"
        "<xacro:macro name='m'><xacro:m/></xacro:macro><xacro:m/></robot>"
    )
    code = f"import sys; sys.path.append({str(request.path.parent)!r})\n{CODE}"
    ended = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert not ended.returncode, ended.stderr
    words = (
        "2000 rows",
        "2000 rows",
        "at most 4096",
        "4,000,000",
        "256 MB",
        "deep",
        "entities",
        "endless",
    )
    for word, line in zip(words, ended.stdout.splitlines(), strict=True):
        assert word in line
