"""Times every feature through each interface, on a usual input and one ten times as large."""

import argparse
import os
import tempfile
from itertools import zip_longest
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from benchmarks.geometry.__main__ import table
from benchmarks.interfaces.features import FEATURES
from rich.console import Console

INTERFACES = "python", "command", "ros"


def milliseconds(seconds: float) -> str:
    return f"{float(f'{1000 * seconds:.2g}'):,g}"


def main() -> None:
    features = {feature.__name__: feature for feature in FEATURES}
    parser = argparse.ArgumentParser("python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=features, default=list(features))
    console = Console(width=120)
    for name in parser.parse_args().only:
        timings, rows = [], []
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                timings.append(list(features[name](Path(folder), scale)))
        for pair in zip_longest(*timings):
            labels, sizes, seconds = zip(*filter(None, pair), strict=True)
            row = {"feature": labels[0], "input": " → ".join(sizes)}
            for way in INTERFACES:
                row[way] = " → ".join(milliseconds(one[way]) for one in seconds if way in one)
            rows.append(row)
        console.print(table(f"{name}, in ms of CPU time", rows), "")


if __name__ == "__main__":
    main()
