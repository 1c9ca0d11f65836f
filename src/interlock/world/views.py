"""Depth frames that were kept from a survey, so that a run starts with what they showed."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from interlock.arrays import Array, finite, rigid
from interlock.errors import InputError
from interlock.files import file_errors
from interlock.world.camera import Camera, depth_image

if TYPE_CHECKING:  # Reading a scene must not load the geometry.
    from interlock.world.world import World

MAX_BYTES, MAX_VIEWS = 1 << 28, 400


@dataclass(frozen=True, eq=False)
class KeptView:
    depth: NDArray[np.uint16] | NDArray[np.float32]
    camera: Camera
    pose: Array
    """Of the optical frame, in the world."""
    q: Array

    def show(self, world: "World") -> None:
        world.integrate(self.depth, self.camera, self.pose, self.q)


def write_views(path: Path, views: Sequence[KeptView], joints: Sequence[str], base: Array) -> None:
    """`path` must not exist."""
    arrays = {
        "joint_names": np.array(joints),
        "base": base,
        "cameras": np.array([astuple(view.camera) for view in views]),
        "poses": np.array([view.pose for view in views]),
        "positions": np.array([view.q for view in views]),
    }
    arrays |= {f"depth_{index}": view.depth for index, view in enumerate(views)}
    with file_errors(path), path.open("xb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_views(path: Path, joints: Sequence[str], base: Array) -> list[KeptView]:
    """Refuses the views of another robot, or of one that stood elsewhere."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [one.file_size for one in archive.filelist]
        if sum(sizes) > MAX_BYTES or len(sizes) > MAX_VIEWS:
            raise InputError(f"{path} holds over {MAX_VIEWS} arrays or {MAX_BYTES >> 20} MB")
        with np.load(path, allow_pickle=False) as arrays:
            same = arrays["joint_names"].tolist() == list(joints)
            if not (same and np.allclose(rigid(arrays["base"], "base"), base, atol=1e-6)):
                raise InputError(f"{path} shows another robot or `base`; survey the cell again")
            rows = zip(arrays["cameras"], arrays["poses"], arrays["positions"], strict=True)
            return [
                KeptView(
                    depth_image(arrays[f"depth_{index}"]),
                    Camera(*finite(camera, "a camera", 7).tolist()),
                    rigid(pose, "a pose"),
                    finite(q, "a position", len(joints)),
                )
                for index, (camera, pose, q) in enumerate(rows)
            ]
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, OSError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a survey's views: {error!s:.200}") from None
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as error:
        raise InputError(f"{path} is not a whole archive: {error!s:.200}") from None
