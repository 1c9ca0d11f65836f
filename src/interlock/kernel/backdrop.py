"""Flat scenery that a grasped thing lies against, such as a table or the wall of a bin.

Fingers hold only what they reach round. So a flat that they stay in front of is no part of the
payload, however closely a camera joins the two.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.kernel.cloud import SIZE, bare
from interlock.world.world import Space, World

_NEAR = 0.2
"""Metres from the fingers within which a flat is looked for."""
_DIP = 2 * SIZE
"""Metres by which fingers that only touch a flat may seem to be in it."""
_LEVEL = 0.7
"""The least upward part of a level flat's normal."""
_FLATS, _TRIES, _SAMPLE = 3, 256, 2048


@dataclass(frozen=True, eq=False)
class Backdrop:
    normal: Array
    """Towards the fingers."""
    face: float
    """Metres along the normal, from the world's origin."""
    front: float
    """The same for the end of the noise in its readings."""
    area: float
    length: float

    def spares(self, cells: Array) -> NDArray[np.bool_]:
        return np.asarray(cells @ self.normal > self.front)

    def met(self, vertices: Array, short: float) -> Array:
        """A convex piece that may be touching, carried on until it is `short` of the face."""
        heights = vertices @ self.normal - self.face - short
        near = (heights > 0) & (vertices @ self.normal < self.front + SIZE)
        return np.vstack((vertices, vertices[near] - np.outer(heights[near], self.normal)))


def backdrop(world: World, cells: Array, fingers: Array, closing: Array) -> Backdrop | None:
    """The broadest such flat among surface cells. `closing` is the gap between the fingers."""
    centre = fingers.mean(axis=0)
    cells = _facing(world, cells[np.abs(cells - centre).max(axis=1) < _NEAR], centre) - centre
    for _ in range(_FLATS):
        if (on := _broadest(cells)) is None:
            break
        flat, cells = cells[on], cells[~on]
        normal, axes = _axes(flat)
        if _is_behind(flat, normal, fingers - centre, closing):
            face = float((flat.mean(axis=0) + centre) @ normal)
            spread = max(3 * float((flat @ normal).std()), SIZE / 2)
            area = len(np.unique((flat @ axes / SIZE).round(), axis=0)) * SIZE**2
            return Backdrop(normal, face, face + spread, area, float(np.ptp(flat @ axes[:, 1])))
    return None


def _facing(world: World, cells: Array, centre: Array) -> Array:
    """The cells that show a face to `centre` across clear space, as a thing's far side does not."""
    if not len(cells):
        return cells
    steps = np.eye(3)[:, None] * np.where(cells < centre, 1, -1)
    ahead = world.state((cells + 3 * SIZE * steps).reshape(-1, 3)).reshape(3, -1)
    return np.asarray(cells[(bare(cells, steps) & (ahead == Space.CLEAR)).any(axis=0)])


def _broadest(cells: Array) -> NDArray[np.bool_] | None:
    """Which cells are on the plane that has most of them."""
    if len(cells) < 3:
        return None
    random = np.random.default_rng(0)  # Seeded, so that a run replays.
    a, b, c = random.choice(cells, (3, _TRIES))
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1)
    normals /= np.maximum(lengths, 1e-12)[:, None]
    away = abs(random.choice(cells, _SAMPLE) @ normals.T - (normals * a).sum(axis=1))
    votes = (lengths > SIZE**2 / 2) * (away < SIZE).sum(axis=0)
    if not votes.any():
        return None
    normal, middle = normals[votes.argmax()], a[votes.argmax()]
    for _ in range(3):
        on = abs((cells - middle) @ normal) < 1.2 * SIZE
        normal, middle = _axes(cells[on])[0], cells[on].mean(axis=0)
    return np.asarray(on)


def _axes(flat: Array) -> tuple[Array, Array]:
    """Its normal towards the origin, and its narrow and long directions as columns."""
    _, axes = np.linalg.eigh(np.cov(flat.T, bias=True))
    return axes[:, 0] * (-1 if flat.mean(axis=0) @ axes[:, 0] > 0 else 1), axes[:, 1:]


def _is_behind(flat: Array, normal: Array, fingers: Array, closing: Array) -> bool:
    heights = (fingers - flat.mean(axis=0)) @ normal
    if heights.min() < -min(_DIP, np.ptp(heights) / 4):
        return False
    gap, tips, level = np.linalg.norm(closing), fingers[heights < SIZE], normal[2] > _LEVEL
    if not len(tips) or abs(closing @ normal) >= 0.7 * gap:
        return not level  # A level one is then a support, or a neighbour's top.
    # Tips that reach it stand on it, unless it ends between them.
    flat = flat - tips.mean(axis=0)
    along = flat @ closing / gap
    aside = np.linalg.norm(flat - np.outer(along, closing / gap), axis=1)
    under = along[(aside < 3 * SIZE) & (abs(along) < gap / 2 + 6 * SIZE)]
    return bool(np.ptp(under) > gap + 3 * SIZE if len(under) else not level)
