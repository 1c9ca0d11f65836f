"""The geometry's own tests again, on other builds of the same source, and the wheel around them."""

import json
import os
import platform
import sys
import zipfile
from pathlib import Path

import pytest
from support.builds import ROOT, run, sanitized, sanitizing

from interlock import builds

TESTS = [
    "tests/kernel/test_against_coal.py",
    "tests/kernel/test_kernel.py",
    "tests/world/test_cells.py",
    "tests/world/test_depth.py",
]
# These repeat code that others cover, and take minutes under the sanitizers.
LONG = "thousand or many_views or graze or stray or 4_mm"
RUN_ON_BUILD = """
import runpy, sys, pytest
runpy.run_path("tests/support/builds.py")["use"](sys.argv[1])
sys.exit(pytest.main(sys.argv[2:]))
"""
RUN_WITHOUT_ROS = """
import sys
sys.path.insert(0, sys.argv[1])
sys.modules["rclpy"] = None
from interlock import _native
from interlock_cli.main import main
print(_native.__file__, file=sys.stderr)
main(sys.argv[2:])
"""
# The rest of the suite runs on the widest level that this machine has.
NARROW = ["x86-64-v2", "x86-64-v3"]
USABLE = builds.levels(Path("/proc/cpuinfo").read_text())

# From /proc/cpuinfo, shortened.
NEHALEM = "sse sse2 pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm"
HASWELL = f"{NEHALEM} fma movbe xsave avx f16c abm bmi1 avx2 bmi2"


def assert_geometry_passes(folder, without, env=None):
    options = "-qsx", "-p", "no:cacheprovider", "-k", f"not ({without})"
    done = run(sys.executable, "-c", RUN_ON_BUILD, folder, *options, *TESTS, env=env)
    assert " passed" in done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The folder into which a wheel has been unpacked."""
    if platform.machine() != "x86_64":
        pytest.skip("only x86-64 has levels")
    folder = tmp_path_factory.mktemp("wheel")
    settings = {
        "build-dir": "build/wheel",
        "cmake.define.INTERLOCK_ARCH": ";".join(NARROW),
        "cmake.define.CMAKE_CXX_FLAGS": "-Werror",
    }
    build = f"from scikit_build_core.build import *; build_wheel({str(folder)!r}, {settings!r})"
    run(sys.executable, "-c", build)
    (path,) = folder.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.mark.parametrize("level", NARROW)
def test_geometry_passes_at_this_level(wheel, level):
    if level not in USABLE:
        pytest.skip(f"this CPU cannot run {level}")
    assert_geometry_passes(wheel / "interlock" / "_builds" / level, without="thousand")


def test_the_wheel_holds_every_file_that_the_packages_read(wheel):
    sources = {
        Path(folder, name).relative_to(ROOT / "src")
        for folder, _, names in os.walk(ROOT / "src", followlinks=True)
        for name in names
        if not {"native", "__pycache__"} & set(Path(folder).relative_to(ROOT).parts)
    }
    missing = {path.name for path in sources if not (wheel / path).is_file()}
    for_colcon = {"CMakeLists.txt", "install.cmake", "interlock", "package.xml", "setup.cfg"}
    assert {name for name in missing - for_colcon if not name.endswith(".so")} == set()
    assert Path("interlock/shipped/launch/deploy_e2e.launch.py") in sources


def test_the_wheel_runs_a_scene_without_ros_and_says_so(wheel, tmp_path):
    scene = {
        "robot": "panda",
        "clear": [{"lower": [-1, -1, -1], "upper": [1, 1, 1.5]}],
        "sim": {"policy": {"steps": [{"joints": {"panda_joint1": -0.3}}]}},
    }
    (tmp_path / "cell.yaml").write_text(json.dumps(scene))
    command = "run", "cell.yaml", "--no-gif", "--json"
    done = run(sys.executable, "-c", RUN_WITHOUT_ROS, wheel, *command, cwd=tmp_path)
    report = json.loads(done.stdout)
    assert (report["result"], report["rig"]) == ("pass", "in_process")
    assert "runs in one process" in done.stderr
    assert f"{wheel}/interlock/_builds/{max({*NARROW} & {*USABLE})}/" in done.stderr


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("sse sse2 pni ssse3 cx16 lahf_lm", ""),
        (NEHALEM, "2"),
        (f"{NEHALEM} xsave avx f16c", "2"),  # Ivy Bridge
        (HASWELL, "32"),
        (HASWELL.replace(" bmi2", ""), "2"),  # A virtual machine may hide any one.
        (f"{HASWELL} avx512f avx512pf avx512er avx512cd", "32"),  # Knights Landing
        (f"{HASWELL} avx512f avx512dq avx512cd avx512bw avx512vl", "432"),
    ],
)
def test_a_cpu_is_given_only_the_levels_that_it_has_in_full(flags, expected):
    cpuinfo = f"processor\t: 0\nflags\t\t: {flags}\nvmx flags\t: avx2\n"
    assert builds.levels(cpuinfo) == [f"x86-64-v{number}" for number in expected]


def test_geometry_passes_under_the_sanitizers():
    assert_geometry_passes(sanitized(), without=LONG, env=sanitizing())
