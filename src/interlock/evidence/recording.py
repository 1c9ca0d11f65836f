"""Reads a run's records back as today's classes, whichever version wrote them."""

import json
from collections.abc import Collection, Iterator
from dataclasses import is_dataclass, make_dataclass
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from interlock import encoding, records
from interlock.arrays import Array
from interlock.errors import InputError
from interlock.evidence import cdr, cell, schema
from interlock.evidence.software import SOFTWARE, kernel_digest
from interlock.evidence.verify import Archive, Report, Verifier
from interlock.evidence.verify.messages import Batch
from interlock.records import KernelInput, Record

T = TypeVar("T")
_SIMPLE = {"bool": bool, "int64": int, "float64": float, "string": str}


class Unreadable(Exception):
    """The run's own description of its robot, scene or messages is missing or damaged."""

    def __init__(self, report: Report) -> None:
        super().__init__("the record is too damaged to read")
        self.report = report


class Recording:
    """One pass over a run, which verifies it as it goes. Damaged blocks are left out."""

    def __init__(self, run: str | Path, keys: Collection[bytes] | None = None) -> None:
        self._archive = Archive(run)
        try:
            self._open(keys)
        except BaseException:
            self._archive.close()
            raise

    def _open(self, keys: Collection[bytes] | None) -> None:
        verifier = Verifier(self._archive, keys)
        self.signed, self.finish = verifier.signed, verifier.finish
        # The seals of the three descriptions come before those of any message.
        first = next(verifier.batches, None)
        self.batches: Iterator[Batch] = chain([first] if first else [], verifier.batches)
        scene, robot, software = map(self.signed, (cell.SCENE, cell.ROBOT, SOFTWARE))
        if not (scene and robot and software):
            raise Unreadable(self.finish())
        self.scene = cell.restore(scene, robot)
        try:
            described = json.loads(software)
            self._texts: dict[str, str] = dict(described["messages"])
            self.same_kernel = described["kernel"] == kernel_digest()
        except (ValueError, TypeError, KeyError, RecursionError):
            raise Unreadable(self.finish()) from None
        self._stored: dict[type, type] = {}

    def read(self, batch: Batch, kind: type[T]) -> Iterator[T]:
        """The batch's records of one class, in the order in which they were recorded."""
        for channel in batch.starts:
            if channel.type == schema.type_name(kind):
                for data in batch.messages(channel):
                    yield self.decode(kind, data)

    def decode(self, kind: type[T], data: bytes) -> T:
        """One of this run's messages."""
        return self._upgrade(kind, cdr.decode(self._as_stored(kind), data))

    def consumed(self, step: KernelInput) -> Record | None:
        """What the kernel took in one step; None for a tick."""
        if not step.kind:
            return None
        kind = getattr(records, step.kind, None)
        if not (isinstance(kind, type) and issubclass(kind, Record)):
            raise InputError(
                f"the run holds a {step.kind[:40]!r}, which this version does not know"
            )
        return self._upgrade(kind, encoding.decode(self._as_stored(kind), step.data))

    def _as_stored(self, kind: type) -> type:
        """The class itself if its fields are as they were, or else one with the recorded fields."""
        if kind not in self._stored:
            used = (kind, *schema.nested(kind))
            same = all(self._texts.get(one.__name__) == schema.message_text(one) for one in used)
            try:
                self._stored[kind] = kind if same else self._rebuild(kind.__name__)
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                raise InputError(f"the run's definition of {kind.__name__} is unreadable") from None
        return self._stored[kind]

    def _rebuild(self, name: str) -> type:
        hints: dict[str, Any] = {}
        for ros, field in (line.split() for line in self._texts[name].splitlines()):
            element, _, bound = ros.partition("[")
            if ros == "uint32[]":
                hints[field.removesuffix("_shape")] = Array
            elif ros == "uint8[]":
                hints[field] = bytes
            else:
                one: Any = _SIMPLE.get(element) or self._rebuild(element.rpartition("/")[2])
                many: Any = tuple[one, ...]
                hints[field] = {"": one, "]": many, "<=1]": one | None}[bound]
        return make_dataclass(name, hints.items())

    def _upgrade(self, kind: type[T], value: Any) -> T:
        """Fields that were added since take their defaults, and those that went are dropped."""
        if type(value) is kind:
            return value
        key: type = kind
        try:
            fields = [one for one in schema.message_fields(key) if hasattr(value, one.name)]
            return kind(**{one.name: self._field(one, getattr(value, one.name)) for one in fields})
        except (TypeError, ValueError) as error:
            raise InputError(
                f"this version cannot read the run's {kind.__name__}: {error}"
            ) from None

    def _field(self, field: schema.Field, value: Any) -> Any:
        def element(item: Any) -> Any:
            if is_dataclass(field.kind):
                return self._upgrade(field.kind, item)
            return field.kind(item) if issubclass(field.kind, StrEnum) else item

        if field.form is schema.Form.MANY:
            return tuple(map(element, value))
        return None if value is None else element(value)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()
