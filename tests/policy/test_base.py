import numpy as np
import pytest

from interlock import AuthorityError, Contract, InputError, Pipeline, drive, load_scene
from interlock.records import Cause
from interlock_sim.mobile.plant import BasePlant

ACTION = {"mode": "base_twist", "units": ["cm/s", "deg/s"], "saturation": [-45, 45]}
CONTRACT = Contract(rate=10, actions=[ACTION])


@pytest.fixture
def room(tmp_path):
    scene = load_scene("corridor").model_copy(update={"contract": CONTRACT})
    with Pipeline(scene, BasePlant(scene, 0, tmp_path)) as pipeline:
        yield scene, pipeline


def test_twists_move_the_base_until_a_wall_holds_it(room):
    with drive(*room, contract=CONTRACT) as base:
        with pytest.raises(InputError, match="nan"):
            base.send([[20, 0, 0], [np.nan, 0, 0]])
        assert not base.observe().permitted
        base.send(np.tile([0, 0, -99], (20, 1)))
        base.send([0, 0, 0], dt=0.5)
        assert room[1].plant.pose == pytest.approx([0, 0, -np.pi / 2], abs=0.1)
        for _ in range(80):
            base.send([25, 0, 0])
        seen = base.observe()
    # The wall is 2 m off, and the base's radius is 0.17 m.
    assert -1.83 < room[1].plant.pose[1] < -1.6
    assert seen.receipt.cause is Cause.OCCUPIED and seen.permitted.x < 0.05


def test_the_gate_compares_a_bases_contract_too(room):
    other = Contract(rate=10, actions=[ACTION | {"scale": 2}])
    for contract, words in ((None, "presented none"), (other, r"normalisation \(.*scale")):
        with pytest.raises(AuthorityError, match=words), drive(*room, contract=contract):
            pass
