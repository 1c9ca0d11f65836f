"""What `interlock.connect` uses for a scene that has a `sim:` key."""

from interlock.config.scene import Scene
from interlock.pipeline import Pipeline
from interlock_sim.plant import MujocoPlant


def transport(scene: Scene) -> Pipeline:
    return Pipeline(scene, MujocoPlant(scene))
