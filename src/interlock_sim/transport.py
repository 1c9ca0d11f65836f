"""What `interlock.connect` uses for a scene that has a `sim:` key."""

from interlock.config.scene import Scene
from interlock.pipeline import Pipeline
from interlock_sim.plant import MujocoPlant


def transport(scene: Scene) -> Pipeline:
    if not scene.load_robot().base:
        return Pipeline(scene, MujocoPlant(scene))
    from interlock_sim.mobile.bench import InProcess, make_plant
    from interlock_sim.mobile.plant import Engine

    return InProcess(scene, make_plant(scene, 0, None, Engine.MUJOCO), 0, None)
