import copy
import json

import numpy as np
import pytest
from support.cell import EVERYWHERE, Cell, open_scene

from interlock import (
    AuthorityError,
    Contract,
    InputError,
    ObservationError,
    connect,
    load_contract,
    load_scene,
)
from interlock.evidence.cell import stored
from interlock.policy.fingerprints import Aspect, fingerprints
from interlock.records import Cause, GateStatus, Phase, Progress, Request

FINGER = "panda_finger_joint1"
CONTRACT = {
    "rate": 20,
    "actions": [
        {"mode": "cartesian_delta", "link": "panda_hand", "units": "mm", "saturation": [-9, 9]},
        {"mode": "gripper", "joints": FINGER, "open": 0, "closed": 100},
    ],
    "observations": [
        {
            "name": "state",
            "source": "joint_position",
            "order": ["panda_joint4", FINGER, "panda_joint2"],
            "shape": [3],
            "units": "deg",
            "max_age": 0.1,
        },
        {"name": "tool", "source": "tool_pose", "shape": [7], "units": "mm", "max_age": 0.1},
        {
            "name": "force",
            "shape": [2],
            "order": ["a", "b"],
            "bounds": [0, [0.1, 5]],
            "max_age": 0.2,
        },
    ],
}


def changed(section, index, **keys):
    data = copy.deepcopy(CONTRACT)
    if keys:
        data[section][index] |= keys
    else:
        data[section].reverse()
    return data


CHANGES = [
    (Aspect.SCHEMA, changed("actions", 0, units="cm"), r"units is \[\"mm\""),
    (Aspect.SCHEMA, changed("actions", 0, relative_to="observation"), "relative_to"),
    (Aspect.SCHEMA, CONTRACT | {"rate": 30}, "rate is 20.0 in the scene's and 30.0"),
    (Aspect.SCHEMA, changed("observations", 2, max_age=9), "max_age"),
    (Aspect.ORDER, changed("actions", 0), "actions.order"),
    (Aspect.ORDER, changed("observations", 0), "observations.order"),
    (Aspect.ORDER, changed("observations", 2, order=["b", "a"], bounds=[0, [5, 0.1]]), "force"),
    (Aspect.NORMALISATION, changed("actions", 0, scale=[1, 1, -1, 1, 1, 1]), r"\[z\].scale"),
    (Aspect.NORMALISATION, changed("actions", 0, saturation=None), "saturation"),
    (Aspect.NORMALISATION, changed("actions", 1, open=100, closed=0), "open"),
    (Aspect.NORMALISATION, changed("observations", 0, offset=1), "offset"),
    (Aspect.FRAME, changed("actions", 0, frame="tool"), "frame"),
    (Aspect.FRAME, changed("actions", 0, tool={"position": [0, 0, 0.1]}), "tool"),
    (Aspect.FRAME, changed("observations", 1, frame="world"), "frame is absent"),
]


@pytest.mark.parametrize(("aspect", "data", "detail"), CHANGES)
def test_the_gate_admits_no_mismatch_and_names_its_one_aspect(aspect, data, detail):
    cell = Cell(open_scene(contract=CONTRACT))
    with (
        pytest.raises(AuthorityError, match=rf"in its {aspect} \(.*{detail}") as refusal,
        connect(cell.scene, cell, contract=Contract(**data)),
    ):
        pass
    assert refusal.value.cause is Cause.CONTRACT
    assert all(status.phase is not Phase.OWNED for status in cell.all(GateStatus))


def test_it_is_the_gates_scene_that_counts():
    cell = Cell(open_scene(contract=CONTRACT))
    with pytest.raises(AuthorityError, match="presented none"), connect(open_scene(), cell):
        pass
    other = open_scene(contract=CONTRACT | {"rate": 5})
    with (
        pytest.raises(AuthorityError, match="schema"),
        connect(other, cell, contract=other.contract),
    ):
        pass
    with connect(open_scene(), cell, contract=Contract(**CONTRACT)) as arm:
        arm.send([0, 0, 50, 0, 0, 0, 100])
        assert arm.wait().progress is Progress.DONE
    lift = np.diff(cell.robot.pose([cell.robot.home, cell.q], "panda_hand")[:, 2, 3])
    assert (lift[0], cell.q[7]) == pytest.approx((0.009, 0), abs=1e-5)
    assert cell.last(Request).contract == fingerprints(cell.scene.contract)


