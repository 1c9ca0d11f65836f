"""OctoMap trees, depth images and point clouds, as their messages and files give them."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from types import SimpleNamespace

import numpy as np
import octomap
from fuzz.draw import NOISE, Draw

from interlock import load_robot, messages
from interlock.world import cloud
from interlock.world.camera import depth_image
from interlock.world.octomap import read_tree, set_tree
from interlock.world.world import World

ROBOT = load_robot("so101")


def _tree_files():
    for kind in (octomap.OcTree, octomap.ColorOcTree):
        tree = kind(0.02)
        for point, occupied in (([0.1, 0, 0.1], True), ([0.1, 0.03, 0.1], False)):
            tree.updateNode(np.array(point), occupied)
        with NamedTemporaryFile() as file:
            tree.write(file.name)
            yield Path(file.name).read_bytes()
        if kind is octomap.OcTree:
            yield tree.writeBinary()


SEEDS = {"trees": list(_tree_files()), "images": NOISE}


def trees(data):
    """A message's fields are a file's header and body, and take the same path from there."""
    with NamedTemporaryFile() as file:
        Path(file.name).write_bytes(data)
        tree = read_tree(file.name)
    set_tree(World(ROBOT, reach=0.15), tree, tree if len(data) % 2 else None)


def images(data):
    draw = Draw(data)

    def size(usual):
        return draw.pick((0, 1, usual + 1, 4097, 2**31, 2**32 - 1)) if draw.rarely() else usual

    width, height = 1 + draw.below(6), 1 + draw.below(6)
    if draw.below(2):
        fields = [(draw.pick((a, a, "i")), size(4 * n), size(7), 1) for n, a in enumerate("xyz")]
        shape = size(width), size(height), size(12), size(12 * width)
        points = cloud.decode(fields, bytes(12 * width * height), *shape, draw.rarely())
        assert points.shape == (shape[1], shape[0], 3)
        return
    encoding, step = draw.pick((("16UC1", 2), ("32FC1", 4), ("rgb8", 3)))
    image = SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(sec=1, nanosec=size(0))),
        encoding=encoding,
        width=size(width),
        height=size(height),
        step=size(step * width),
        is_bigendian=draw.below(3),
        data=draw.bytes(step * width * height).ljust(step * width * height),
    )
    region = {name: size(0) for name in ("x_offset", "y_offset", "width", "height")}
    info = SimpleNamespace(
        p=np.resize(draw.array(np.full(12, 50.0)), 12),
        k=np.resize(draw.array(np.full(9, 50.0)), 9),
        width=size(width),
        height=size(height),
        binning_x=size(0),
        binning_y=size(0),
        roi=SimpleNamespace(**region),
    )
    assert depth_image(messages.depth_frame("eye", image, info).depth).size == width * height
