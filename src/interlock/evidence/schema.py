"""The ROS message type that a dataclass stands for.

An array `x` becomes `float64[] x`, row by row, and `uint32[] x_shape`. An optional value becomes a
sequence of at most one. `Annotated[int, "int32"]` picks another ROS type than the usual one.
"""

import re
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum, StrEnum, auto
from functools import cache
from types import UnionType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from interlock.arrays import Array

PACKAGE = "interlock_msgs"
_USUAL = {bool: "bool", int: "int64", float: "float64"}


class Form(Enum):
    ONE = auto()
    MANY = auto()
    OPTIONAL = auto()
    BYTES = auto()
    ARRAY = auto()


@dataclass(frozen=True)
class Field:
    name: str
    form: Form
    kind: type
    """The Python type of each element."""
    ros: str
    """The ROS type of each element, such as `float64` or `std_msgs/Header`."""


def type_name(kind: type) -> str:
    """Such as `interlock_msgs/msg/Permit`. A class may name another package in `PACKAGE`."""
    return f"{getattr(kind, 'PACKAGE', PACKAGE)}/msg/{kind.__name__}"


def topic_name(kind: type) -> str:
    """Such as `interlock/hal_status`, which is relative to a node's namespace."""
    return "interlock/" + re.sub("(?<=.)(?=[A-Z])", "_", kind.__name__).lower()


@cache
def message_fields(kind: type) -> tuple[Field, ...]:
    hints = get_type_hints(kind, include_extras=True)
    return tuple(_field(field.name, hints[field.name]) for field in fields(kind) if field.init)


def _field(name: str, hint: Any, form: Form = Form.ONE) -> Field:
    origin, arguments = get_origin(hint), get_args(hint)
    if form is Form.ONE:
        if hint == Array:
            return Field(name, Form.ARRAY, float, "float64")
        if hint is bytes:
            return Field(name, Form.BYTES, int, "uint8")
        if origin is tuple or origin is UnionType:
            return _field(name, arguments[0], Form.MANY if origin is tuple else Form.OPTIONAL)
    if origin is Annotated:
        return Field(name, form, *arguments)
    if hint in _USUAL:
        return Field(name, form, hint, _USUAL[hint])
    if origin is None and issubclass(hint, str) and (hint is str or issubclass(hint, StrEnum)):
        return Field(name, form, hint, "string")
    if isinstance(hint, type) and is_dataclass(hint):
        return Field(name, form, hint, type_name(hint).replace("/msg/", "/"))
    raise TypeError(f"a ROS message cannot hold {name}: {hint}")


def message_text(kind: type) -> str:
    """The content of the type's .msg file."""
    lines = []
    for field in message_fields(kind):
        suffix = {Form.ONE: "", Form.OPTIONAL: "[<=1]"}.get(field.form, "[]")
        lines.append(f"{field.ros}{suffix} {field.name}\n")
        if field.form is Form.ARRAY:
            lines.append(f"uint32[] {field.name}_shape\n")
    return "".join(lines)


def nested(kind: type) -> tuple[type, ...]:
    """Every message type that this one uses, however deeply, each once."""
    inner = [field.kind for field in message_fields(kind) if is_dataclass(field.kind)]
    return tuple(dict.fromkeys(found for one in inner for found in (one, *nested(one))))


def definition(kind: type) -> str:
    """The type and those that it uses, as an MCAP `ros2msg` schema."""
    return message_text(kind) + "".join(
        f"{'=' * 80}\nMSG: {type_name(one).replace('/msg/', '/')}\n{message_text(one)}"
        for one in nested(kind)
    )
