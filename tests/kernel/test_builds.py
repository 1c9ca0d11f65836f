"""The geometry's own tests again, on other builds of the same source."""

import os
import subprocess
import sys
from pathlib import Path

import pybind11
import pytest

ROOT = Path(__file__).parents[2]
TESTS = [
    "tests/kernel/test_against_coal.py",
    "tests/kernel/test_kernel.py",
    "tests/world/test_cells.py",
    "tests/world/test_depth.py",
]
# These repeat code that others cover, and take minutes under the sanitizers.
LONG = "thousand or many_views or graze or stray or 4_mm"
RUN_ON_BUILD = """
import importlib.util, sys, pytest, interlock
spec = importlib.util.spec_from_file_location("interlock._native", sys.argv[1])
interlock._native = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(interlock._native)
sys.exit(pytest.main(sys.argv[2:]))
"""


def run(*command, env=None):
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("name", "arch", "sanitize"), [("sanitized", "native", True), ("portable", "", False)]
)
def test_geometry_passes_on_this_build(name, arch, sanitize):
    folder = ROOT / "build" / name
    defines = {
        "INTERLOCK_ARCH": arch,
        "INTERLOCK_SANITIZE": sanitize,
        "CMAKE_CXX_FLAGS": "-Werror",
        "CMAKE_DISABLE_FIND_PACKAGE_ament_cmake": True,
        "pybind11_DIR": pybind11.get_cmake_dir(),
        "Python_EXECUTABLE": sys.executable,
    }
    run("cmake", "-S", "src/interlock", "-B", folder, *(f"-D{k}={v}" for k, v in defines.items()))
    run("cmake", "--build", folder)
    env = dict(os.environ)
    if sanitize:
        # Python is not built with either, and never frees all that it holds.
        runtimes = (run("c++", f"-print-file-name={lib}") for lib in ("libasan.so", "libstdc++.so"))
        options = "detect_leaks=0:malloc_context_size=0"
        env |= {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": options}
    chosen = "-k", f"not ({LONG})" if sanitize else "not thousand"
    (module,) = folder.glob("_native*.so")
    output = run(sys.executable, "-c", RUN_ON_BUILD, module, "-qsx", *chosen, *TESTS, env=env)
    assert " passed" in output
