"""Small simulated cells, and a way to drive them by hand."""

import numpy as np

from interlock.config.reading import read_yaml
from interlock.config.scene import parse_scene
from interlock.files import find
from interlock.records import Trajectory

TABLE = {"name": "table", "box": [2, 2, 0.04], "pose": {"position": [0, 0, -0.04]}}


def cell(robot="panda", sim=None, **keys):
    return parse_scene({"robot": robot, "sim": sim or {}, **keys})


def shipped(name, **sim):
    """A shipped scene, with some of its `sim:` keys replaced."""
    path = find(name, "scenes")
    data = read_yaml(path)
    data["sim"].update(sim)
    return parse_scene(data, path)


def move(plant, change, seconds, stamp=None):
    """A trajectory from where the plant is, at rest at both ends."""
    q = plant.state.positions
    stamp = plant.time if stamp is None else stamp
    ends = np.array([q, q + change])
    return Trajectory(stamp, plant.joint_names, np.array([0, seconds]), ends, np.zeros_like(ends))


def run_for(plant, seconds):
    """Each record that the plant gives, with the time at which it arrived."""
    records = []
    for _ in range(round(seconds / 0.02)):
        records += [(record, plant.time) for record in plant.step()]
    return records
