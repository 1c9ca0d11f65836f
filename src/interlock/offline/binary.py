"""NumPy files, and LeRobot's Parquet datasets. Sizes are checked before any numbers are read."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from interlock.config.reading import choose
from interlock.errors import InputError
from interlock.files import read_limited
from interlock.offline.table import Table, limit_bytes, limit_rows

INFO = Path("meta/info.json")
_EXTRAS = ("joint_names", "time", "timestamp")


def read_numpy(path: Path, key: str | None) -> Table:
    """(rows, joints), or (episodes, rows, joints). An archive may add `joint_names`."""
    values: Any
    names = None
    try:
        if path.suffix.lower() == ".npy":
            values = np.lib.format.open_memmap(path, mode="r")
        else:
            with zipfile.ZipFile(path) as archive:
                sizes = {
                    one.filename.removesuffix(".npy"): one.file_size for one in archive.filelist
                }
            keys = [name for name in sizes if name not in _EXTRAS]
            key = choose("--column", key or (keys[0] if len(keys) == 1 else "positions"), keys)
            limit_bytes(sizes[key] + sizes.get("joint_names", 0))
            with np.load(path, allow_pickle=False) as arrays:
                values = np.asarray(arrays[key])
                if "joint_names" in sizes:
                    names = np.asarray(arrays["joint_names"]).astype(str).ravel().tolist()
    except InputError:
        raise
    except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"is not a whole NumPy array of numbers: {error}") from None
    if values.dtype.kind not in "fiu" or not 1 <= values.ndim <= 3 or not values.size:
        raise InputError(
            f"should hold (rows, joints) numbers, not {values.shape} of {values.dtype}"
        )
    limit_rows(values.size // values.shape[-1])
    limit_bytes(8 * values.size)
    rows = np.array(values, dtype=np.float64).reshape(-1, values.shape[-1])
    index = np.arange(len(rows))
    if values.ndim < 3:
        return Table(_named(names, rows), rows, index.astype(float))
    episodes, numbers = np.divmod(index, values.shape[1])
    return Table(_named(names, rows), rows, numbers.astype(float), episodes=episodes.tolist())


def read_lerobot(path: Path, key: str | None, episode: int | None) -> Table:
    """A dataset's folder (v2 or v3), or one of its files. `meta/info.json` names the columns."""
    import pyarrow as pa

    files = sorted(path.glob("data/**/*.parquet")) if path.is_dir() else [path]
    if not files:
        raise InputError("has no Parquet file under data/")
    try:
        return _read_parquet(files, key or "observation.state", episode, _info(path))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot be read as Parquet: {error!s:.200}") from None


def _read_parquet(files: list[Path], key: str, episode: int | None, info: Any) -> Table:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    parts, rows, size = [], 0, 0
    for file in files:
        with pq.ParquetFile(file) as source:
            known = source.schema_arrow.names
            wanted = [choose("--column", key, known)]
            wanted += [n for n in ("episode_index", "frame_index", "timestamp") if n in known]
            for group in range(source.num_row_groups):
                meta = source.metadata.row_group(group)
                chunks = {c.path_in_schema: c for c in map(meta.column, range(meta.num_columns))}
                held = getattr(chunks.get("episode_index"), "statistics", None)
                if episode is not None and held and not held.min <= episode <= held.max:
                    continue
                rows += meta.num_rows
                size += sum(
                    max(8 * chunk.num_values, chunk.total_uncompressed_size)
                    for name, chunk in chunks.items()
                    if name == key or name.startswith(f"{key}.list.")
                )
                parts.append((file, group, wanted))
    limit_rows(rows, "choose one --episode")
    limit_bytes(size)
    if not rows:
        raise InputError("has no rows" if episode is None else f"has no episode {episode}")
    table = pa.concat_tables(pq.ParquetFile(f).read_row_group(g, names) for f, g, names in parts)
    lists, kind = table[key].combine_chunks(), table[key].type
    element = getattr(kind, "value_type", kind)
    if element is kind or not (pa.types.is_floating(element) or pa.types.is_integer(element)):
        raise InputError(f"{key} should hold a list of numbers in each row, not {kind}")
    if lists.null_count or pc.count_distinct(pc.list_value_length(lists)).as_py() != 1:
        raise InputError(f"the rows of {key} differ in length")
    values = lists.flatten().to_numpy(zero_copy_only=False).astype(float).reshape(rows, -1)

    def column(name: str, default: Any) -> Any:
        if name not in table.column_names:
            return default
        return pc.cast(table[name], pa.float64()).to_numpy()

    frames, episodes = column("frame_index", np.arange(rows)), column("episode_index", None)
    return Table(
        _named(_names(info, key), values),
        values,
        frames,
        "frame",
        column("timestamp", None),
        None if episodes is None else [f"{number:.0f}" for number in episodes.tolist()],
    )


def _info(path: Path) -> Any:
    folders = [path] if path.is_dir() else path.absolute().parents[:3]
    for file in (folder / INFO for folder in folders):
        if file.exists():
            try:
                return json.loads(read_limited(file, 1_000_000))
            except (ValueError, RecursionError) as error:
                raise InputError(f"{INFO}: {error}") from None
    return None


def _names(info: Any, key: str) -> list[str] | None:
    """LeRobot writes a list, null, or `{"motors": [...]}`."""
    for step in ("features", key, "names"):
        info = info.get(step) if isinstance(info, dict) else None
    if isinstance(info, dict) and len(info) == 1:
        (info,) = info.values()
    if info is not None and not isinstance(info, list):
        raise InputError(f"{INFO}: the names of {key} should be a list")
    return info and [str(name) for name in info]


def _named(names: list[str] | None, rows: Any) -> list[str] | None:
    if names and len(names) != rows.shape[1]:
        raise InputError(f"has {len(names)} names for {rows.shape[1]} columns")
    return names or None
