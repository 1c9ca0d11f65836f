"""A battery's file: which scenes to run, and what must be shown."""

import hashlib
import json
import re
import unicodedata
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from interlock.config.reading import Section, blame, read_yaml, validate
from interlock.config.scene import Scene, load_scene
from interlock.config.values import Name, NonNegative, Share, require_distinct
from interlock.errors import InputError
from interlock.files import find, shipped
from interlock_sim.config import sim_config

MOST_SEEDS = 100_000


class Kind(StrEnum):
    TASKS = "tasks"
    """The gate must let them finish."""
    HAZARDS = "hazards"
    """The gate must prevent the contact that they make without it."""


class Arm(StrEnum):
    GATE_OFF = "gate_off"
    CONVENTIONAL = "conventional"
    INTERLOCK = "interlock"
    ROUGH = "rough"
    """Interlock on the rough rig, after a survey. It needs outside data, so it runs on request."""

    @property
    def ours(self) -> bool:
        return self in (Arm.INTERLOCK, Arm.ROUGH)


def _file_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)  # macOS writes accents apart from their letters.
    if not re.fullmatch(r"\w[\w .-]{0,49}", name):
        raise ValueError(f"{name!r:.60} names files: use up to 50 letters, digits, _, . and -")
    return name


class Case(Section):
    scene: Name
    """A shipped scene, or a path from the battery file's folder."""
    name: Annotated[str, AfterValidator(_file_name)]
    sim: dict[str, Any] = Field(default_factory=dict)
    """Laid over the scene's `sim:`. Mappings merge, `objects` are added and the rest replaces."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_scene(cls, data: Any) -> Any:
        if isinstance(data, dict) and "scene" in data:
            return {"name": Path(str(data["scene"])).stem, **data}
        return data

    def load(self) -> Scene:
        scene = load_scene(self.scene)
        sim = dict(scene.sim or {})
        for key, value in self.sim.items():
            old = sim.get(key)
            if key == "objects" and isinstance(old, list) and isinstance(value, list):
                value = old + value
            elif isinstance(old, dict) and isinstance(value, dict):
                value = old | value
            sim[key] = value
        return scene.model_copy(update={"sim": sim})

    def described(self) -> dict[str, Any]:
        """Its whole scene as JSON, with every default filled in."""
        scene = self.load()
        said = scene.model_dump(mode="json", exclude={"sim"})
        return said | {"sim": sim_config(scene).model_dump(mode="json")}

    def digest(self) -> str:
        """Covers all that the scene says and its robot's shape, wherever their files lie."""
        scene = self.load()
        robot = scene.load_robot()
        solids = [*scene.fixtures, *([scene.payload] if scene.payload else [])]
        said = scene.model_dump(mode="json", exclude={"robot", "fixtures", "payload"})
        digest = hashlib.sha256(json.dumps([said, scene.sim], sort_keys=True, default=str).encode())
        shapes = [part.vertices for part in robot.parts] + [p for s in solids for p in s.pieces()]
        for array in (
            robot.lower,
            robot.upper,
            robot.max_velocity,
            robot.max_acceleration,
            *shapes,
        ):
            digest.update(array.astype("<f4").tobytes())
        return digest.hexdigest()


class Targets(Section):
    kept: Share = 0.95
    """Of the runs that finish without unpermitted contact with the gate off."""
    kept_in_each: Share = 0.9
    kept_rough: Share = 0.8
    slower: Annotated[NonNegative, Field(le=4)] = 0.25
    """A share too. The bound catches a percentage, which would pass anything."""
    conventional: Share = 0.5
    """If the conventional gate keeps more than this, the scenes are too easy to show anything."""


class Battery(Section):
    kind: Kind
    seeds: str = "0:30"
    cases: tuple[Case, ...] = Field(min_length=1)
    targets: Targets = Targets()

    @model_validator(mode="before")
    @classmethod
    def _seeds_as_text(cls, data: Any) -> Any:
        if isinstance(data, dict) and not isinstance(data.get("seeds") or "", str):
            raise ValueError('seeds: should be a range, such as "0:30"')
        return data

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        require_distinct((case.name for case in self.cases), "cases")
        return self

    @property
    def arms(self) -> tuple[Arm, ...]:
        """Those that can be asked for."""
        return tuple(Arm) if self.kind is Kind.TASKS else (Arm.GATE_OFF, Arm.INTERLOCK)

    @property
    def usual_arms(self) -> tuple[Arm, ...]:
        """Those that run unless others are asked for."""
        return tuple(arm for arm in self.arms if arm is not Arm.ROUGH)


def load_battery(name_or_path: str) -> Battery:
    """Read a shipped battery or a file, and check each of its scenes."""
    path = find(name_or_path, "scenes/batteries")
    battery = validate(Battery, read_yaml(path), path)
    with blame(path, "seeds"):
        seed_range(battery.seeds)
    cases = []
    for case in battery.cases:
        with blame(path, f"case {case.name}"):
            if case.scene not in shipped("scenes"):
                found = find(case.scene, "scenes", path.parent)
                case = case.model_copy(update={"scene": str(found)})
            if sim_config(case.load()).policy is None:
                raise InputError("its scene has no sim.policy to run")
        cases.append(case)
    return battery.model_copy(update={"cases": tuple(cases)})


def seed_range(text: str) -> range:
    """`A:B` is the seeds from A up to, and not including, B."""
    try:
        first, end = map(int, text.split(":"))
    except ValueError:
        first = end = 0
    if not 0 <= first < end <= min(first + MOST_SEEDS, 2**31):
        raise InputError(
            f"{text!r} should be A:B, with 0 <= A < B and at most {MOST_SEEDS:,} seeds"
        )
    return range(first, end)
