"""A base's contacts are counted in a run that no script finished."""

import json

import numpy as np
import pytest

from interlock.config.scene import parse_scene
from interlock.records import Twist, Velocity
from interlock_sim.mobile import navigator
from interlock_sim.mobile.plant import BasePlant
from interlock_sim.run import count_contacts


@pytest.mark.parametrize(("ahead", "contacts"), [(0.5, 1), (1.0, 0)])
@pytest.mark.parametrize("robot", ["turtlebot", "rover"])
def test_a_base_that_is_driven_at_a_crate(tmp_path, robot, ahead, contacts):
    crate = {"name": "crate", "box": [0.3, 0.3, 0.4], "pose": {"position": [ahead, 0, 0]}}
    scene = parse_scene({"robot": robot, "sim": {"objects": [crate]}})
    plant = BasePlant(scene, 3, tmp_path)
    while plant.time < 2:
        plant.drive(Velocity(plant.time, Twist(0.2, 0, 0)))
        plant.step()
    plant.close()
    np.save(tmp_path / navigator.LOG_FILE, np.empty((0, 5)))
    assert count_contacts(scene, tmp_path) == contacts
    assert json.loads((tmp_path / "result.json").read_text()) == {"unpermitted_contacts": contacts}
