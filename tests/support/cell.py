"""A Panda with no physics, behind a real `Pipeline`, with every record open to inspection."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from interlock.config.scene import parse_scene
from interlock.kernel.node import KernelNode
from interlock.pipeline import Pipeline
from interlock.records import JointState, Role

PERIOD = 0.01
EVERYWHERE = [{"lower": [-1.2, -1.2, -0.5], "upper": [1.2, 1.2, 1.5]}]


def open_scene(**keys):
    return parse_scene({"robot": "panda", "clear": EVERYWHERE} | keys)


class IdealPlant:
    """Follows its trajectory exactly, `lag` seconds late. Tests tamper with it through hooks."""

    def __init__(self, robot, q=None, lag=0.0):
        self.robot, self.lag, self.time = robot, lag, 100.0
        self.q = np.array(robot.home if q is None else q)
        self.trajectories = []
        self.log = []
        self.disturb = lambda q: q
        """From where the servos would put the arm to where it is."""
        self.sense = lambda state: [state]
        """From the true joint state to what the sensors say."""
        self._target, self._curves = self.q, []

    def command(self, trajectory):
        self.trajectories.append((self.time, trajectory))
        times = trajectory.stamp + trajectory.times
        curve = CubicHermiteSpline(times, trajectory.positions, trajectory.velocities)
        self._curves = [each for each in self._curves[-99:] if each.x[0] < times[0]] + [curve]

    def step(self):
        self.time = round(self.time + PERIOD, 6)
        due = self.time - self.lag
        if started := [curve for curve in self._curves if curve.x[0] <= due]:
            self._target = started[-1](min(due, started[-1].x[-1]))
        self.q = self.disturb(self._target.copy())
        self.log.append(self.q)
        return self.sense(JointState(self.time, self.robot.joint_names, self.q))

    def close(self):
        pass


class Tap:
    """Stands where the recorder would, and keeps what it is sent."""

    def __init__(self):
        self.records = []

    def handle(self, record, now):
        self.records.append(record)
        return []

    def tick(self, now):
        return []

    close = tick


class Cell(Pipeline):
    def __init__(self, scene=None, **plant):
        self.scene = scene or open_scene()
        self.robot = self.scene.load_robot()
        super().__init__(self.scene, IdealPlant(self.robot, **plant))
        self.nodes[Role.KERNEL] = KernelNode(self.scene, self.key, logged=True)
        self.tap = self.nodes[Role.EVIDENCE] = Tap()

    def run(self, seconds):
        end = self.now() + seconds - 1e-6
        while self.now() < end:
            self.step()

    @property
    def q(self):
        return self.plant.q

    def all(self, kind):
        return [record for record in self.tap.records if isinstance(record, kind)]

    def last(self, kind):
        return self.all(kind)[-1]

    def sweep(self, radians, seconds=2.0, joint=0):
        """Rows, 30 to the second, that turn one joint from where the arm is."""
        rows = np.tile(self.q, (round(30 * seconds), 1))
        rows[:, joint] += np.linspace(0, radians, len(rows) + 1)[1:]
        return rows

    def is_still(self, seconds=0.5):
        """Let time pass, and say whether the arm stayed put and was sent nothing."""
        q, sent = self.plant.q, len(self.plant.trajectories)
        self.run(seconds)
        return np.array_equal(q, self.plant.q) and sent == len(self.plant.trajectories)
