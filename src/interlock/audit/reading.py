"""Pictures and snapshots as files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError
from pydantic import Field, model_validator
from ruamel.yaml import YAML

from interlock.audit.frames import MOST_FRAMES, MOST_PIXELS, Frame, Image, Snapshot, check_size
from interlock.config.reading import Section, blame, read_yaml, validate
from interlock.config.robot import RobotName
from interlock.config.values import Location, Name, Number, Pose, Positive
from interlock.errors import InputError
from interlock.files import read_limited
from interlock.world.camera import Camera

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".ppm", ".pgm", ".avif")
SNAPSHOTS = (".yaml", ".yml", ".json")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM", "AVIF")
_MOST_BYTES = 500_000_000


class _Lens(Section):
    fx: Positive
    fy: Positive
    cx: Number
    cy: Number


class _Frame(Section):
    camera: Name = "camera"
    colour: Location | None = None
    depth: Location | None = None
    depth_unit: Annotated[Positive, Field(le=1)] | None = None
    """Metres. By default 0.001 for whole numbers, and 1 for floating point."""
    intrinsics: _Lens | None = None
    pose: Pose = Pose()
    joints: dict[str, Number] | None = None
    stamp: Number = 0.0


class _Snapshot(Section):
    frames: tuple[_Frame, ...] = Field(min_length=1, max_length=MOST_FRAMES)
    robot: RobotName | None = None
    base: Pose = Pose()

    @model_validator(mode="after")
    def _has_robot(self) -> Self:
        if not self.robot and any(frame.joints for frame in self.frames):
            raise ValueError("robot: missing, and the frames give joints")
        return self


def load_picture(path: Path) -> Image:
    """Upright, as a viewer shows it."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise InputError("it holds floating-point values; give depth in a snapshot file")
        if image.mode.startswith("I"):
            return np.asarray(image).clip(0, 65535).astype(np.uint16)
        return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def load_snapshot(path: Path) -> Snapshot:
    """A picture, or a YAML file that lists frames."""
    if path.suffix.lower() not in SNAPSHOTS:
        return Snapshot((Frame(load_picture(path)),))
    listed, robot = validate(_Snapshot, read_yaml(path), path), None
    if listed.robot:
        from interlock.robot.load import load_robot

        with blame(path, "robot"):
            robot = load_robot(listed.robot)
    frames = []
    for index, one in enumerate(listed.frames):
        with blame(path, f"frames[{index}]"):
            frames.append(_frame(one, robot.joint_names if robot else ()))
    with blame(path):
        return Snapshot(tuple(frames), robot, listed.base.matrix)


def save_snapshot(snapshot: Snapshot, path: Path, robot: str | None = None) -> None:
    """Write a file that `load_snapshot` reads, with its pictures beside it."""
    frames = []
    for index, frame in enumerate(snapshot.frames):
        entry: dict[str, Any] = {"camera": frame.name, "stamp": float(frame.stamp)}
        for kind, image in (("colour", frame.colour), ("depth", frame.depth)):
            if image is not None:
                entry[kind] = (
                    f"{path.stem}-{index}-{kind}.{'tif' if image.dtype.kind == 'f' else 'png'}"
                )
                Pillow.fromarray(image).save(path.with_name(entry[kind]), compress_level=1)
        if frame.camera:
            entry["intrinsics"] = {k: float(getattr(frame.camera, k)) for k in _Lens.model_fields}
            entry["pose"] = _plain(frame.pose)
        if snapshot.robot and frame.q is not None:
            entry["joints"] = dict(
                zip(snapshot.robot.joint_names, map(float, frame.q), strict=True)
            )
        frames.append(entry)
    about = {"robot": robot, "base": _plain(snapshot.base)} if robot else {}
    YAML(typ="safe", pure=True).dump(about | {"frames": frames}, path)


def _plain(pose: Image) -> dict[str, Any]:
    return Pose.of(pose).model_dump(mode="json", exclude_none=True)


def _frame(listed: _Frame, joint_names: tuple[str, ...]) -> Frame:
    q = None
    if listed.joints is not None:
        if missing := [name for name in joint_names if name not in listed.joints]:
            raise InputError(f"joints: {', '.join(missing)} missing")
        q = np.array([listed.joints[name] for name in joint_names])
    return Frame(
        load_picture(Path(listed.colour)) if listed.colour else None,
        _depth(Path(listed.depth), listed.depth_unit) if listed.depth else None,
        Camera(**listed.intrinsics.model_dump()) if listed.intrinsics else None,
        listed.pose.matrix,
        q,
        listed.camera,
        listed.stamp,
    )


def _depth(path: Path, unit: float | None) -> Image:
    with _opened(path) as image:
        if not image.mode.startswith(("I", "F")):
            raise InputError("depth should be a 16-bit grey PNG, or a floating-point TIFF")
        values = np.asarray(image)
    if values.dtype.kind == "f":
        return np.asarray(values * np.float32(unit or 1.0))
    if unit is None:
        return values.clip(0, 65535).astype(np.uint16)
    return np.where(values < 65535, values * unit, 0).astype(np.float32)


@contextmanager
def _opened(path: Path) -> Iterator[Pillow.Image]:
    content = read_limited(path, _MOST_BYTES)
    with blame(path), warnings.catch_warnings(action="ignore"):
        try:
            with Pillow.open(io.BytesIO(content), formats=_FORMATS) as image:
                check_size(*image.size)
                yield image
        except UnidentifiedImageError:
            raise InputError(f"not a picture in one of {', '.join(_FORMATS)}") from None
        except Pillow.DecompressionBombError:
            raise InputError(f"larger than {MOST_PIXELS // 10**6} megapixels") from None
        except InputError:
            raise
        except (OSError, ValueError, SyntaxError) as error:
            raise InputError(f"the picture is damaged: {error}") from None