def test_spelling_changes_no_fingerprint(tmp_path):
    spelt = changed("actions", 0, units=["rad", "mm"], scale=[1] * 6, offset=-0.0, frame="base")
    spelt["actions"][0]["tool"] = {"quaternion_xyzw": [0, 0, 0, 1]}
    text = json.dumps(spelt, indent=2, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "policy.yaml").write_bytes(text.encode("utf-8-sig"))
    scene = {"robot": "panda", "clear": EVERYWHERE, "contract": ".\\policy.yaml"}
    (tmp_path / "cell.yaml").write_text(json.dumps(scene))
    scene = load_scene(tmp_path / "cell.yaml")
    scene.save(tmp_path / "saved.yaml")
    (tmp_path / "policy.yaml").unlink()
    for one in (scene, load_scene(tmp_path / "saved.yaml"), stored(scene)):
        assert fingerprints(one.contract) == fingerprints(Contract(**CONTRACT))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (changed("actions", 0, mode="torque"), r"actions\[0\].mode: the mode 'torque' is not supp"),
        (changed("actions", 0, units="inch"), "unknown unit 'inch'"),
        (changed("actions", 0, units=["mm", "m"]), "at most one"),
        (changed("actions", 0, scale=[1, 2]), "scale: should have 1 or 6"),
        (changed("actions", 0, saturation=[1, -1]), "lowest, highest"),
        (changed("actions", 0, link="hand"), "unknown link 'hand'"),
        (changed("actions", 0, rotation="held", units="deg"), "none of these columns"),
        (changed("actions", 1, scale=2), "scale: does not apply"),
        (changed("actions", 1, joints="panda_joint1"), "unknown gripper joint"),
        (changed("actions", 1, names="x"), "'x' is used twice"),
        (CONTRACT | {"actions": [{"mode": "base_twist"}]}, "has no `base`"),
        (changed("observations", 0, shape=[4]), "order: should be 4"),
        (changed("observations", 2, max_age=None), "max_age: missing"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, data, words):
    (tmp_path / "policy.yaml").write_text(json.dumps(data))
    with pytest.raises(InputError, match=words) as error:
        open_scene(contract=load_contract(tmp_path / "policy.yaml"))
    assert "\n" not in str(error.value)


@pytest.fixture(scope="module")
def arm():
    cell = Cell()
    with connect(cell.scene, cell, contract=Contract(**CONTRACT)) as owner:
        yield owner


def test_leaves_come_in_the_contracts_order_and_units(arm):
    force = np.float32([0.1, 5])
    leaves = arm.observe({"force": (force, arm.now())}).leaves
    assert list(leaves) == ["state", "tool", "force"]
    assert leaves["state"] == pytest.approx([-135, 0, -45], abs=1e-3)
    # Franka's "ready" pose, with the hand pointing down.
    assert np.abs(leaves["tool"]) == pytest.approx([306.9, 0, 590.3, 1, 0, 0, 0], abs=0.1)
    assert leaves["force"] is force


@pytest.mark.parametrize(
    ("readings", "words"),
    [
        ({}, "force is missing"),
        ({"force": ([0, 1], 0), "froce": ([0, 1], 0)}, "unknown leaf 'froce'"),
        ({"force": ([0, 1], 0), "state": ([0, 0, 0], 0)}, "unknown leaf 'state'"),
        ({"force": ([0], 0)}, r"shape \(1,\), not \(2,\)"),
        ({"force": ([0, np.nan], 0)}, r"not finite: nan at \[1\] \(b\)"),
        ({"force": ([0, None], 0)}, "not all numbers"),
        ({"force": ([0.2, 1], 0)}, r"out of bounds: 0.2 at \[0\] \(a\)"),
        ({"force": ([0, -1e-9], 0)}, "out of bounds"),
        ({"force": ([0, 1], 0.25)}, "s old"),
        ({"force": ([0, 1], -1)}, "s old"),
        ({"force": ([0, 1], np.nan)}, "s old"),
    ],
)
def test_a_bad_observation_is_refused_whole(arm, readings, words):
    with pytest.raises(ObservationError, match=words):
        arm.observe({name: (value, arm.now() - age) for name, (value, age) in readings.items()})
