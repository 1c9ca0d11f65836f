"""Splits a concave mesh into convex pieces that cover it.

The mesh is cut by planes into cells, and each piece is the hull of all that lies in its cell. So
the pieces cover the mesh and stay inside its hull by construction, however well the cuts were
chosen. Libraries for approximate convex decomposition promise neither.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy import ndimage

from interlock.arrays import Array
from interlock.robot import transforms
from interlock.robot.hulls import solid_hull

TOLERANCE = 0.003
"""Metres. Cutting stops once no piece holds empty space this far from the mesh."""
DEEP = 0.03
"""Metres. A mesh is clearly concave if its hull holds a hollow this deep and is mostly empty,"""
VERY_DEEP = 0.06
"""or if it holds one this deep."""
MOSTLY_EMPTY = 0.4
GRID = 80
SAMPLE = 600
"""Triangles on which a cut is judged."""


@dataclass(frozen=True, eq=False)
class _Cell:
    triangles: Array
    """(n, 3, 3), clipped to the cell."""
    bounds: Array
    """(2, 3)."""
    points: Array
    hollow: Array
    """(m, 4): the empty places inside the piece, and their distances from the mesh."""

    @property
    def depth(self) -> float:
        return float(self.hollow[:, 3].max(initial=0.0))


def split_mesh(mesh: trimesh.Trimesh, most: int, only_if_clearly: bool) -> list[Array]:
    """Return at most `most` sets of points, whose hulls together cover the mesh."""
    hull = solid_hull(mesh.vertices)
    if only_if_clearly and _surely_shallow(mesh, hull.volume):
        return [hull.points]
    frame = _frame(mesh)
    triangles = transforms.apply(frame, np.asarray(mesh.triangles))
    empty, step = _empty_space(triangles)
    whole = _cell(triangles, triangles, None, empty)
    hollow = whole.hollow[:, 3]
    # The surface is thickened by about half a step, which the grid then counts as solid.
    share = (len(hollow) * step**3 + (hollow < 1.1 * step).sum() * step**3 / 2) / hull.volume
    clearly = whole.depth > VERY_DEEP or (whole.depth > DEEP and share > MOSTLY_EMPTY)
    if only_if_clearly and not clearly:
        return [hull.points]
    shells = _shells(mesh, most)
    cells = [(triangles[s], _cell(triangles[s], triangles[s], None, whole.hollow)) for s in shells]
    while len(cells) < most:
        index = max(range(len(cells)), key=lambda index: cells[index][1].depth)
        if cells[index][1].depth <= max(TOLERANCE, 1.1 * step):
            break
        shell, cell = cells.pop(index)
        cells += [(shell, half) for half in _halves(shell, cell)]
    return [cell.points @ frame[:3, :3] for _, cell in cells]


def _surely_shallow(mesh: trimesh.Trimesh, hull_volume: float) -> bool:
    """A quick test that spares most meshes the grid."""
    if np.sort(mesh.extents)[1] < DEEP:
        return True
    return bool(mesh.is_volume and hull_volume - mesh.volume < DEEP**3)


def _frame(mesh: trimesh.Trimesh) -> Array:
    """The mesh's own axes, unless it lies askew to them. Cuts are square to these."""
    faces = np.argsort(-mesh.area_faces)[:SAMPLE]
    normals, areas = mesh.face_normals[faces], mesh.area_faces[faces]
    first = normals[((np.abs(normals @ normals.T) > 0.9999) @ areas).argmax()]
    square = np.abs(normals @ first) < 1e-3
    frame = np.eye(4)
    if square.any():
        second = normals[square][0] - first * (normals[square][0] @ first)
        second /= np.linalg.norm(second)
        frame[:3, :3] = [first, second, np.cross(first, second)]
    aligned = [(np.abs(normals @ f[:3, :3].T) > 0.9999).any(1) @ areas for f in (np.eye(4), frame)]
    return frame if aligned[1] > 1.2 * aligned[0] and frame[0].any() else np.eye(4)


def _shells(mesh: trimesh.Trimesh, most: int) -> list[NDArray[np.intp]]:
    """The faces of each closed shell, which are often the author's own convex pieces."""
    everything = np.arange(len(mesh.faces))
    if mesh.is_watertight:
        shells = trimesh.graph.connected_components(mesh.face_adjacency, nodes=everything)
        if len(shells) <= most:
            return list(shells)
    return [np.asarray(everything)]


