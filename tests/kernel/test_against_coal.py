"""Seeded properties of the continuous check, on random linkages, with coal as the truth."""

from dataclasses import replace

import numpy as np
import pytest
from support.linkages import JOINTS, Truth, linkage, lump, place, random_pose

from interlock import Kernel, Outcome, World
from interlock.convex import CUBE
from interlock.robot.model import JointKind, Link, Part, Robot

# How far the kernel may overstate an obstacle: rounding, or a cell's diagonal and a pointed tip.
SLACK = {"self": 2e-4, "fixture": 2e-4, "cells": 4e-3}


def stage(seed, against):
    rng = np.random.default_rng([seed, *against.encode()])
    robot, obstacles = linkage(rng), []
    if against != "self":
        robot = replace(robot, self_pairs=())
        for _ in range(6):
            pose = place(robot, rng.uniform(-3, 3, JOINTS))["4"]
            obstacles.append(lump(rng, 0.1) + pose[:3, 3])
    world = World(robot)
    world.declare_clear(*world.bounds)
    for vertices in obstacles:
        world.occupy(vertices) if against == "cells" else world.declare_fixture("post", vertices)
    return rng, Kernel(robot, world), Truth(robot, obstacles)


def poses_at(truth, rng, distance, count):
    """Configurations at a signed distance from contact, found by bisection."""
    draws = [(truth(q), q) for q in rng.uniform(-3, 3, (120, JOINTS))]
    hits, frees = [q for d, q in draws if d < distance], [q for d, q in draws if d > 0.01]
    found = []
    for near, free in list(zip(hits, frees, strict=False))[:count]:
        for _ in range(18):
            q = (near + free) / 2
            near, free = (q, free) if truth(q) < distance else (near, q)
        found.append(near)
    return found


def tangent(truth, rng, q):
    slope = np.array([truth(q + step) - truth(q - step) for step in 1e-4 * np.eye(JOINTS)])
    direction = rng.normal(size=JOINTS)
    direction -= slope * (slope @ direction) / (slope @ slope + 1e-30)
    return direction / np.abs(direction).max()


def at(rows, s):
    return np.array([np.interp(s, range(len(rows)), column) for column in rows.T])


@pytest.mark.parametrize("against", SLACK)
def test_a_graze_anywhere_along_a_path_is_never_clear(against):
    only_between_rows = 0
    for seed in range(10):
        rng, kernel, truth = stage(seed, against)
        for q in poses_at(truth, rng, -2e-5, 5):
            for length in (0.01, 0.3, 2.5):
                direction, share = tangent(truth, rng, q) * length, rng.random()
                rows = np.array([q - share * direction, q + (1 - share) * direction])
                verdict = kernel.check_path(rows)
                assert verdict.outcome == Outcome.BLOCKED
                assert verdict.safe < share
                only_between_rows += min(map(truth, rows)) > SLACK[against]
    assert only_between_rows >= 5


@pytest.mark.parametrize("against", SLACK)
def test_one_stray_row_among_many_is_found(against):
    found = 0
    for seed in range(10):
        rng, kernel, truth = stage(seed, against)
        for q in poses_at(truth, rng, -2e-5, 3):
            away = max((q + rng.normal(0, 0.1, JOINTS) for _ in range(20)), key=truth)
            if truth(away) < SLACK[against]:
                continue
            rows, stray = np.tile(away, (rng.integers(20, 400), 1)), rng.integers(1, 19)
            rows[stray] = q
            assert kernel.check_path(rows).safe_steps == stray
            found += 1
    assert found >= 10


