"""The geometry under ASan and UBSan, and running on a build other than the installed one."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pybind11

ROOT = Path(__file__).parents[2]


def run(*command, cwd=ROOT, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done


def sanitized():
    """Build it, and return its folder."""
    folder = ROOT / "build" / "sanitized"
    defines = {
        "INTERLOCK_ARCH": "native",
        "INTERLOCK_SANITIZE": True,
        "CMAKE_CXX_FLAGS": "-Werror",
        "CMAKE_DISABLE_FIND_PACKAGE_ament_cmake": True,
        "pybind11_DIR": pybind11.get_cmake_dir(),
        "Python_EXECUTABLE": sys.executable,
    }
    run("cmake", "-S", "src/interlock", "-B", folder, *(f"-D{k}={v}" for k, v in defines.items()))
    run("cmake", "--build", folder)
    return folder


def sanitizing():
    """The environment for it. Python is not built with either, and never frees all it holds."""
    libraries = ("libasan.so", "libstdc++.so")
    runtimes = (run("c++", f"-print-file-name={name}").stdout.strip() for name in libraries)
    options = "detect_leaks=0:malloc_context_size=0"
    return os.environ | {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": options}


def use(folder):
    """Call before anything has loaded the geometry."""
    import interlock

    (module,) = Path(folder).glob("_native*.so")
    spec = importlib.util.spec_from_file_location("interlock._native", module)
    interlock._native = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(interlock._native)
