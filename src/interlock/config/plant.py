"""The scene file's `plant:`, `hardware:` and `navigator:` keys."""

from enum import StrEnum

from interlock.config.reading import Section
from interlock.config.values import (
    Name,
    Positive,
    Share,
    Topic,
)


class GripperKind(StrEnum):
    PARALLEL = "ParallelGripperCommand"
    SINGLE = "GripperCommand"


class GripperAction(Section):
    """A gripper that has an action of its own, and so is left out of trajectories."""

    joint: Name
    action: Topic
    type: GripperKind = GripperKind.PARALLEL
    max_effort: Positive = 20.0
    """Newtons, or newton metres."""


class HardwareSettings(Section):
    move: bool = False
    """Whether Interlock may write to real drivers, once `interlock ready` has passed."""
    namespace: Topic | None = None
    ready_for: Positive = 86400.0
    """Seconds for which a pass of `interlock ready` counts."""
    min_coverage: Share = 0.9
    """The least share of the workspace that is not blind."""

    @property
    def prefix(self) -> str:
        """The namespace, as ROS writes it."""
        return "/" + (self.namespace or "").lstrip("~/")


class PlantTopics(Section):
    trajectory_topic: Topic = "joint_trajectory_controller/joint_trajectory"
    joint_states_topic: Topic = "joint_states"
    grippers: tuple[GripperAction, ...] = ()
    odometry_topic: Topic = "odom"
    scan_topic: Topic = "scan"
    velocity_topic: Topic = "base/cmd_vel"
    """What a mobile base's driver listens to."""
    velocity_stamped: bool = True
    """Whether that is a TwistStamped, or else a Twist."""


class NavigatorSettings(Section):
    command_topic: Topic = "cmd_vel"
    """Where Nav2's commands end up, as Twist or TwistStamped."""
    goal_tolerance: Positive = 0.5
    """Metres from its goal within which a plan must end: the planner's `tolerance`."""