@pytest.mark.parametrize("against", SLACK)
def test_a_path_is_clear_up_to_where_it_is_refused_and_touches_there(against):
    outcomes = []
    for seed in range(10):
        rng, kernel, truth = stage(seed, against)
        for _ in range(12):
            steps = rng.normal(0, rng.choice((0.02, 0.2)), (rng.integers(2, 30), JOINTS))
            rows = rng.uniform(-3, 3, JOINTS) + (steps + rng.normal(0, 0.05, JOINTS)).cumsum(0)
            verdict = kernel.check_path(rows.clip(-8, 8))
            outcomes.append(verdict.outcome)
            if not verdict:
                assert truth(verdict.q) < SLACK[against]
            if verdict.safe > 0:
                assert min(truth(at(rows, s)) for s in np.linspace(0, verdict.safe, 25)) > 0
    assert min(outcomes.count(Outcome.CLEAR), outcomes.count(Outcome.BLOCKED)) >= 10


@pytest.mark.parametrize("against", SLACK)
def test_clearance_is_coals_distance_and_margins_agree_with_it(against):
    for seed in range(6):
        rng, kernel, truth = stage(seed, against)
        for q in poses_at(truth, rng, 0.008, 4):
            near = kernel.clearance(q, own=True)
            assert truth(q) - SLACK[against] < near.distance < truth(q) + 1e-4
            assert np.linalg.norm(near.point - near.other_point) == pytest.approx(
                near.distance, abs=1e-5
            )
            assert not kernel.check_margins([q], truth(q) + 1e-4, truth(q) + 1e-4)
            assert kernel.check_margins([q], near.distance - 2e-4, near.distance - 2e-4)


def test_kinematics_and_levers_match_an_independent_chain():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        robot = linkage(rng)
        q, step = rng.uniform(-7, 7, JOINTS), rng.normal(0, 0.01, JOINTS)
        before, after = place(robot, q), place(robot, q + step)
        assert np.allclose(robot.poses(q), list(before.values()), atol=1e-12)
        for part in robot.parts:
            moved = (
                np.c_[part.vertices, np.ones(len(part.vertices))]
                @ (after[part.link] - before[part.link]).T
            )
            assert np.linalg.norm(moved, axis=1).max() <= robot.levers @ np.abs(step)


def test_moving_the_base_and_the_obstacles_together_changes_no_verdict():
    rng = np.random.default_rng(0)
    robot, base = replace(linkage(rng), self_pairs=()), random_pose(rng, 3.0)
    post = lump(rng, 0.2) + place(robot, np.zeros(JOINTS))["4"][:3, 3]
    kernels = []
    for pose in (np.eye(4), base):
        world = World(robot, pose)
        world.declare_clear(*world.bounds)
        world.declare_fixture("post", post @ pose[:3, :3].T + pose[:3, 3])
        kernels.append(Kernel(robot, world))
    paths = rng.uniform(-2, 2, (60, 3, JOINTS))
    here, there = ([verdict.safe for verdict in kernel.check_paths(paths)] for kernel in kernels)
    assert here == pytest.approx(there, abs=0.01)
    assert len(set(here)) > 5


@pytest.mark.parametrize("exact", [True, False], ids=["fixture", "cells"])
@pytest.mark.parametrize(
    "blade", [0.001 * CUBE + (0.3, 0, 0), CUBE * (0.301, 0.001, 0.001)], ids=["bead", "propeller"]
)
def test_a_speck_anywhere_on_a_turning_tips_circle_is_hit(blade, exact):
    """The bead's path curves away from its tangents; the propeller's centre never moves."""
    links = (Link("hub"), Link("blade", 0, kind=JointKind.REVOLUTE, index=0))
    one = np.ones(1)
    robot = Robot(
        "fan", ("j",), links, (Part("blade", "blade", blade),), -9 * one, 9 * one, one, one, one
    )
    for angle in np.linspace(0.1, 2.9, 15):
        world = World(robot)
        world.declare_clear(*world.bounds)
        speck = 0.3 * np.array([np.cos(angle), np.sin(angle), 0]) + 1e-4 * CUBE
        world.declare_fixture("speck", speck) if exact else world.occupy(speck)
        verdict = Kernel(robot, world).check_path([[0.0], [3.0]])
        assert angle - 0.015 < 3 * verdict.safe < angle
