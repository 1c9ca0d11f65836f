"""The shipped rover's contract and scene, with changes."""

import numpy as np

from interlock import Contract, load_scene
from interlock.config.reading import read_yaml, validate
from interlock.config.scene import parse_scene
from interlock.files import find
from interlock.records import HeightMap, Twist

FILE = find("rover", "scenes")


def contract(leaf=None, **terrain):
    """`leaf` is changes to the first observation."""
    data = load_scene("rover").contract.model_dump()
    data["terrain"] |= terrain
    data["observations"] = [data["observations"][0] | (leaf or {}), *data["observations"][1:]]
    return validate(Contract, data, None)


def scene(start=None, site=None, **terrain):
    data = read_yaml(FILE) | {"contract": contract(**terrain)}
    data["sim"]["terrain"] |= site or {}
    if start:
        data["sim"]["base"]["start"] = start
    return parse_scene(data, FILE)


def sampled(surface, pose=(0, 0, 0), stamp=0.0, resolution=0.04):
    """A 4 m square of `surface(x, y)`, with a target 0.1 m above it."""
    centres = -2 + resolution * (np.arange(round(4 / resolution)) + 0.5)
    heights = surface(*np.meshgrid(centres, centres, indexing="ij"))
    origin, twist = np.array([-2.0, -2.0]), Twist(0.3, 0.01, -0.2)
    return HeightMap(stamp, origin, resolution, heights, np.array(pose), twist, heights + 0.1)
