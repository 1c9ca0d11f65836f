"""Draws on viser's scene a frame at a time, and sends only what has changed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import viser
from numpy.typing import ArrayLike, NDArray
from viser.transforms import SO3

from interlock.arrays import Array
from interlock_cli.report import printable
from interlock_cli.workbench import palette
from interlock_cli.workbench.palette import Colour

Mesh = tuple[NDArray[np.float32], NDArray[np.uint32]]
"""Vertices, and rows of three indices."""
_HERE = np.eye(4)


class Stage:
    """A name is a path of our own words and numbers, and never one from a user's file."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server, self._scene = server, server.scene
        self._nodes: dict[str, tuple[Any, tuple[Any, ...]]] = {}
        self._poses: dict[str, Array] = {}
        self._drawn: set[str] = set()
        self._scene.configure_environment_map(None)
        self._scene.configure_default_lights(False)
        self._scene.add_light_hemisphere("/sky", ground_color=(70, 76, 92), position=(0, 0, 1))
        self._scene.add_light_directional("/sun", intensity=1.7, position=(2, -3, 4))
        self._scene.add_light_directional("/fill", intensity=0.6, position=(-3, 2, 1))

    @contextmanager
    def frame(self) -> Iterator[None]:
        """What is not drawn inside the block is taken away."""
        self._drawn = set()
        try:
            yield
        finally:
            for name in self._nodes.keys() - self._drawn:
                self._nodes.pop(name)[0].remove()
                self._poses.pop(name)

    def look(self, target: Array, distance: float, direction: ArrayLike | None = None) -> None:
        """Aim every browser's camera. With no direction, each keeps its own."""
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        for camera in (self._server.initial_camera, *cameras):
            away = np.subtract(camera.position, camera.look_at) if direction is None else direction
            camera.position = target + distance * np.divide(away, np.linalg.norm(away))
            camera.look_at, camera.fov = target, 0.7

    def mesh(
        self, name: str, mesh: Mesh, colour: Colour, opacity: float = 1.0, pose: Array = _HERE
    ) -> None:
        def add() -> Any:
            see_through = opacity < 1
            return self._scene.add_mesh_simple(
                name,
                *mesh,
                color=colour,
                opacity=opacity if see_through else None,
                flat_shading=True,
                cast_shadow=False,
                receive_shadow=False,
            )

        if len(mesh[1]):
            self._draw(name, (*mesh, colour, opacity), add, pose)

    def lines(
        self, name: str, pairs: Array, colour: Colour, pixels: float = 2.0, pose: Array = _HERE
    ) -> None:
        """`pairs` is (n, 2, 3)."""

        def add() -> Any:
            return self._scene.add_line_segments(
                name, pairs, colour, thickness=pixels, thickness_units="screen"
            )

        if len(pairs := pairs[np.isfinite(pairs).all(axis=(1, 2))]):
            self._draw(name, (pairs, colour, pixels), add, pose)

    def path(
        self, name: str, points: Array, colour: Colour, pixels: float = 3.0, pose: Array = _HERE
    ) -> None:
        self.lines(name, np.stack((points[:-1], points[1:]), axis=1), colour, pixels, pose)

    def dots(
        self, name: str, points: Array, colour: Colour, metres: float, pose: Array = _HERE
    ) -> None:
        def add() -> Any:
            return self._scene.add_point_cloud(
                name,
                points,
                colour,
                point_size=metres,
                point_shape="circle",
                point_shading="flat",
                precision="float32",
            )

        if len(points):
            self._draw(name, (points, colour, metres), add, pose)

    def label(self, name: str, text: str, place: Array) -> None:
        """viser draws a label as glyphs, so no text can be more than text."""
        pose, text = np.eye(4), printable([text[:80]])
        pose[:3, 3] = place
        self._draw(name, (text,), lambda: self._scene.add_label(name, text), pose)

    def floor(self, height: float, cell: float, size: float) -> None:
        ticks = np.arange(-round(size / cell), round(size / cell) + 1) * cell
        along = np.array([[(x, y, height) for y in (-size, size)] for x in ticks])
        self.lines("/floor", np.vstack((along, along[..., [1, 0, 2]])), palette.GRID, 1.0)

    def _draw(
        self, name: str, content: tuple[Any, ...], add: Callable[[], Any], pose: Array
    ) -> None:
        self._drawn.add(name)
        node, before = self._nodes.get(name, (None, ()))
        if not (node and all(map(_same, content, before))):
            # A node that replaces one of its name starts at the origin.
            node, self._poses[name] = add(), _HERE
            self._nodes[name] = node, content
        if not _same(pose, self._poses[name]):
            self._poses[name] = pose
            node.wxyz, node.position = SO3.from_matrix(pose[:3, :3]).wxyz, pose[:3, 3]


def _same(first: Any, second: Any) -> bool:
    return first is second or np.array_equal(first, second)
