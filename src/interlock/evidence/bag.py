"""A rosbag2 folder of MCAP files that are sealed as they grow."""

import hashlib
import json
import os
from collections import Counter
from dataclasses import dataclass
from io import FileIO
from typing import IO, Any, cast

from mcap.writer import Writer

from interlock.evidence.seals import RECORD, VERSION, Seals, write_all


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    definition: str
    """The .msg text, followed by that of every type that it uses."""


class _SealedFile:
    """Holds what the MCAP writer gives it until `flush`, which writes it and then seals it."""

    def __init__(self, seals: Seals, name: str) -> None:
        self._seals, self._name = seals, name
        self._file = FileIO(seals.folder / name, "x")
        self._pending: list[bytes] = []
        self._sealed = self._size = 0

    def write(self, data: bytes) -> None:
        self._pending.append(data)
        self._size += len(data)

    def tell(self) -> int:
        return self._size

    def flush(self) -> None:
        if block := b"".join(self._pending):
            write_all(self._file, block)
            digest = hashlib.sha256(block).hexdigest()
            self._seals.cover(self._name, self._sealed, self._size, digest)
        self._pending.clear()
        self._sealed = self._size

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())


class Bag:
    """One file at a time; `about` is repeated in each. Disk errors are raised as OSError."""

    def __init__(self, seals: Seals, about: dict[str, str]) -> None:
        self._seals, self._about = seals, about
        self._counts: Counter[tuple[str, str]] = Counter()
        self._files: list[tuple[str, int, int, int]] = []
        self._number = len(list((seals.folder / RECORD).glob("*.mcap")))
        self._open()

    def _open(self) -> None:
        self._name = f"{RECORD}_{self._number}.mcap"
        self._number += 1
        self._file = _SealedFile(self._seals, f"{RECORD}/{self._name}")
        # The seals' digests make checksums redundant.
        self._writer = Writer(cast(IO[Any], self._file), chunk_size=4 << 20, enable_crcs=False)
        self._writer.start("ros2", f"interlock-evidence/{VERSION}")
        self._writer.add_metadata("interlock", self._about)
        self._channels: dict[str, int] = {}
        self._first, self._last, self._count = 2**63, 0, 0
        self.pending = 0
        """Bytes of messages that are not sealed yet."""

    @property
    def size(self) -> int:
        return self._file.tell()

    def add(self, topic: Topic, data: bytes, now: float) -> None:
        if (channel := self._channels.get(topic.name)) is None:
            schema = self._writer.register_schema(topic.type, "ros2msg", topic.definition.encode())
            channel = self._channels[topic.name] = self._writer.register_channel(
                topic.name, "cdr", schema, {"offered_qos_profiles": ""}
            )
        time = max(0, round(now * 1e9))
        self._writer.add_message(channel, time, data, time)
        self._counts[topic.name, topic.type] += 1
        self._first, self._last = min(self._first, time), max(self._last, time)
        self._count += 1
        self.pending += len(data)

    def seal(self) -> None:
        self._writer.flush()  # type: ignore[no-untyped-call]
        self.pending = 0

    def rotate(self) -> None:
        self._finish()
        self._open()

    def _finish(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        self._file.close()
        self._files.append((self._name, min(self._first, self._last), self._last, self._count))

    def close(self) -> None:
        self._finish()
        name = f"{RECORD}/metadata.yaml"
        # JSON is YAML.
        (self._seals.folder / name).write_text(json.dumps(self._metadata(), indent=1) + "\n")
        self._seals.cover_file(name)

    def abandon(self) -> None:
        self._file.close()

    def _metadata(self) -> dict[str, Any]:
        names, firsts, lasts, counts = zip(*self._files, strict=True)
        topics = [
            {
                "topic_metadata": {
                    "name": name,
                    "type": kind,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                },
                "message_count": count,
            }
            for (name, kind), count in self._counts.items()
        ]
        information = {
            "version": 5,
            "storage_identifier": "mcap",
            **_extent(min(firsts), max(lasts), sum(counts)),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": names,
            "files": [{"path": name, **_extent(*rest)} for name, *rest in self._files],
        }
        return {"rosbag2_bagfile_information": information}


def _extent(*extent: Any) -> dict[str, Any]:
    first, last, count = extent
    return {
        "starting_time": {"nanoseconds_since_epoch": first},
        "duration": {"nanoseconds": last - first},
        "message_count": count,
    }
