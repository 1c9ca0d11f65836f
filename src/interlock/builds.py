"""Chooses among builds of the native module for several levels of x86-64."""

import re
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

NAME = "interlock._native"
# What each level of the x86-64 psABI adds to the one before, as Linux names it.
LEVELS = {
    "x86-64-v2": {"cx16", "lahf_lm", "popcnt", "pni", "sse4_1", "sse4_2", "ssse3"},
    "x86-64-v3": {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


def levels(cpuinfo: str) -> list[str]:
    """The levels that may run on the CPU which this text of /proc/cpuinfo describes, best first."""
    flags = set(" ".join(re.findall(r"^flags\s*:(.*)", cpuinfo, re.MULTILINE)[:1]).split())
    if not flags:
        # An emulator on another kind of CPU. NumPy needs this level too.
        return ["x86-64-v2"]
    found: list[str] = []
    for level, added in LEVELS.items():
        if not added <= flags:
            break
        found.insert(0, level)
    return found


def load(folder: Path) -> ModuleType:
    """The best build for this CPU, of those in `folder`."""
    if not folder.is_dir():
        raise ImportError("Interlock's native module has not been built; run `make setup`")
    usable = levels(Path("/proc/cpuinfo").read_text())
    spec = PathFinder.find_spec(NAME, [str(folder / level) for level in usable])
    if not (spec and spec.loader):
        raise ImportError("no build of Interlock suits this CPU; build with INTERLOCK_ARCH=native")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
