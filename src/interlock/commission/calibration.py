"""Measures each camera against the robot's own image, and against the other cameras."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from interlock.arrays import Array
from interlock.commission.capture import Capture
from interlock.commission.surfaces import Matches, RobotSurface, SeenSurface, Surface
from interlock.commission.view import Picture, View, optical_pose
from interlock.config.sensors import SceneCamera
from interlock.world.camera import Camera

LEAST_POSES, LEAST_READINGS = 4, 40
"""The poses in which a camera must see a known surface, and its readings on that in each."""
LEAST_AGREEMENT = 0.5
"""The share of those readings that must lie on the surface, for a fit to be believed."""
MOST_DOUBT = 0.01
"""Metres or radians. A fit that is less sure than this has measured nothing."""
_WINDOWS = (0.15, 0.08, 0.04, 0.02, 0.01, 0.0, 0.0)
"""Metres within which a reading is paired, round by round; never less than its noise calls for."""
_PIXELS = (8_000, 75_000)
_ROUGHNESS = 0.0005

Pairing = tuple[View, Array, Sequence[Surface]]


@dataclass(frozen=True, eq=False)
class Calibration:
    """One camera as measured, in metres, radians and seconds."""

    noise: float | None
    mount: Array | None = None
    """The refined pose, in the frame of the declared one. None if `problem` prevented it."""
    shift: float = 0.0
    turn: float = 0.0
    """How far the declared pose is from `mount`."""
    position_doubt: float = 0.0
    angle_doubt: float = 0.0
    """How far `mount` may be from the truth."""
    stamp_errors: tuple[float, ...] = ()
    """For frames of the moving arm, by how much each was captured after its stamp."""
    problem: str = ""


class Calibrator:
    """Fixed cameras are fitted to the robot, and those on the arm to what the fixed ones see."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._body = RobotSurface(capture.robot, capture.scene.base.matrix)
        self._seen: dict[View, SeenSurface] = {}
        self._fixed: list[SceneCamera] = []
        self.cameras: dict[str, Calibration] = {}
        for camera in sorted(capture.scene.cameras, key=lambda one: one.link is not None):
            found = self.cameras[camera.name] = self._calibrate(camera)
            if found.mount is not None and not camera.link:
                self._fixed.append(camera)

    def disagreements(self) -> dict[tuple[str, str], float]:
        """The median metres between the surfaces of each two fixed cameras, as declared."""
        found, streams = {}, self._capture.cameras
        fixed = [one for one in self._capture.scene.cameras if not one.link]
        for one, other in combinations((c for c in fixed if streams[c.name].still), 2):
            view = streams[one.name].still[0]
            if not isinstance(picture := _nearest(streams[other.name].still, view).seen, Picture):
                one, other, picture = other, one, view.seen
                view = _nearest(streams[one.name].still, view)
            if not isinstance(picture, Picture):
                continue
            surface = SeenSurface(picture, other.pose.matrix)
            gaps = abs(surface.match(view.readings(5000), one.pose.matrix, view.q()).gaps)
            if (gaps < _WINDOWS[0]).sum() >= LEAST_READINGS:
                found[one.name, other.name] = float(np.median(gaps[gaps < _WINDOWS[0]]))
        return found

    def _calibrate(self, camera: SceneCamera) -> Calibration:
        stream = self._capture.cameras[camera.name]
        if not stream.still:
            return Calibration(
                None, problem=stream.problem or "it has no frames of the arm at rest"
            )
        # Readings that do not repeat show their noise only against the surface that they fit.
        repeated = measure_noise(stream.still)
        noise = camera.noise if repeated is None else repeated
        declared = mount = camera.pose.matrix
        sparse, dense = (
            [self._pairing(camera, view, count) for view in stream.still] for count in _PIXELS
        )
        for window in _WINDOWS:
            matches = [self._match(camera, mount, one) for one in (sparse if window else dense)]
            systems = [_normal_equations(one, noise, window) for one in matches]
            used = [system for system in systems if system[2] >= LEAST_READINGS]
            if len(used) < LEAST_POSES:
                what = "what a fixed camera sees" if camera.link else "the robot"
                problem = f"it saw {what} in {len(used)} poses at rest, of {LEAST_POSES} needed"
                return Calibration(repeated, problem=problem)
            hessians, gradients = (np.array([system[i] for system in used]) for i in (0, 1))
            mount = mount @ _motion(_solve(hessians.sum(axis=0), gradients.sum(axis=0)))
            if repeated is None and not window:
                noise = _scatter(_joined(matches))

        whole = _joined(matches)
        near = abs(whole.gaps) < _WINDOWS[0]
        sigmas, gaps = _sigmas(whole, noise)[near], whole.gaps[near]
        if (agreeing := np.mean(abs(gaps) < 3 * sigmas + 0.005)) < LEAST_AGREEMENT:
            problem = f"at its best pose only {agreeing:.0%} of its readings fit"
            return Calibration(noise, problem=problem)
        # Leaving out each pose in turn shows errors that all of a pose's readings share.
        steps = _solve(hessians.sum(axis=0) - hessians, gradients.sum(axis=0) - gradients)
        variances = (len(steps) - 1) * steps.var(axis=0)
        variances += np.linalg.inv(hessians.sum(axis=0) + np.eye(6)).diagonal()
        doubts = 3 * np.sqrt(variances.reshape(2, 3).sum(axis=1))
        if doubts.max() > MOST_DOUBT:
            return Calibration(noise, problem="the arm's poses are too alike to fix its own")
        misfit = max((1.48 * np.median(abs(gaps))) ** 2 - np.median(sigmas) ** 2, 0.0) ** 0.5
        inherited = [self.cameras[one.name].position_doubt for one in self._fixed if camera.link]
        error = np.linalg.inv(declared) @ mount
        return Calibration(
            noise,
            mount,
            float(np.linalg.norm(error[:3, 3])),
            float(Rotation.from_matrix(error[:3, :3]).magnitude()),
            float(np.linalg.norm([doubts[0], misfit, min(inherited, default=0.0)])),
            float(doubts[1]),
            self._stamp_errors(camera, mount),
        )

    def _stamp_errors(self, camera: SceneCamera, mount: Array) -> tuple[float, ...]:
        views = self._capture.cameras[camera.name].moving
        found = (self._stamp_error(camera, mount, view) for view in views)
        return tuple(error for error in found if error is not None)

    def _stamp_error(self, camera: SceneCamera, mount: Array, view: View) -> float | None:
        """The time at which the arm best fits a frame, if the frame singles one out."""
        pairing, best = self._pairing(camera, view, _PIXELS[0]), 0.0

        def misfit(later: float) -> float:
            gaps = abs(self._match(camera, mount, pairing, later).gaps)
            gaps = gaps[gaps < _WINDOWS[1]]
            return float(np.median(gaps)) if len(gaps) >= 3 * LEAST_READINGS else np.inf

        for step, count in ((0.03, 5), (0.008, 2), (0.002, 2)):
            best = float(min(best + step * np.arange(-count, count + 1), key=misfit))
        least, beside = misfit(best), min(misfit(best - 0.015), misfit(best + 0.015))
        # Motion along the surfaces in view says nothing of time.
        return round(best, 3) if least < 0.005 and 1.4 * least < beside < np.inf else None

    def _pairing(self, camera: SceneCamera, view: View, count: int) -> Pairing:
        if not camera.link:
            return view, view.readings(count), [self._body]
        surfaces = []
        for fixed in self._fixed:
            other = _nearest(self._capture.cameras[fixed.name].still, view)
            mount = self.cameras[fixed.name].mount
            if mount is not None and isinstance(other.seen, Picture):
                if other not in self._seen:
                    self._seen[other] = SeenSurface(other.seen, mount)
                surfaces.append(self._seen[other])
        return view, view.readings(count // 12), surfaces or [self._body]

    def _match(
        self, camera: SceneCamera, mount: Array, pairing: Pairing, later: float = 0.0
    ) -> Matches:
        view, points, surfaces = pairing
        q = view.q(later)
        pose = optical_pose(self._capture.scene, camera, mount, q)
        return _joined([one.match(points, pose, q) for one in surfaces])


def measure_noise(views: Sequence[View]) -> float | None:
    """The depth sigma at 1 m, from how successive frames of a still cell differ."""
    pictures = (view.seen for view in views if isinstance(view.seen, Picture))
    pairs = [(p.depth[::5, ::5], p.again[::5, ::5]) for p in pictures if p.again is not None]
    first, second = np.hstack([np.empty((2, 0)), *(np.reshape(pair, (2, -1)) for pair in pairs)])
    near = first + second < 5
    changes, scales = abs(first - second)[near], (first * second)[near]
    if len(changes) < LEAST_READINGS:
        return None
    # Edges flicker between two surfaces, which is not noise.
    noise = max(float(np.quantile(changes / scales, 0.7)), Camera.noise)
    for _ in range(2):
        typical = changes <= 7 * noise * scales + 0.0011
        # Rounding to millimetres distorts a near reading's variance, but not its mean change.
        noise = float(changes[typical].sum() / scales[typical].sum() * np.sqrt(np.pi) / 2)
    return noise


def _scatter(matches: Matches) -> float:
    """The noise that covers the nearer half of the readings. A lidar's does not grow with range."""
    scales = _scales(matches)
    near = (abs(matches.gaps) < _WINDOWS[1]) & (scales > 0)
    depths = abs(matches.points).max(axis=1)
    near &= depths <= np.median(depths[near])
    return float(1.48 * np.median(abs(matches.gaps[near]) / scales[near]))


def _scales(matches: Matches) -> Array:
    """Each gap's sigma for unit noise. A cloud's depth is along the axis nearest to each ray."""
    across = np.einsum("ij,ij->i", matches.normals, matches.points)
    return np.asarray(abs(across) * abs(matches.points).max(axis=1))


def _nearest(views: Sequence[View], view: View) -> View:
    return min(views, key=lambda other: abs(other.stamp - view.stamp))


def _joined(matches: Sequence[Matches]) -> Matches:
    return Matches(
        *(np.concatenate(part) for part in zip(*(vars(m).values() for m in matches), strict=True))
    )


def _sigmas(matches: Matches, noise: float) -> Array:
    return np.asarray(np.hypot(noise * _scales(matches), _ROUGHNESS))


def _normal_equations(matches: Matches, noise: float, window: float) -> tuple[Array, Array, int]:
    """For a small shift and turn of the camera, with Tukey's weights."""
    sigmas = _sigmas(matches, noise)
    share = matches.gaps / np.maximum(window, 4 * sigmas + 0.002)
    weights = np.maximum(1 - share**2, 0.0) ** 2 / sigmas**2
    slopes = np.hstack((matches.normals, np.cross(matches.points, matches.normals)))
    weighted = slopes.T * weights
    return weighted @ slopes, weighted @ matches.gaps, int(np.count_nonzero(weights))


def _solve(hessian: Array, gradient: Array) -> Array:
    return np.asarray(-np.linalg.solve(hessian + np.eye(6), gradient[..., None])[..., 0])


def _motion(step: Array) -> Array:
    pose = np.eye(4)
    pose[:3, 3], pose[:3, :3] = step[:3], Rotation.from_rotvec(step[3:]).as_matrix()
    return pose
