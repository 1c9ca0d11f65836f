"""The contract file: what a policy's actions mean, and what it must be shown."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from interlock.config.actions import (
    Action,
    ActionMode,
)
from interlock.config.observations import (
    GLOBAL_MAPS,
    LOCAL_MAPS,
    MAPPED,
    Leaf,
)
from interlock.config.reading import Section, read_yaml, validate
from interlock.config.terrain import Terrain
from interlock.config.values import Positive, require_distinct
from interlock.files import expanded


class Contract(Section):
    rate: Annotated[Positive, Field(ge=0.1, le=1000.0)]
    """Rows a second."""
    actions: tuple[Action, ...]
    """In the order of their columns."""
    observations: tuple[Leaf, ...] = ()
    terrain: Terrain | None = None
    """For a base whose policy is shown height maps."""

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(column for action in self.actions for column in action.columns)

    @property
    def drives_base(self) -> bool:
        return self.actions[0].mode is ActionMode.BASE_TWIST

    @field_validator("actions")
    @classmethod
    def _one_domain(cls, actions: tuple[Action, ...]) -> tuple[Action, ...]:
        if not actions:
            raise ValueError("should list at least one action")
        if len(actions) > 1 and any(action.mode is ActionMode.BASE_TWIST for action in actions):
            raise ValueError("base_twist stands alone: an owner moves the arm or the base")
        return actions

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        require_distinct(self.columns, "actions")
        require_distinct((leaf.name for leaf in self.observations), "observations")
        return self

    @model_validator(mode="after")
    def _has_terrain(self) -> Self:
        terrain, sources = self.terrain, {leaf.source for leaf in self.observations}
        if terrain and not (self.drives_base and sources & MAPPED):
            raise ValueError("terrain: needs a base_twist action, and a leaf from the height map")
        for key, given, users in (
            ("terrain", terrain, MAPPED),
            ("terrain.area", terrain and terrain.area, GLOBAL_MAPS),
            ("terrain.window", terrain and terrain.window, LOCAL_MAPS),
        ):
            if not given and sources & users:
                raise ValueError(f"{key}: missing; the source {min(sources & users)} needs it")
        return self


def load_contract(path: str | Path) -> Contract:
    file = expanded(path)
    return validate(Contract, read_yaml(file), file)
