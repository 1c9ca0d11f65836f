"""Stands for the best of several builds. Python prefers a single one, `_native.*.so`, to this."""

import sys
from pathlib import Path

from interlock.builds import load

sys.modules[__name__] = load(Path(__file__).with_name("_builds"))
