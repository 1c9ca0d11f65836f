"""The standard ROS 2 messages that viewers draw, with the fields of Jazzy and Kilted."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Self

Int32 = Annotated[int, "int32"]
Float32 = Annotated[float, "float32"]


@dataclass(frozen=True)
class Time:
    PACKAGE = "builtin_interfaces"
    sec: Int32 = 0
    nanosec: Annotated[int, "uint32"] = 0

    @classmethod
    def at(cls, seconds: float) -> Self:
        return cls(*divmod(round(seconds * 1e9), 10**9))


@dataclass(frozen=True)
class Duration(Time):
    pass


@dataclass(frozen=True)
class Header:
    PACKAGE = "std_msgs"
    stamp: Time = Time()
    frame_id: str = ""


@dataclass(frozen=True)
class ColorRGBA:
    PACKAGE = "std_msgs"
    r: Float32
    g: Float32
    b: Float32
    a: Float32 = 1.0


@dataclass(frozen=True)
class Vector3:
    PACKAGE = "geometry_msgs"
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


@dataclass(frozen=True)
class Point(Vector3):
    pass


@dataclass(frozen=True)
class Quaternion(Vector3):
    w: float = 1.0


@dataclass(frozen=True)
class Pose:
    PACKAGE = "geometry_msgs"
    position: Point = Point()
    orientation: Quaternion = Quaternion()


@dataclass(frozen=True)
class Transform:
    PACKAGE = "geometry_msgs"
    translation: Vector3
    rotation: Quaternion


@dataclass(frozen=True)
class TransformStamped:
    PACKAGE = "geometry_msgs"
    header: Header
    child_frame_id: str
    transform: Transform


@dataclass(frozen=True)
class TFMessage:
    PACKAGE = "tf2_msgs"
    transforms: tuple[TransformStamped, ...]


@dataclass(frozen=True)
class JointState:
    PACKAGE = "sensor_msgs"
    header: Header
    name: tuple[str, ...]
    position: tuple[float, ...]
    velocity: tuple[float, ...] = ()
    effort: tuple[float, ...] = ()


@dataclass(frozen=True)
class CompressedImage:
    PACKAGE = "sensor_msgs"
    header: Header = Header()
    format: str = ""
    data: bytes = b""


@dataclass(frozen=True)
class UVCoordinate:
    PACKAGE = "visualization_msgs"
    u: Float32
    v: Float32


@dataclass(frozen=True)
class MeshFile:
    PACKAGE = "visualization_msgs"
    filename: str = ""
    data: bytes = b""


class MarkerType(IntEnum):
    SPHERE = 2
    TEXT_VIEW_FACING = 9
    TRIANGLE_LIST = 11


class MarkerAction(IntEnum):
    ADD = 0
    DELETE = 2


@dataclass(frozen=True, kw_only=True)
class Marker:
    PACKAGE = "visualization_msgs"
    header: Header
    ns: str
    id: Int32 = 0
    type: Int32 = MarkerType.TRIANGLE_LIST
    action: Int32 = MarkerAction.ADD
    pose: Pose = Pose()
    scale: Vector3 = Vector3(1.0, 1.0, 1.0)
    color: ColorRGBA = ColorRGBA(1.0, 1.0, 1.0)
    lifetime: Duration = Duration()
    frame_locked: bool = False
    points: tuple[Point, ...] = ()
    colors: tuple[ColorRGBA, ...] = ()
    texture_resource: str = ""
    texture: CompressedImage = CompressedImage()
    uv_coordinates: tuple[UVCoordinate, ...] = ()
    text: str = ""
    mesh_resource: str = ""
    mesh_file: MeshFile = MeshFile()
    mesh_use_embedded_materials: bool = False


@dataclass(frozen=True)
class MarkerArray:
    PACKAGE = "visualization_msgs"
    markers: tuple[Marker, ...]
