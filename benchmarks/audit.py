"""The scene auditor on real pairs: `python -m benchmarks.audit OUT`, with INTERLOCK_EXTERNAL_DATA.

The regions and the truths are model-labelled, from looking at the pictures.
"""

import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from interlock import Camera
from interlock.audit import Frame, Snapshot, audit, draw
from interlock.folders import new_folder

# Episode: the task's regions, the rectangle that the arm sweeps, and whether the rest is intact.
PHOTOS = {
    "01": ([[192, 126, 223, 155], [201, 102, 250, 128]], [186, 0, 268, 100], "pass"),
    "03": ([[173, 107, 197, 126], [191, 100, 234, 122]], [168, 0, 252, 110], "fail"),
    "05": ([[140, 89, 260, 174]], [178, 0, 250, 86], "pass"),
    "07": ([[150, 124, 232, 190], [192, 107, 261, 150]], [205, 0, 320, 122], "pass"),
    "09": ([[176, 95, 266, 173]], [212, 0, 320, 98], "pass"),
    "11": ([[156, 85, 249, 144]], [185, 0, 320, 125], "pass"),
    "13": ([[206, 106, 232, 128], [183, 121, 228, 154]], [188, 0, 290, 140], "pass"),
}
# Camera: the bin, and what was put into it.
BIN = {
    0: ([170, 70, 445, 465], [[295, 85, 430, 305], [265, 290, 360, 340], [210, 350, 465, 470]]),
    1: ([170, 70, 460, 440], [[190, 65, 420, 445]]),
}


def bin_frame(data, when, camera, colour=True, depth=True):
    folder = data / "bin"
    lens = np.loadtxt(folder / f"camera-{camera}.intrinsics.txt")
    picture = folder / f"{when}-{camera}.color.png"
    tenths = np.asarray(Image.open(folder / f"{when}-{camera}.depth.png"))
    return Frame(
        np.asarray(Image.open(picture)) if colour and picture.exists() else None,
        tenths * np.float32(1e-4) if depth else None,
        Camera(lens[0, 0], lens[1, 1], lens[0, 2], lens[1, 2]),
        np.loadtxt(folder / f"camera-{camera}.pose.txt"),
    )


def cases(data):
    """The group, the name, both frames, what is allowed, and the truth."""
    for name, (regions, arm, truth) in PHOTOS.items():
        files = (data / "photos" / f"{name}_{when}.png" for when in ("before", "after"))
        frames = [Frame(np.asarray(Image.open(file))) for file in files]
        yield "photos", name, frames, {"regions": regions}, truth
        yield "photos-arm-allowed", name, frames, {"regions": [*regions, arm]}, truth
    for group, camera, depth in (
        ("bin-colour", 0, False),
        ("bin-rgbd", 0, True),
        ("bin-depth", 1, True),
    ):
        frames = [bin_frame(data, when, camera, depth=depth) for when in ("background", "input")]
        area, things = BIN[camera]
        yield group, "forbidden", frames, {"protected": area}, "fail"
        yield group, "allowed", frames, {"protected": area, "regions": things}, "pass"


def main(out):
    folder, counts = new_folder(out, "audit"), Counter()
    for group, name, frames, allowed, truth in cases(Path(os.environ["INTERLOCK_EXTERNAL_DATA"])):
        report = audit(*frames, allowed)
        draw(*(Snapshot((frame,)) for frame in frames), report, folder / f"{group}-{name}.png")
        call = {truth: "right", "unknown": "unknown"}.get(report.result, "wrong")
        counts[group, call] += 1
        print(f"{group} {name}: {call}: {report.summary}")
    for group in dict.fromkeys(group for group, _ in counts):
        print(group, *(f"{counts[group, call]} {call}" for call in ("right", "unknown", "wrong")))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
