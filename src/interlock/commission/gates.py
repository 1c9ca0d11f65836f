"""The readiness gates. Each passes, fails or is unmeasured, with its evidence and the fix."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from interlock.authority.machine import FRESH
from interlock.clock import is_fresh
from interlock.commission.calibration import LEAST_POSES, Calibration, Calibrator
from interlock.commission.capture import MOVING, Capture, Stream, Wiring
from interlock.commission.coverage import Coverage
from interlock.commission.servo import measure_timeout, measure_tracking
from interlock.config.scene import Scene
from interlock.config.sensors import SceneCamera
from interlock.errors import InputError
from interlock.evidence.keys import key_path, private_key
from interlock.result import Result

NOISE_SLACK = 1.15
STAMP_SLACK = 0.003
"""The resolution of those two measurements: a factor, and seconds."""
MOVE = (
    f"while this listens, move the arm briskly between {LEAST_POSES} or more poses, pausing at each"
)
SURVEY = "run `interlock survey`, and use the scene that it writes"


class State(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNMEASURED = "unmeasured"


@dataclass(frozen=True)
class Gate:
    name: str
    state: State
    evidence: str
    fix: str = ""

    @property
    def result(self) -> Result:
        return Result.UNKNOWN if self.state is State.UNMEASURED else Result(self.state.value)


def _judged(name: str, good: object, evidence: str, fix: str) -> Gate:
    return Gate(name, State.PASS, evidence) if good else Gate(name, State.FAIL, evidence, fix)


def readiness(capture: Capture) -> list[Gate]:
    """Every gate that applies to this cell. One for a part that it lacks is left out."""
    return list(_gates(capture.scene, capture))


def _gates(scene: Scene, capture: Capture) -> Iterator[Gate]:
    arm, plant = bool(capture.robot.joint_names), scene.plant
    if arm:
        capture.joints.problem = capture.history.problem
        yield _fresh("joint feedback", capture.joints, plant.joint_states_topic, FRESH, capture)
    if capture.robot.base:
        yield _fresh("odometry", capture.odometry, plant.odometry_topic, FRESH, capture)
        yield _fresh("laser rate", capture.scans, plant.scan_topic, scene.max_scan_age, capture)
        yield _command_timeout(capture, capture.robot.base.command_timeout)
    if capture.wiring:
        yield _controller(capture, capture.wiring)
        strangers = ", ".join(capture.wiring.strangers)
        yield _judged(
            "single writer",
            not strangers,
            f"{strangers or 'nothing else'} publishes to the motors",
            "end that node, or send its commands through Interlock",
        )
    if arm:
        yield _tracking(capture)
    calibrations = Calibrator(capture).cameras if scene.cameras else {}
    for camera in scene.cameras:
        stream, topic = capture.cameras[camera.name], camera.cloud_topic or camera.depth
        yield _fresh(f"camera rate: {camera.name}", stream, topic, scene.max_depth_age, capture)
        yield _calibration(camera, calibrations[camera.name])
    if arm:
        yield _coverage(scene, capture)
    yield _keys()


def _fresh(name: str, stream: Stream, topic: str, limit: float, capture: Capture) -> Gate:
    if len(stream.stamps) < 2:
        fix = "start its driver, and check the topic, ROS_DOMAIN_ID and hardware.namespace"
        return Gate(name, State.UNMEASURED, stream.problem or f"nothing usable on {topic}", fix)
    oldest = stream.oldest(capture.end)
    return _judged(
        name,
        oldest <= limit and is_fresh(0.0, stream.latency, limit),
        f"{stream.rate:.0f} Hz on {topic}, {stream.latency * 1000:.0f} ms late, "
        f"at most {oldest:.2f} s old of {limit:g} s allowed",
        "raise its rate or cut its delay, and keep the machines' clocks in step",
    )


def _controller(capture: Capture, wiring: Wiring) -> Gate:
    name, plant = "controller", capture.scene.plant
    if wiring.unheard:
        fix = "activate its controller, or correct the name under `plant`"
        return Gate(name, State.FAIL, f"no driver listens on {', '.join(wiring.unheard)}", fix)
    wanted = set(capture.robot.joint_names) - {gripper.joint for gripper in plant.grippers}
    if not wanted:
        return Gate(name, State.PASS, f"a driver listens on {plant.velocity_topic}")
    if wiring.controlled is None:
        evidence = f"no controller_state came from beside {plant.trajectory_topic}"
        return Gate(name, State.UNMEASURED, evidence, "activate the joint_trajectory_controller")
    odd = ", ".join(sorted(wanted ^ set(wiring.controlled)))
    return _judged(
        name,
        not odd,
        f"its joints differ from the robot's in {odd}"
        if odd
        else f"it has all {len(wanted)} joints",
        "give a gripper's action under plant.grippers, and lock other joints in the robot file",
    )


def _tracking(capture: Capture) -> Gate:
    found, bound = measure_tracking(capture), capture.robot.tracking
    if found is None:
        evidence = f"the controller was not seen to move the arm at {MOVING:g} m/s"
        return Gate("tracking", State.UNMEASURED, evidence, MOVE)
    within = (
        f"within {bound.at_rest * 1000:.1f} mm + {bound.per_speed * 1000:.0f} mm per m/s, "
        f"at up to {found.speed:.2f} m/s"
    )
    return _judged("tracking", not found.problem, found.problem or within, SURVEY)


def _command_timeout(capture: Capture, declared: float) -> Gate:
    name, delay = "command timeout", measure_timeout(capture, declared + 0.5)
    if delay is None:
        fix = "in open space, drive slowly and end the sender with no zero command"
        return Gate(name, State.UNMEASURED, "the base's commands never stopped in motion", fix)
    did = "kept going" if delay == math.inf else f"slowed {delay:.2f} s"
    return _judged(
        name,
        delay <= declared + 0.1,  # Slowing takes this long to show in odometry.
        f"it {did} after its last command; {declared:g} s is declared",
        "set the driver's command timeout, and give it as base.command_timeout",
    )


def _calibration(camera: SceneCamera, found: Calibration) -> Gate:
    name = f"calibration: {camera.name}"
    if found.mount is None or found.noise is None:
        return Gate(name, State.UNMEASURED, found.problem, f"check its pose; {MOVE}")
    late = max(map(abs, found.stamp_errors), default=0.0)
    shift, turn = found.shift - camera.position_error, found.turn - camera.angle_error
    wrong = (
        shift > found.position_doubt
        or turn > found.angle_doubt
        or found.noise > camera.noise * NOISE_SLACK + 0.0003
        or late > camera.timestamp_error + STAMP_SLACK
    )
    evidence = (
        f"out by {found.shift * 1000:.1f} mm ({camera.position_error * 1000:.1f} declared) and "
        f"{math.degrees(found.turn):.2f}° ({math.degrees(camera.angle_error):.2f}); "
        f"noise {found.noise * 1000:.1f} mm ({camera.noise * 1000:.1f}); "
    )
    stamps = f"{late * 1000:.0f} ms ({camera.timestamp_error * 1000:.0f})"
    evidence += f"stamps {stamps if found.stamp_errors else 'not seen in motion'}"
    if not wrong and max(shift, turn) > 0:
        return Gate(name, State.UNMEASURED, f"{evidence}; too close to tell", SURVEY)
    if not (wrong or found.stamp_errors):
        return Gate(name, State.UNMEASURED, evidence, MOVE)
    return _judged(name, not wrong, evidence, SURVEY)


def _coverage(scene: Scene, capture: Capture) -> Gate:
    if scene.octomap and scene.octomap.topic and not scene.cameras:
        return _fresh(
            "coverage", capture.trees, scene.octomap.topic, scene.octomap.max_age, capture
        )
    if not capture.measured or not all(stream.still for stream in capture.cameras.values()):
        evidence = "it needs the joints, and each camera's frames of the arm at rest"
        return Gate("coverage", State.UNMEASURED, evidence, MOVE)
    share, least = Coverage(scene, capture).share, scene.hardware.min_coverage
    return _judged(
        "coverage",
        share >= least,
        f"{share:.0%} of the workspace is in view or declared clear, of {least:.0%} needed",
        "add or move a camera, or approve the clear volumes that `interlock survey` proposes",
    )


def _keys() -> Gate:
    try:
        private_key(key_path())
    except InputError as error:
        return Gate("keys", State.FAIL, str(error), "mend that file, or set INTERLOCK_KEY")
    return Gate("keys", State.PASS, f"records are signed with {key_path()}")
