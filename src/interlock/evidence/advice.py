"""What would fix each reason for a stop."""

from interlock.config.scene import Scene
from interlock.evidence.ruling import Merit, Ruling
from interlock.records import Cause, Stop

_APPROVE = "then run `interlock approve`"
_RESTART = f"Find out from its log why it ended, start it again, and {_APPROVE}."
_STRANGER = "Nothing moved because of it. Find out who else publishes on Interlock's topics."
_STALE = "Nothing moved because of it. One is normal when an owner changes or a node restarts."
_FIXES = {
    Cause.FIXTURE: "Take the path further from the fixture, or correct its pose in the scene.",
    Cause.SELF_COLLISION: (
        "Have the policy keep the two apart. If they are built to touch, list them under "
        "`skip_pairs` in the robot file."
    ),
    Cause.JOINT_LIMIT: "Keep the policy's targets within the limits in the robot file.",
    Cause.UNSEEN: (
        "Point a camera at that place. If it is known to be empty, add a box around it to `clear` "
        "in the scene, and try that with `interlock replay --scene`."
    ),
    Cause.TOO_DEEP: "Have the policy press less far, or raise `touch.depth` in the scene.",
    Cause.TRAY_TILT: "Have the policy keep the tray level, or declare more `tray.friction`.",
    Cause.NOT_FINAL: "Send the last plan that was derived, unchanged, or derive a new one from it.",
    Cause.NO_WORLD: "Check that `voxel_bridge` is running, has joint states, and keeps up.",
    Cause.STALE_DEPTH: (
        "Check the sensor's driver, its topic's name and its clock. If it is only slow, raise "
        "`max_depth_age` in the scene."
    ),
    Cause.STALE_SCAN: "Check the laser's driver, its topic's name, its TF and its clock.",
    Cause.OVERHANG: "Fold the arm before driving, or widen `base.footprint` in the robot file.",
    Cause.NO_PLAN: "Find out from Nav2's log why it made no plan that ends at the goal.",
    Cause.PROVIDER_LOST: "Restart Nav2, and run `interlock approve --replace-provider`.",
    Cause.CONTRACT: "Connect with the contract that the scene names.",
    Cause.BAD_SENSOR: "Make the sensor's driver and the scene's `cameras` agree.",
    Cause.NO_FEEDBACK: f"Restore the driver's joint states or odometry, and {_APPROVE}.",
    Cause.FROZEN_FEEDBACK: f"Check that the driver reads the robot's encoders, and {_APPROVE}.",
    Cause.OFF_PATH: (
        "Look for whatever pushed or held the arm. If its servos are only soft, raise `tracking` "
        f"in the robot file, and {_APPROVE}."
    ),
    Cause.CLOCK_JUMP: f"Keep one steady source of time, and {_APPROVE}.",
    Cause.CLOCK_STALL: f"Restart whatever publishes /clock, and {_APPROVE}.",
    Cause.BAD_CHUNK: "Correct what the policy sends. Its next good chunk will run.",
    Cause.FORGED: _STRANGER,
    Cause.REPLAYED: _STRANGER,
    Cause.EXPIRED: "It came too late. Check the host's load, and that the owner is still running.",
    Cause.OLD_GENERATION: _STALE,
    Cause.OLD_BOOT: _STALE,
    Cause.NOT_OWNER: "Send chunks from inside `interlock.connect`, which takes ownership.",
    Cause.NOT_RECORDING: "Free disk space or lighten the host's load, and start a new run.",
    Cause.REPLACED: "Nothing, if the takeover was meant. The old owner can claim the robot again.",
    Cause.STOPPED: f"Ask whoever stopped it why, and {_APPROVE}.",
    Cause.NEEDS_APPROVAL: f"Put right the fault before this one, and {_APPROVE}.",
    Cause.HAL_LOST: _RESTART,
    Cause.PROVIDER_LOST: _RESTART,
    None: "Find out from its log why it ended, and start it again.",
}


def fix(
    cause: Cause | None,
    stop: Stop | None,
    ruling: Ruling | None,
    scene: Scene,
    shadowed: bool = False,
) -> str:
    """With `shadowed`, the unseen place had been clear until something hid it."""
    merit = ruling.verdict if ruling else None
    if cause in (Cause.OCCUPIED, Cause.UNSEEN) and not scene.load_robot().joint_names:
        return "Clear the way or the laser's view of it, or have the navigator keep further off."
    if cause is Cause.UNSEEN and merit in (Merit.REAL, Merit.BAD_START):
        return "Something is there, out of the cameras' sight. Move it, or take the path around it."
    if cause is Cause.UNSEEN and shadowed:
        return (
            "That place is in the shadow of something that a camera sees, which overrides any "
            "`clear` box. Remove that thing, or add a camera that sees behind it."
        )
    if cause is Cause.TOO_DEEP and merit is Merit.FALSE:
        return "The arm trailed its commands. Lower `touch.speed`, or stiffen its servos."
    if cause is not Cause.OCCUPIED:
        return _FIXES.get(cause, "`interlock status` says what the gate is waiting for.")
    if merit is Merit.FALSE:
        return "Check each camera's pose, noise and clock against what the scene declares."
    advice = "Move the obstacle, or take the path further from it."
    if merit is Merit.BAD_START:
        advice = "Start clear of the obstacle, or back slowly away from it."
    if stop and _may_touch(stop, scene):
        where = scene.touch
        inside = where and ((where.lower <= stop.place) & (stop.place <= where.upper)).all()
        if where and inside:
            advice += (
                f" It may touch things here at up to {where.speed:g} m/s and "
                f"{1000 * where.depth:g} mm deep, which the scene's `touch` sets."
            )
        else:
            advice += " If it is meant to be touched, put it inside the scene's `touch` box."
    if merit in (None, Merit.WITHIN_MARGIN):
        advice += " Nearer or better calibrated cameras make the margin smaller."
    return advice


def _may_touch(stop: Stop, scene: Scene) -> bool:
    fingers = [name for gripper in scene.load_robot().grippers for name in gripper.fingers]
    return stop.part in (*fingers, *(piece.name for piece in stop.payload))
