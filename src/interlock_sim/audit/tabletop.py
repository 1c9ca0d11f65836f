"""A seeded table of clutter in front of a Panda, as a MuJoCo model that is drawn but not run."""

import colorsys
from dataclasses import dataclass, replace
from enum import StrEnum

import cv2
import mujoco
import numpy as np

from interlock.arrays import Array
from interlock.audit.frames import Image
from interlock.convex import CUBE
from interlock.robot.model import Robot
from interlock.robot.transforms import apply, from_rpy
from interlock_sim.kinematics import add_links
from interlock_sim.model import add_mesh

LOWER, UPPER = np.array([0.32, -0.3]), np.array([0.72, 0.3])
"""Where things stand, in metres."""
GAP = 0.035
"""Metres between things, so that one can move 30 mm in any direction."""
_TEXTURE = 128


class Look(StrEnum):
    TEXTURED = "textured"
    PLAIN = "plain"
    FLAT = "flat"
    """A plain card, too thin for depth."""


@dataclass(frozen=True, eq=False)
class Thing:
    look: Look
    round: bool
    half: Array
    """Half its size along each axis, in metres."""
    place: Array
    """x, y and yaw."""

    @property
    def radius(self) -> float:
        return float(self.half[0] if self.round else np.hypot(*self.half[:2]))

    @property
    def pose(self) -> Array:
        return from_rpy((*self.place[:2], self.half[2]), (0.0, 0.0, self.place[2]))

    def corners(self) -> Array:
        return apply(self.pose, CUBE * self.half)

    def moved(self, by: Array) -> "Thing":
        return replace(self, place=self.place + by)


def scatter(random: np.random.Generator) -> tuple[list[Thing], Thing]:
    """The things, of which the first is the target; and the target at its destination."""
    looks = [Look.TEXTURED, Look.PLAIN] * 3 + [Look.FLAT]
    looks.insert(0, looks[random.integers(2)])
    while True:
        things = [_thing(look, random) for look in looks]
        placed: list[Thing] = []
        for thing in (things[0], *things):
            for _ in range(50):
                place = np.append(random.uniform(LOWER, UPPER), random.uniform(0, np.pi))
                thing = replace(thing, place=place)
                if all(_gap(thing, other) > GAP for other in placed):
                    placed.append(thing)
                    break
        if len(placed) > len(things):
            return placed[1:], placed[0]


def build(things: list[Thing], robot: Robot, random: np.random.Generator) -> mujoco.MjModel:
    """Thing `i` is mocap body `i`."""
    spec, box = mujoco.MjSpec(), mujoco.mjtGeom.mjGEOM_BOX
    world = spec.worldbody
    for index, thing in enumerate(things):
        pattern = _print(random) if thing.look is Look.TEXTURED else None
        world.add_body(name=f"thing{index}", mocap=True).add_geom(
            type=mujoco.mjtGeom.mjGEOM_CYLINDER if thing.round else box,
            size=thing.half[[0, 2, 1]] if thing.round else thing.half,
            material=_material(spec, _colour(random), pattern),
        )
    top = np.array(colorsys.hsv_to_rgb(0.09, random.uniform(0, 0.45), random.uniform(0.45, 0.9)))
    grain = _grain(random) if random.random() < 0.6 else None
    wood = _material(spec, top, grain)
    world.add_geom(type=box, size=(0.6, 0.55, 0.02), pos=(0.3, 0, -0.02), material=wood)
    world.add_geom(type=box, size=(3, 3, 0.02), pos=(0, 0, -0.77), rgba=(0.4, 0.42, 0.45, 1))
    links = dict(
        zip((one.name for one in robot.links), add_links(spec, robot, np.eye(4)), strict=True)
    )
    for part in robot.parts:
        shade = 0.25 if "finger" in part.link else 0.9
        add_mesh(spec, links[part.link], part.vertices, rgba=(shade, shade, shade, 1))
    world.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=False)
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.quality.numstacks = spec.visual.quality.numquads = 2
    return spec.compile()


def _thing(look: Look, random: np.random.Generator) -> Thing:
    half = random.uniform((0.012, 0.012, 0.008), (0.035, 0.035, 0.05))
    if look is Look.FLAT:
        return Thing(look, False, np.array([0.04, 0.027, 0.0005]), np.zeros(3))
    round_ = bool(random.random() < 0.4)
    return Thing(look, round_, half[[0, 0, 2]] if round_ else half, np.zeros(3))


def _gap(one: Thing, other: Thing) -> float:
    return float(np.linalg.norm(one.place[:2] - other.place[:2])) - one.radius - other.radius


def _colour(random: np.random.Generator) -> Array:
    """One in five is black, grey or white, which only shape tells from a shadow."""
    if random.random() < 0.2:
        return np.full(3, random.uniform(0.1, 0.95))
    return np.array(colorsys.hsv_to_rgb(*random.uniform((0, 0.3, 0.35), (1, 0.9, 0.95))))


def _print(random: np.random.Generator) -> Image:
    """Patches of colour, as on a packet."""
    cells = int(random.integers(4, 14))
    patches = random.uniform(0.25, 1, (cells, cells, 1)) * random.uniform(0.7, 1, (cells, cells, 3))
    return cv2.resize(patches, (_TEXTURE, _TEXTURE), interpolation=cv2.INTER_NEAREST)


def _grain(random: np.random.Generator) -> Image:
    streaks = random.uniform(random.uniform(0.65, 0.9), 1, (160, int(random.integers(10, 160))))
    return np.dstack([cv2.resize(streaks, (4 * _TEXTURE, 4 * _TEXTURE))] * 3)


def _material(spec: mujoco.MjSpec, colour: Array, pattern: Image | None) -> str:
    name = f"material{len(spec.materials)}"
    material = spec.add_material(name=name, rgba=(*colour, 1), specular=0.2)
    if pattern is not None:
        side = len(pattern)
        texture = spec.add_texture(
            name=name, type=mujoco.mjtTexture.mjTEXTURE_CUBE, width=side, height=side, nchannel=3
        )
        texture.data = (255 * pattern).astype(np.uint8).tobytes()
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return name
