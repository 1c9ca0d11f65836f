"""Straight moves of a Panda's hand in a cell with no physics, and coal's measure of them."""

from itertools import product

import coal
import numpy as np
from scipy.spatial.transform import Rotation

from interlock.records import Role

DT = 1 / 30
FINGERS = ("panda_leftfinger", "panda_rightfinger")


def corners(lower, upper):
    return np.array(list(product(*zip(lower, upper, strict=True))))


def fixture(lower, upper, name="wall"):
    lower, upper = np.array(lower), np.array(upper)
    pose = {"position": ((lower + upper) / 2).tolist()}
    return {"name": name, "box": (upper - lower).tolist(), "pose": pose}


def world_of(cell):
    """The bridge's, which the kernel follows."""
    return cell.nodes[Role.BRIDGE].world


def vertices(robot, q, links=FINGERS):
    return np.vstack(
        [
            part.vertices @ (pose := robot.pose(q, part.link))[:3, :3].T + pose[:3, 3]
            for part in robot.parts
            if part.link in links
        ]
    )


def moved(robot, q, step):
    """The configuration that shifts the hand by `step` without turning it."""
    goal, q = robot.pose(q, "panda_hand"), np.array(q)

    def error(q):
        pose = robot.pose(q, "panda_hand")
        turn = Rotation.from_matrix(goal[:3, :3] @ pose[:3, :3].T).as_rotvec()
        return np.concatenate((goal[:3, 3] + step - pose[:3, 3], turn))

    for _ in range(8):
        if np.abs(now := error(q)).max() < 1e-8:
            break
        slopes = np.array([now - error(q + 1e-6 * unit) for unit in np.eye(8)]).T / 1e-6
        q += np.linalg.pinv(slopes, rcond=1e-6) @ now
    return q


def line(robot, q, step, speed=0.2):
    """Rows that move the hand by `step` at about `speed`."""
    count = max(round(np.linalg.norm(step) / speed / DT), 1)
    pieces = min(count, 12)
    knots = [q]
    for _ in range(pieces):
        knots.append(moved(robot, knots[-1], np.divide(step, pieces)))
    places = np.linspace(0, pieces, count + 1)[1:]
    return np.column_stack([np.interp(places, range(pieces + 1), c) for c in np.array(knots).T])


def distance(points, lower, upper):
    """From the hull of some points to a box; negative if they overlap."""
    cloud = coal.StdVec_Vec3s()
    cloud.extend(points)
    hull = coal.Convex.convexHull(cloud, False, None)
    lower, upper = np.array(lower, dtype=float), np.array(upper, dtype=float)
    box = coal.Box(*(upper - lower)), coal.Transform3s(np.eye(3), (lower + upper) / 2)
    return coal.distance(
        hull, coal.Transform3s(), *box, coal.DistanceRequest(), coal.DistanceResult()
    )


def speeds(cell):
    """The hand's m/s into each logged state of the plant."""
    places = [cell.robot.pose(q, "panda_hand")[:3, 3] for q in cell.plant.log]
    return np.append(0, np.linalg.norm(np.diff(places, axis=0), axis=1) / 0.01)
