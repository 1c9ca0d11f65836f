"""`interlock check`: a recorded trajectory against a robot and, if there is one, a scene."""

from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from interlock.config.contract import Contract
from interlock.config.declared import declared_world
from interlock.config.reading import blame
from interlock.config.scene import Scene
from interlock.errors import InputError
from interlock.files import read_limited
from interlock.kernel.kernel import Kernel
from interlock.offline.binary import INFO, read_lerobot, read_numpy
from interlock.offline.findings import Report
from interlock.offline.table import MAX_BYTES, Columns, Table
from interlock.offline.text import read_csv
from interlock.world.world import World

_BAGS = (".bag", ".mcap", ".db3")
_TEXTS = (".csv", ".tsv", ".txt")
_FORMATS = (
    f"{', '.join((*_TEXTS, '.npy', '.npz', '.parquet', *_BAGS))}, a dataset or a bag's folder"
)


@dataclass(frozen=True)
class Options:
    contract: Contract | None = None
    """Gives a table's names and units."""
    degrees: bool = False
    column: str | None = None
    """The array of an archive, or the feature of a dataset."""
    episode: int | None = None
    topics: tuple[str, ...] = ()
    """A bag's joint states."""


def check(path: Path, scene: Scene, options: Options | None = None) -> Report:
    """A scene that says nothing of its surroundings leaves them out, unless a bag has depth."""
    options, suffix = options or Options(), path.suffix.lower()
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if not scene.load_robot().joint_names:
        raise InputError(f"the robot {scene.load_robot().name!r} has no joints to check")
    if suffix in _BAGS or (path / "metadata.yaml").is_file():
        with blame(path):
            return _check_bag(path, scene, options)
    columns = Columns(scene.load_robot(), options.contract, options.degrees)
    content = read_limited(path, MAX_BYTES) if suffix in _TEXTS else None
    with blame(path):
        if options.topics or (options.column and content is not None):
            raise InputError("--topic is for a bag, and --column for a dataset or an archive")
        if content is not None:
            table = read_csv(content, columns)
        elif suffix in (".npy", ".npz") and path.is_file():
            table = read_numpy(path, options.column)
        elif (suffix == ".parquet" and path.is_file()) or (path / INFO).is_file():
            table = read_lerobot(path, options.column, options.episode)
        else:
            raise InputError(f"should be one of {_FORMATS}")
        return _check_table(table, columns, scene, options.episode)


def _check_table(table: Table, columns: Columns, scene: Scene, only: int | None) -> Report:
    rows, absent = columns.rows(table)
    report, start, kernel = _report(scene, absent), 0, None
    if scene.cameras or (scene.octomap and scene.octomap.topic):
        report.notes.append("this file has no depth, so all that only a sensor shows is unchecked")
        report.complete = False
    for episode, members in groupby(
        [None] * len(rows) if table.episodes is None else table.episodes
    ):
        span = slice(start, start := start + sum(1 for _ in members))
        if only is not None and str(only) != str(episode):
            continue
        times = np.empty(0) if table.times is None else table.times[span]
        if (back := np.flatnonzero(np.diff(times) < 0)).size:
            raise InputError(
                f"{table.place(span.start + back[0] + 1)}: time goes back; "
                "sort the rows, or give each run its number in an `episode` column"
            )
        if not kernel or scene.start_clearance:
            kernel = _kernel(scene)
            kernel.world.declare_clear_around(rows[span.start], scene.start_clearance)
        report.check(kernel, rows[span], lambda row, s=span: table.place(s.start + row), False)  # type: ignore[misc]
    if not report.rows:
        raise InputError(f"has no episode {only}")
    return report


def _check_bag(path: Path, scene: Scene, options: Options) -> Report:
    from interlock.offline.bag import CLOUD, TREE, Bag
    from interlock.offline.playback import Playback

    if options.contract or options.degrees or options.column or options.episode is not None:
        raise InputError("a bag takes no --contract, --degrees, --column or --episode")
    with closing(Bag(path)) as bag:
        topics = bag.joint_topics(options.topics, scene.plant.joint_states_topic)
        scene = bag.placing(scene)
        report = _report(scene, [])
        report.checked += [f"depth from {camera.name}" for camera in scene.cameras]
        if scene.octomap and scene.octomap.topic:
            report.checked.append(f"the map on {scene.octomap.topic}")
        elif not scene.cameras and (unused := bag.topics(CLOUD) + bag.topics(TREE)):
            report.notes.append(f"{', '.join(unused)} went unused; give a --scene that names it")
        playback = Playback(bag, topics, scene, _kernel(scene), report)
        report.notes += _assumed(playback.absent)
        playback.run()
    return report


def _has_surroundings(scene: Scene) -> bool:
    return bool(scene.source or scene.cameras or scene.clear or scene.fixtures or scene.octomap)


def _kernel(scene: Scene) -> Kernel:
    robot = scene.load_robot()
    if _has_surroundings(scene):
        return Kernel(robot, declared_world(scene, robot))
    world = World(robot)
    world.declare_clear(*world.bounds)
    return Kernel(robot, world)


def _report(scene: Scene, absent: list[str]) -> Report:
    report = Report(["joint limits", "the robot itself"], _assumed(absent))
    if not _has_surroundings(scene):
        report.notes.append("the robot's surroundings were not checked; give a --scene")
    elif scene.source or not scene.cameras:
        report.checked.append(f"the scene {scene.name}")
    return report


def _assumed(absent: list[str]) -> list[str]:
    return [f"{name} is not recorded, and was taken to be at its home position" for name in absent]
