"""OctoMap trees: .bt and .ot files and octomap_msgs into a world, and a world out as .bt."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import octomap
from numpy.typing import NDArray

from interlock.arrays import Array
from interlock.config.reading import blame, choose
from interlock.errors import InputError
from interlock.files import file_errors, read_limited
from interlock.world.world import Space, World

MAX_BYTES = 64_000_000
MAX_NODES = 4_000_000
DEPTH = 16
EXPORT_RESOLUTIONS = (0.02, 0.08)
_FIRST_LINES = {True: b"# Octomap OcTree binary file", False: b"# Octomap OcTree file"}
_NODE_BYTES = {"OcTree": 5, "OcTreeStamped": 5, "ColorOcTree": 8}
"""In the full format: log-odds, any colour, and a bit for each child."""
_LEAF = np.dtype([("centre", "f8", 3), ("size", "f8"), ("occupied", "?")])


@dataclass(eq=False)
class Tree:
    """A tree in the world's frame."""

    octree: Any
    _leaves: dict[bytes, NDArray[np.void]] = field(default_factory=dict)

    def leaves(self, lower: Array, upper: Array) -> NDArray[np.void]:
        """The `centre`, `size` and `occupied` of each known cell that meets a box."""
        key = lower.tobytes() + upper.tobytes()
        if key not in self._leaves:
            # The library gives no leaves at all for a box that leaves its range of keys.
            edge = self.octree.getResolution() * (2 ** (DEPTH - 1) - 1)
            box = lower.clip(-edge, edge), upper.clip(-edge, edge)
            threshold = self.octree.getOccupancyThresLog()
            found = self.octree.begin_leafs_bbx(*box) if self.octree.size() else ()
            rows = [
                # Written so that NaN is occupied.
                (
                    (leaf.getX(), leaf.getY(), leaf.getZ()),
                    leaf.getSize(),
                    not leaf.getValue() < threshold,
                )
                for leaf in found
            ]
            self._leaves[key] = np.array(rows, dtype=_LEAF)
        return self._leaves[key]


def read_tree(path: Path | str) -> Tree:
    """Read a .bt or .ot file."""
    content = read_limited(Path(path), MAX_BYTES)
    with blame(path):
        header, found, data = content.partition(b"\ndata\n")
        kinds = [binary for binary, line in _FIRST_LINES.items() if header.startswith(line)]
        values = dict(re.findall(r"^(id|res) +(\S+)", header[:4096].decode("latin-1"), re.M))
        try:
            resolution = float(values["res"])
        except (KeyError, ValueError):
            found = b""
        if not (found and kinds):
            raise InputError("is not an OctoMap .bt or .ot file")
        return decode_tree(values.get("id", ""), resolution, kinds[0], data)


def decode_tree(kind: str, resolution: float, binary: bool, data: bytes) -> Tree:
    """Read the `id`, `resolution`, `binary` and `data` of an octomap_msgs/Octomap."""
    if not 0.001 <= resolution <= 10:
        raise InputError(f"a tree's resolution should be 0.001 to 10 m, not {resolution:g}")
    if not data:
        return Tree(octomap.OcTree(resolution))
    node_bytes = 2 if binary else _NODE_BYTES[choose("kind of tree", kind, _NODE_BYTES)]
    nodes = _count_nodes(data, node_bytes)
    kind = "ColorOcTree" if node_bytes == _NODE_BYTES["ColorOcTree"] else "OcTree"
    header = f"\nid {kind}\nsize {nodes}\nres {resolution!r}\ndata\n".encode()
    # The library reads only files, and messages leave out a file's header.
    with NamedTemporaryFile() as file:
        file.write(_FIRST_LINES[binary] + header + data)
        file.flush()
        if not binary:
            return Tree(getattr(octomap, kind).read(file.name))
        octree = octomap.OcTree(resolution)
        if not octree.readBinary(file.name):
            raise InputError("OctoMap cannot read the tree")
        return Tree(octree)


def _count_nodes(data: bytes, node_bytes: int) -> int:
    """Walk the tree once, because the library trusts its input."""
    if len(data) > min(MAX_BYTES, MAX_NODES * node_bytes) or len(data) % node_bytes:
        problem = "cut short" if len(data) % node_bytes else f"over {MAX_NODES:,} nodes"
        raise InputError(f"the tree is {problem}")
    rows = np.frombuffer(data, np.uint8).reshape(-1, node_bytes)
    if node_bytes == 2:
        # Two bits a child: 00 is unknown, 11 has a row of its own, and the others are leaves.
        bits = np.unpackbits(rows, axis=1).reshape(-1, 8, 2)
        nodes, following, deepest = 1 + int(bits.any(axis=2).sum()), bits.min(axis=2), DEPTH
    else:
        nodes, following, deepest = len(rows), np.unpackbits(rows[:, -1:], axis=1), DEPTH + 1
    if nodes > MAX_NODES:
        raise InputError(f"the tree is over {MAX_NODES:,} nodes")
    levels = [1]
    for children in following.sum(axis=1).tolist():
        if not levels or levels[-1] > deepest:
            raise InputError("the tree is damaged")
        levels += [levels.pop() + 1] * children
    if levels:
        raise InputError("the tree is cut short")
    return nodes


def set_tree(world: World, tree: Tree, previous: Tree | None = None) -> None:
    """Put a tree's known cells into a world. Cells that only `previous` knew become unseen."""
    leaves = tree.leaves(*world.bounds)
    before = previous.leaves(*world.bounds) if previous else leaves[:0]
    now, then = (rows.view(f"V{_LEAF.itemsize}") for rows in (leaves, before))
    # A free cell is cleared once. Otherwise each tree would erase what a camera had just seen.
    for cells, state in (
        (before[~np.isin(then, now)], Space.UNSEEN),
        (leaves[~np.isin(now, then) & ~leaves["occupied"]], Space.CLEAR),
        (leaves[leaves["occupied"]], Space.OCCUPIED),
    ):
        if len(cells):
            world.set_boxes(cells["centre"], cells["size"], state)


def write_tree(world: World, path: Path | str, resolution: float = 0.02) -> None:
    """Write a .bt file. A cell is free if all of it is clear, and occupied if any of it is."""
    choose("resolution", str(resolution), map(str, EXPORT_RESOLUTIONS))
    lower, upper = world.bounds
    first = np.ceil(lower / resolution - 1e-6)
    free = np.ones((np.floor(upper / resolution + 1e-6) - first).astype(int), dtype=bool)
    cells = (np.floor(world.boxes(lower, upper, resolution) / resolution) - first).astype(int)
    free[tuple(cells[((cells >= 0) & (cells < free.shape)).all(axis=1)].T)] = False
    octree = octomap.OcTree(resolution)
    octree.updateNodes((np.argwhere(free) + first + 0.5) * resolution, False, lazy_eval=True)
    octree.updateNodes(world.boxes(lower, upper, resolution, Space.OCCUPIED), True, lazy_eval=True)
    octree.updateInnerOccupancy()
    with file_errors(path):
        Path(path).write_bytes(octree.writeBinary())