def _empty_space(triangles: Array) -> tuple[Array, float]:
    """Grid points that the outside reaches, each with its distance from the mesh; and the step."""
    lower, upper = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    step = max(float(np.prod(np.maximum(upper - lower, 1e-3)) ** (1 / 3)) / GRID, TOLERANCE / 2)
    step = max(step, float((upper - lower).max()) / (4 * GRID))
    surface = np.zeros(((upper - lower) / step).astype(int) + 3, dtype=bool)
    edges = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
    # Samples within half a step of every point leave the flood no way through a closed surface.
    divisions = 2 ** np.ceil(np.log2(np.maximum(1.2 * edges / step, 1))).astype(int)
    for count in np.unique(divisions):
        i, j = np.triu_indices(count + 1)
        weights = np.column_stack([i, j - i, count - j]) / count
        group = triangles[divisions == count]
        for block in np.array_split(group, 1 + len(group) * len(weights) // 1_000_000):
            cells = ((weights @ block - lower) / step + 1).astype(int).reshape(-1, 3)
            surface[tuple(cells.T)] = True
    regions, _ = ndimage.label(np.pad(~surface, 1, constant_values=True))
    outside = (regions == regions[0, 0, 0])[1:-1, 1:-1, 1:-1]
    distances = ndimage.distance_transform_edt(outside)[outside] * step
    return np.column_stack([(np.argwhere(outside) - 0.5) * step + lower, distances]), step


def _cell(shell: Array, triangles: Array, bounds: Array | None, empty: Array) -> _Cell:
    points = triangles.reshape(-1, 3)
    if bounds is None:
        bounds = np.array([points.min(axis=0) - 1.0, points.max(axis=0) + 1.0])
    # Where three cuts meet inside the solid, the piece has a corner that no triangle gives.
    corners = [corner for corner in product(*bounds.T) if _is_inside(shell, np.array(corner))]
    hull = solid_hull(np.unique(np.vstack([points, *corners]), axis=0))
    inside = empty[((empty[:, :3] >= hull.min_bound) & (empty[:, :3] <= hull.max_bound)).all(1)]
    largest_first = np.argsort(-_areas(hull.points[hull.simplices]))
    for planes in np.array_split(hull.equations[largest_first[:512]], 32):
        inside = inside[(inside[:, :3] @ planes[:, :3].T + planes[:, 3] < 0).all(axis=1)]
    return _Cell(triangles, bounds, hull.points[hull.vertices], inside)


def _areas(triangles: Array) -> Array:
    edges = triangles[:, 1:] - triangles[:, :1]
    return np.asarray(np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2)


def _is_inside(triangles: Array, point: Array) -> bool:
    """By the winding number, which small holes and doubled faces do not upset."""
    if (point < triangles.min(axis=(0, 1))).any() or (point > triangles.max(axis=(0, 1))).any():
        return False
    rays = triangles - point
    rays /= np.maximum(np.linalg.norm(rays, axis=2, keepdims=True), 1e-300)
    spread = 1 + np.einsum("nij,nij->n", rays, np.roll(rays, 1, axis=1))
    return bool(abs(np.arctan2(np.linalg.det(rays), spread).sum()) > np.pi)


def _halves(shell: Array, cell: _Cell) -> list[_Cell]:
    axis, place = _best_cut(cell)
    halves = []
    for side, sign in enumerate((1.0, -1.0)):
        bounds = cell.bounds.copy()
        bounds[side, axis] = place
        triangles = _clip(cell.triangles, axis, place, sign)
        if len(triangles) or any(_is_inside(shell, np.array(c)) for c in product(*bounds.T)):
            halves.append(_cell(shell, triangles, bounds, cell.hollow))
    if len(halves) < 2:
        return [_Cell(cell.triangles, cell.bounds, cell.points, cell.hollow[:0])]
    return halves


def _best_cut(cell: _Cell) -> tuple[int, float]:
    """The axis and place of the cut that leaves the least volume."""
    areas = _areas(cell.triangles)
    # A weighted draw without replacement, seeded so that a mesh always splits the same way.
    chosen = np.argsort(-areas / np.random.default_rng(0).exponential(size=len(areas)))[:SAMPLE]
    sample, areas = cell.triangles[chosen], areas[chosen]
    lower, upper = cell.points.min(axis=0), cell.points.max(axis=0)
    deepest = cell.hollow[cell.hollow[:, 3].argmax()]
    best = (np.inf, 0, 0.0)
    for axis in range(3):
        along = sample[:, :, axis]
        level = np.ptp(along, axis=1) < 1e-6
        levels, which = np.unique(along[level, 0].round(6), return_inverse=True)
        walls = levels[np.argsort(-np.bincount(which, areas[level]))[:6]]
        even = np.linspace(lower[axis], upper[axis], 7)[1:-1]
        for place in (*(walls - 1e-5), *(walls + 1e-5), *even, deepest[axis]):
            if not lower[axis] + 1e-4 < place < upper[axis] - 1e-4:
                continue
            sides = [_clip(sample, axis, place, sign).reshape(-1, 3) for sign in (1.0, -1.0)]
            volume = sum(solid_hull(side).volume for side in sides if len(side))
            # No one cut shrinks a ring or a cup, so ties go to the cut that halves the longest way.
            evenness = min(place - lower[axis], upper[axis] - place) / (upper - lower).max()
            best = min(best, (volume * (1 - 0.04 * evenness), axis, float(place)))
    return best[1:]


def _clip(triangles: Array, axis: int, place: float, sign: float) -> Array:
    """The parts of the triangles on one side of a plane."""
    heights = sign * (triangles[:, :, axis] - place)
    above = heights >= 0
    counts = above.sum(axis=1)
    parts = [triangles[counts == 3]]
    for count in (1, 2):
        rows = np.flatnonzero(counts == count)
        # Turn each triangle so that the vertex alone on its side comes first.
        order = ((above[rows] == (count == 1)).argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = triangles[rows[:, None], order].transpose(1, 0, 2)
        ha, hb, hc = heights[rows[:, None], order].T[:, :, None]
        ab, ac = a + (b - a) * ha / (ha - hb), a + (c - a) * ha / (ha - hc)
        kept = [(a, ab, ac)] if count == 1 else [(ab, b, c), (ab, c, ac)]
        parts += [np.stack(corners, axis=1) for corners in kept]
    return np.concatenate(parts)
