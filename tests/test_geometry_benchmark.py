"""The kernel's benchmark can fail: its contacts are real, and only a world can reveal them."""

import numpy as np
from benchmarks.geometry import accuracy, cases, contacts
from benchmarks.geometry.arms import convex, gap
from benchmarks.geometry.cells import Kind, Solid
from benchmarks.geometry.depth import CX, CY, FX, FY, Stage
from benchmarks.geometry.rig import Plan, Rig
from benchmarks.geometry.ruler import FAR, Ruler, Sight

from interlock.robot.transforms import shift


def test_the_ruler_skips_no_pair_that_matters():
    cell, rng = cases.make_cell("panda", 0), np.random.default_rng(0)
    ruler, shapes = Ruler(cell.arm, cell.solids), [convex(s.mesh.vertices) for s in cell.solids]
    for q in (cell.arm.random(rng) for _ in range(20)):
        poses = cell.arm.place(q)
        gaps = [gap(p.shape, poses[p.joint], s, np.eye(4)) for p in cell.arm.moving for s in shapes]
        assert abs(ruler(q) - min(*gaps, FAR)) < 1e-6


def test_a_blind_kernel_misses_every_contact():
    rig = Rig(cases.make_cell("panda", 0), noisy=False)
    rig.world.declare_clear([-2] * 3, [2] * 3)
    trials = [*cases.touching_poses("panda", 0, 25), *cases.touching_poses("panda", 0, 25, "rod")]
    assert len(trials) == 50
    assert all(rig.passes(q) for q in trials)


def test_a_board_has_its_true_depth_and_hides_what_is_behind_it():
    arm, camera = cases.make_cell("panda", 0).arm, shift((3, 0, 0))
    board = Solid(Kind.CLUTTER, np.array([0.2, 0.2, 0.02]), shift((3.2, 0.1, 1.01)))
    frame = Stage([board], arm, arm.home).frame(camera)
    v, u = np.nonzero(frame.image() == 1000)
    edges = (u.min(), u.max(), v.min(), v.max())
    np.testing.assert_allclose(edges, (CX + 0.1 * FX, CX + 0.3 * FX, CY, CY + 0.2 * FY), atol=1)
    sight = Sight(arm, [board], [frame], 0.05)
    places = [(3.2, 0.1, 0.999), (3.3, 0.15, 1.5), (3, 0, 1.5), (3, 0, -1)]
    assert [sight.saw(np.array([place])) for place in places] == [True, False, True, False]


def test_the_real_kernel_misses_no_contact():
    rows = list(contacts.missed_contacts(Plan(("panda",), range(1), poses=6, quick=True)))
    assert sum(row["clean_trials"] + row["noisy_trials"] for row in rows) > 60
    assert [row["case"] for row in rows if not row["met"]] == []


def test_the_real_kernel_passes_poses_that_are_well_clear():
    rows = accuracy.false_stops(Plan(("panda",), range(1), poses=6, quick=True))
    wide = [(row["poses"], row["stops"]) for row in rows if row["clearance_mm"] == "20-50"]
    assert wide == [(6, 0), (6, 0)]
