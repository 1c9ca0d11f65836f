"""What a mobile base and its navigator send and take. A planar pose is (x, y, yaw)."""

from dataclasses import dataclass
from enum import StrEnum

from interlock.arrays import Array
from interlock.records.base import Record, Sealed, empty


@dataclass(frozen=True)
class Twist:
    """A velocity in the base's frame: m/s forward, m/s to the left, and rad/s anticlockwise."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    blade: float = 0.0
    """m/s at which its blade rises, if it has one."""

    def __bool__(self) -> bool:
        return bool(self.x or self.y or self.yaw or self.blade)

    def scaled(self, factor: float) -> "Twist":
        """The same arc at another speed."""
        return Twist(self.x * factor, self.y * factor, self.yaw * factor, self.blade * factor)


STILL = Twist()


@dataclass(frozen=True, eq=False)
class Odometry(Record):
    stamp: float
    pose: Array
    """In the odometry frame."""
    twist: Twist
    blade: float = 0.0
    """The blade's position in metres, if the base has one."""


@dataclass(frozen=True, eq=False)
class HeightMap(Record):
    """The ground and the base at one instant, as a mapper gives them. Only clients take it."""

    stamp: float
    """The capture time."""
    origin: Array
    """x and y of the first cell's lower corner, in the map's frame."""
    resolution: float
    """Each square cell's side, in metres."""
    heights: Array
    """(along x, along y) metres. NaN is unseen."""
    pose: Array
    """The base's, in the map's frame."""
    twist: Twist
    target: Array = empty()
    """The wanted heights of the same cells, if there are any."""


@dataclass(frozen=True, eq=False)
class Scan(Record):
    """One laser scan as its driver gave it. Beam `i` points `first + i * step` from forward."""

    stamp: float
    origin: Array
    """The laser's x and y in the base's frame."""
    first: float
    step: float
    range_min: float
    range_max: float
    ranges: Array
    duration: float = 0.0
    """Seconds from the first beam, at `stamp`, to the last."""


@dataclass(frozen=True, eq=False)
class Velocity(Record):
    """What the HAL writes to the base."""

    stamp: float
    twist: Twist


@dataclass(frozen=True, eq=False)
class Surroundings(Sealed):
    """The edge of the space that one scan showed to be clear, in the odometry frame."""

    captured: float
    hits: Array = empty()
    """(n, 2) places where a beam met something."""
    unseen: Array = empty()
    """(n, 2) places beyond which no beam reached."""
    problem: str = ""
    """Why the scan cannot be used, if it cannot."""


@dataclass(frozen=True, eq=False)
class Command(Record):
    """A proposed velocity. A navigator's commands name no owner."""

    stamp: float
    twist: Twist
    owner: str = ""
    generation: int = 0


@dataclass(frozen=True)
class Goal:
    """Where a navigator is to take the base."""

    x: float
    y: float
    yaw: float = 0.0
    frame: str = "map"
    behavior_tree: str = ""


class Stage(StrEnum):
    """Where one of a navigator's goals stands."""

    ACTIVE = "active"
    REJECTED = "rejected"
    SUCCEEDED = "succeeded"
    ABORTED = "aborted"
    CANCELED = "canceled"


@dataclass(frozen=True)
class GoalState:
    action: str
    id: str
    """Its UUID, in hex."""
    accepted_at: float
    stage: Stage = Stage.ACTIVE


@dataclass(frozen=True, eq=False)
class NavigatorStatus(Record):
    """All that can be seen of a navigator from outside."""

    stamp: float
    instance: str
    """Changes when the navigator restarts."""
    answered_at: float
    """When the newest question was asked to which it answered that it is active."""
    has_map: bool
    has_controller: bool
    goals: tuple[GoalState, ...] = ()
    """Every active goal of every action, and the last few that have ended."""
    feedback_at: float = -1.0
    """When `navigate_to_pose` last gave feedback."""
    planned_at: float = -1.0
    plan_end: Goal | None = None


@dataclass(frozen=True, eq=False)
class Dispatch(Sealed):
    """Has the navigator start `goal` under this id or, with no goal, cancel that id."""

    action: str
    id: str
    client: str = ""
    goal: Goal | None = None
