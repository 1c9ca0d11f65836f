"""Trees, against octomap-python's own look-ups."""

import numpy as np
import octomap
import pytest

import interlock
from interlock import InputError, Space
from interlock.config.declared import declared_world
from interlock.world.octomap import decode_tree, read_tree, set_tree, write_tree

PROBES = np.random.default_rng(0).uniform((0.1, -0.4, 0.1), (0.9, 0.4, 0.9), (20_000, 3))


@pytest.fixture
def world():
    return interlock.World(interlock.load_robot("panda"))


def scan(resolution=0.02, kind=octomap.OcTree, wall=0.7):
    """Rays from near the robot to a rough wall."""
    tree = kind(resolution)
    plain = octomap.OcTree(resolution)
    ends = np.random.default_rng(1).uniform((wall, -0.3, 0.2), (wall + 0.05, 0.3, 0.8), (3000, 3))
    plain.insertPointCloud(ends, np.array([0.15, 0.0, 0.5]))
    if kind is octomap.OcTree:
        return plain
    for cells, occupied in zip(plain.extractPointCloud(), (True, False), strict=True):
        tree.updateNodes(cells, occupied)
    return tree


def expected(tree, points):
    states = {-1: Space.UNSEEN, 0: Space.CLEAR, 1: Space.OCCUPIED}
    return np.array([states[label] for label in tree.getLabels(points)])


def message(tree, binary):
    data = (tree.writeBinary() if binary else tree.write()).partition(b"\ndata\n")[2]
    return tree.getTreeType().decode(), tree.getResolution(), binary, data


@pytest.mark.parametrize("source", ["bt", "ot", "binary message", "full message", "colour"])
def test_a_tree_becomes_a_world_cell_for_cell(world, tmp_path, source):
    tree = scan()
    if source in ("bt", "ot"):
        (tmp_path / "map").write_bytes(tree.writeBinary() if source == "bt" else tree.write())
        set_tree(world, read_tree(tmp_path / "map"))
    else:
        sent = scan(kind=octomap.ColorOcTree) if source == "colour" else tree
        set_tree(world, decode_tree(*message(sent, source == "binary message")))
    truth = expected(tree, PROBES)
    assert len(set(truth)) == 3
    np.testing.assert_array_equal(world.state(PROBES), truth)


def test_a_scene_declares_the_tree_in_its_file(tmp_path):
    tree = scan()
    (tmp_path / "cell.bt").write_bytes(tree.writeBinary())
    (tmp_path / "cell.yaml").write_text("robot: panda\noctomap: {file: cell.bt}")
    scene = interlock.load_scene(tmp_path / "cell.yaml")
    world = declared_world(scene, scene.load_robot())
    np.testing.assert_array_equal(world.state(PROBES), expected(tree, PROBES))


def test_a_tree_off_the_worlds_lattice_has_no_seams_and_loses_no_obstacle(world):
    tree = scan(0.0333)
    set_tree(world, decode_tree(*message(tree, True)))
    states, truth = world.state(PROBES), expected(tree, PROBES)
    assert (states[truth == Space.OCCUPIED] == Space.OCCUPIED).all()
    corners = 0.0013 * (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1)
    settled = np.all([expected(tree, PROBES + corner) == truth for corner in corners], axis=0)
    np.testing.assert_array_equal(states[settled] == Space.CLEAR, truth[settled] == Space.CLEAR)


def test_a_later_tree_replaces_the_earlier_and_an_empty_one_forgets_it(world):
    previous = None
    for tree in (scan(), scan(wall=0.5), scan(wall=0.8), octomap.OcTree(0.02)):
        current = decode_tree(*message(tree, True))
        set_tree(world, current, previous)
        np.testing.assert_array_equal(world.state(PROBES), expected(tree, PROBES))
        previous = current


def test_a_repeated_tree_does_not_erase_what_was_seen_since(world):
    first, second = (decode_tree(*message(scan(), True)) for _ in range(2))
    set_tree(world, first)
    place = np.array([[0.41, 0.01, 0.51]])
    assert world.state(place)[0] == Space.CLEAR
    world.set_boxes(place, [0.02], Space.OCCUPIED)
    set_tree(world, second, first)
    assert world.state(place)[0] == Space.OCCUPIED


def test_an_exported_world_reads_back_and_never_frees_more(world, tmp_path):
    tree = scan()
    set_tree(world, decode_tree(*message(tree, True)))
    write_tree(world, tmp_path / "out.bt")
    written = octomap.OcTree(str(tmp_path / "out.bt"))
    np.testing.assert_array_equal(written.getLabels(PROBES), tree.getLabels(PROBES))
    write_tree(world, tmp_path / "coarse.bt", 0.08)
    coarse = octomap.OcTree(str(tmp_path / "coarse.bt")).getLabels(PROBES)
    assert (tree.getLabels(PROBES[coarse == 0]) == 0).all()
    assert (coarse[tree.getLabels(PROBES) == 1] == 1).all()


@pytest.mark.parametrize("binary", [True, False])
def test_a_damaged_tree_is_refused(binary):
    kind, resolution, _, data = message(scan(), binary)
    for bad in (data[:-10], data[:-1], data + data, b"\xff" * 100_000):
        with pytest.raises(InputError, match=r"cut short|damaged"):
            decode_tree(kind, resolution, binary, bad)
    with pytest.raises(InputError, match="resolution"):
        decode_tree(kind, float("nan"), binary, data)
