"""Primitives and meshes, as convex parts that cover them."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from support.descriptions import fork, joint, link, one_joint, outside, pieces_of, urdf

from interlock import InputError, load_robot
from interlock.config.values import Solid
from interlock.robot.cache import cache_folder

DIRECTIONS = trimesh.creation.icosphere(4).vertices
BRICK = (0.1, 0.2, 0.3)


def tip(folder, geometry, name="arm.urdf"):
    return pieces_of(load_robot(one_joint(folder, geometry, name)), "tip")


def extents(pieces):
    return np.ptp(np.vstack(pieces), axis=0)


@pytest.mark.parametrize("radius", [0.003, 0.04, 0.2])
@pytest.mark.parametrize("kind", ["sphere", "cylinder", "capsule"])
def test_a_round_primitive_is_covered_within_a_millimetre(tmp_path, kind, radius):
    (piece,) = tip(tmp_path, f'<{kind} radius="{radius}" length="0.2"/>')
    across = np.linalg.norm(DIRECTIONS[:, :2], axis=1) if kind == "cylinder" else 1.0
    support = radius * across + (kind != "sphere") * 0.1 * np.abs(DIRECTIONS[:, 2])
    excess = (DIRECTIONS @ piece.T).max(axis=1) - support
    assert excess.min() > -1e-12
    assert excess.max() < 0.001


@pytest.mark.parametrize("kind", ["stl", "STL", "obj", "dae", "ply", "off", "glb", "3mf"])
def test_every_mesh_format_gives_the_same_part(tmp_path, kind):
    # 3MF is in millimetres.
    brick = trimesh.creation.box(BRICK).apply_scale(1000 if kind == "3mf" else 1)
    brick.export(tmp_path / f"m.{kind}", kind.lower())
    np.testing.assert_allclose(extents(tip(tmp_path, f'<mesh filename="m.{kind}"/>')), BRICK, 1e-6)


def test_collada_is_read_in_its_units_and_not_turned(tmp_path):
    text = trimesh.creation.box(BRICK).export(file_type="dae").decode()
    assert "Y_UP" in text
    (tmp_path / "m.dae").write_text(text.replace("<up_axis>", '<unit meter="0.0254"/><up_axis>'))
    pieces = tip(tmp_path, '<mesh filename="m.dae"/>')
    np.testing.assert_allclose(extents(pieces), np.multiply(BRICK, 0.0254), 1e-6)


def test_a_scale_may_differ_by_axis_and_mirror(tmp_path):
    trimesh.creation.box(bounds=[(0, 0, 0), (100, 100, 100)]).export(tmp_path / "m.stl")
    (piece,) = tip(tmp_path, '<mesh filename="m.stl" scale="0.001 -0.002 0.003"/>')
    np.testing.assert_allclose([piece.min(0), piece.max(0)], [(0, -0.2, 0), (0.1, 0, 0.3)])
    with pytest.raises(InputError, match=r"link 'tip'.*100 m across.*scale of 0.001"):
        tip(tmp_path, '<mesh filename="m.stl"/>')


def test_an_obj_keeps_the_faces_of_every_material(tmp_path):
    corners = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\n"
    text = f"mtllib gone.mtl\n{corners}usemtl a\nf 1 2 3\no second\nusemtl b\nf 1 2 4\n"
    (tmp_path / "m.obj").write_text(text)
    np.testing.assert_allclose(extents(tip(tmp_path, '<mesh filename="m.obj"/>')), 0.1, atol=1e-4)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii"])
def test_an_stl_may_be_padded_and_a_binary_one_may_start_with_solid(tmp_path, kind):
    content = trimesh.creation.box(BRICK).export(file_type=kind)
    content = b"solid" + content[5:] if kind == "stl" else content.upper().encode()
    (tmp_path / "m.stl").write_bytes(content + b"\r\n\0")
    np.testing.assert_allclose(extents(tip(tmp_path, '<mesh filename="m.stl"/>')), BRICK, 1e-6)


def test_a_flat_mesh_is_a_part(tmp_path):
    trimesh.Trimesh([(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0)], [(0, 1, 2)]).export(tmp_path / "m.stl")
    assert outside(np.array([[0.02, 0.02, 0]]), tip(tmp_path, '<mesh filename="m.stl"/>')) < 0


@pytest.mark.parametrize(
    "address",
    [
        "package://my_arm/meshes/a b.stl",
        "model://my_arm/meshes/a b.stl",
        "file://{root}/meshes/a b.stl",
        "file://{root}/meshes/a%20b.stl",
        "{root}/meshes/a b.stl",
        "../meshes/a b.stl",
        "..\\meshes\\a b.stl",
        "meshes/a b.stl",
    ],
)
def test_every_form_of_path_finds_the_mesh(tmp_path, address):
    root = tmp_path / "my_arm-main"
    (root / "meshes").mkdir(parents=True)
    (root / "package.xml").write_text("<package><name>my_arm</name></package>")
    trimesh.creation.box(BRICK).export(root / "meshes/a b.stl")
    pieces = tip(root, f'<mesh filename="{address.format(root=root)}"/>', "urdf/arm.urdf")
    np.testing.assert_allclose(extents(pieces), BRICK, 1e-6)


def test_a_package_is_found_in_a_sourced_workspace(tmp_path, monkeypatch):
    (tmp_path / "install/share/parts").mkdir(parents=True)
    trimesh.creation.box(BRICK).export(tmp_path / "install/share/parts/m.stl")
    mesh = '<mesh filename="package://parts/m.stl"/>'
    with pytest.raises(InputError, match=r"link 'tip': cannot find 'package://parts/m.stl'"):
        tip(tmp_path / "arm", mesh)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    np.testing.assert_allclose(extents(tip(tmp_path / "arm", mesh)), BRICK, 1e-6)


@pytest.mark.parametrize("share", [0.0, 0.3, 0.9])
@pytest.mark.parametrize(
    "kind", ["stl", "stl_ascii", "dae", "ply", "ply_ascii", "off", "glb", "obj"]
)
def test_a_mesh_that_is_cut_short_names_its_link(tmp_path, kind, share):
    suffix = kind.partition("_")[0]
    options = (
        {"file_type": "ply", "encoding": "ascii"} if kind == "ply_ascii" else {"file_type": kind}
    )
    content = trimesh.creation.icosphere(2, 0.1).export(**options)
    content = content.encode() if isinstance(content, str) else content
    (tmp_path / f"m.{suffix}").write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=f"link 'tip': mesh .*m.{suffix}") as caught:
        tip(tmp_path, f'<mesh filename="m.{suffix}"/>')
    assert "\n" not in str(caught.value)


def test_a_link_with_only_a_look_is_still_solid(tmp_path):
    path = urdf(tmp_path, link("base"), link("tip", tag="visual"), joint("j", "base", "tip"))
    np.testing.assert_allclose(extents(pieces_of(load_robot(path), "tip")), 0.05)


def test_a_fine_mesh_is_covered_by_few_vertices(tmp_path):
    ball = trimesh.creation.icosphere(5, 0.03)
    ball.export(tmp_path / "m.ply")
    (piece,) = tip(tmp_path, '<mesh filename="m.ply"/>')
    assert len(piece) < len(ball.vertices) / 10
    assert outside(ball.vertices, [piece]).max() < 1e-8
    assert np.linalg.norm(piece, axis=1).max() < 0.03 + 0.000251


@pytest.mark.parametrize("make", [fork, lambda: trimesh.creation.torus(0.1, 0.015, 24, 8)])
@pytest.mark.parametrize("angles", [(0, 0, 0), (0.4, 0.3, 1.0)])
def test_a_concave_mesh_is_covered_and_its_hollow_left_free(tmp_path, make, angles):
    mesh = make()
    mesh.vertices = Rotation.from_euler("xyz", angles).apply(np.array(mesh.vertices))
    mesh.export(tmp_path / "m.stl")
    pieces = tip(tmp_path, '<mesh filename="m.stl"/>')
    skin, faces = trimesh.sample.sample_surface(mesh, 3000, seed=0)
    under = skin - 0.005 * mesh.face_normals[faces]
    solid = np.vstack([skin, mesh.vertices, under[mesh.contains(under)]])
    assert outside(solid, pieces).max() < 1e-7
    assert outside(np.vstack(pieces), [mesh.vertices]).max() < 1e-7
    assert outside(np.zeros((1, 3)), pieces) > 0.06


def test_a_shelf_as_a_fixture_keeps_its_compartments_to_the_millimetre(tmp_path):
    holes = [
        trimesh.creation.box(bounds=[(-1, y, z), (0.28, y + 0.37, z + 0.47)])
        for y in (0.02, 0.41)
        for z in (0.02, 0.51)
    ]
    shelf = trimesh.boolean.difference(
        [trimesh.creation.box(bounds=[(0, 0, 0), (0.3, 0.8, 1)]), trimesh.util.concatenate(holes)]
    )
    shelf.export(tmp_path / "m.stl")
    pieces = Solid(mesh=str(tmp_path / "m.stl")).pieces(48)
    points = np.random.default_rng(0).uniform(0, (0.3, 0.8, 1), (20_000, 3))
    air = outside(points, [hole.vertices for hole in holes])
    assert outside(points[air > 0], pieces).max() < 1e-7
    assert outside(points[air < -0.001], pieces).min() > 0


def test_the_cache_follows_content_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for size in (0.1, 0.2):
        trimesh.creation.box([size] * 3).export(tmp_path / "m.stl")
        np.testing.assert_allclose(extents(tip(tmp_path, '<mesh filename="m.stl"/>')), size, 1e-6)
    for entry in cache_folder().glob("pieces/*"):
        entry.write_bytes(entry.read_bytes().replace(b"0.1", b"0.0"))
    np.testing.assert_allclose(extents(tip(tmp_path, '<mesh filename="m.stl"/>')), 0.2, 1e-6)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "m.stl"))
    np.testing.assert_allclose(extents(tip(tmp_path, '<mesh filename="m.stl"/>')), 0.2, 1e-6)
