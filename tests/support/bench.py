"""A Panda's fingers either side of a block on a table, in a cell with no physics."""

import numpy as np
from scipy.spatial import Delaunay
from support.cell import Cell, open_scene
from support.reach import DT, corners, line, moved, vertices, world_of

from interlock import load_robot
from interlock.records import Payload, Progress

ROBOT = load_robot("panda")
TOP = 0.3
"""The table's height."""
TIPS = vertices(ROBOT, ROBOT.home)
START = moved(ROBOT, ROBOT.home, (0.4 - TIPS[:, 0].mean(), 0, TOP + 0.03 - TIPS[:, 2].min()))
"""The open fingers end 30 mm above the table, either side of (0.4, 0)."""
TABLE = (0.25, -0.45, TOP - 0.005), (0.85, 0.45, TOP)
BLOCK = (0.38, -0.02, TOP), (0.42, 0.02, TOP + 0.06)
REGION = {"lower": [0.2, -0.5, TOP], "upper": [0.9, 0.5, 0.5]}
DEPTH, SPEED = 0.005, 0.05


def bench(*solids, lag=0.0, **keys):
    cell = Cell(open_scene(**{"touch": REGION, "hold_limit": 0.4} | keys), q=START, lag=lag)
    for solid in solids:
        # A hair inside, or it would take in the next cells too.
        world_of(cell).occupy(corners(np.add(solid[0], 1e-5), np.subtract(solid[1], 1e-5)))
    return cell


def go(arm, cell, step, speed=0.2, grip=None, touch=None):
    rows = line(ROBOT, cell.q, step, speed)
    if grip is not None:
        rows[:, 7] = grip
    arm.send(rows, DT, touch=touch)
    return arm.wait()


def squeeze(arm, cell, to, stall=0.0):
    """Command the gripper, whose fingers meet something at `stall`."""
    cell.plant.disturb = lambda q: np.append(q[:7], max(q[7], stall))
    arm.send([[to]], 0.3, ["panda_finger_joint1"])
    assert arm.wait().progress is Progress.DONE
    arm.sleep(0.2)


def heights(cell):
    """Of the fingertips above the table."""
    return np.array([vertices(ROBOT, q)[:, 2].min() - TOP for q in cell.plant.log])


def held(cell):
    """Each piece of the payload, where it now is."""
    pose = ROBOT.pose(cell.q, "panda_hand")
    return [p.vertices @ pose[:3, :3].T + pose[:3, 3] for p in cell.last(Payload).pieces]


def covers(pieces, points):
    return np.any([Delaunay(piece).find_simplex(points) >= 0 for piece in pieces], axis=0)
