"""What a task may change: a scene's `audit:` key, or the file given to `interlock audit`."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from interlock.config.reading import Section, read_yaml, validate
from interlock.config.values import Box, Name, Number, Positive, Vector, only_one

MOST_REGIONS = 100


def _rectangle(corners: tuple[float, ...]) -> tuple[float, ...]:
    if len(corners) != 4:
        raise ValueError(f"should be [x0, y0, x1, y1]; found {len(corners)} numbers")
    x0, y0, x1, y1 = corners
    if x1 - x0 <= 1 or y1 - y0 <= 1 or max(map(abs, corners)) > 1e6:
        shown = ", ".join(f"{value:g}" for value in corners)
        raise ValueError(f"should be pixels, top left corner then bottom right; found [{shown}]")
    return corners


Pixels = Annotated[tuple[Number, ...], AfterValidator(_rectangle)]


class Part(StrEnum):
    """The part that a region plays in a task."""

    TARGET = "target"
    DESTINATION = "destination"
    OTHER = "regions"


class Region(Section):
    """A rectangle of the picture, or a box in the world. A bare list is `pixels`."""

    pixels: Pixels | None = None
    """x0, y0, x1, y1 in the upright first picture, from its top left corner."""
    lower: Vector | None = None
    upper: Vector | None = None
    """Metres along the world's axes."""
    phrase: Name | None = None
    """Words for a locator to find, inside `pixels` if those are given. Bare text is a phrase."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"phrase": data}
        if hasattr(data, "tolist"):
            data = data.tolist()
        if isinstance(data, int | float):
            raise ValueError("should be [x0, y0, x1, y1]; a list of regions is [[x0, y0, x1, y1]]")
        return {"pixels": data} if isinstance(data, list | tuple) else data

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        only_one(self, "pixels", "lower", required=not self.phrase)
        if (self.lower is None) != (self.upper is None):
            raise ValueError("give both lower and upper")
        if self.lower and self.upper:
            validate(Box, {"lower": self.lower, "upper": self.upper}, None)
        return self

    @property
    def corners(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The least and the greatest; empty for a phrase alone."""
        if self.pixels:
            return self.pixels[:2], self.pixels[2:]
        return self.lower or (), self.upper or ()


Regions = Annotated[tuple[Region, ...], Field(max_length=MOST_REGIONS)]


class Allowed(Section):
    """Everything that is not named here is protected."""

    target: Region | None = None
    """Where the thing to be moved starts."""
    destination: Region | None = None
    """Where it should end. With a target, this sets the goal."""
    regions: Regions = ()
    """Anywhere else that may change."""
    occluders: Regions = ()
    """Where an arm or a hand is in either photograph. These are hidden, not allowed."""
    protected: Region | None = None
    """Confines the audit. By default it covers all that the cameras see."""
    tolerance_mm: Annotated[Positive, Field(ge=1, le=100)] = 5.0
    """How far a thing may move, where there is depth."""
    tolerance_px: Annotated[Positive, Field(ge=1, le=1000)] | None = None
    """The same for photographs. By default 1/300 of the longer side, and at least 2."""

    @model_validator(mode="after")
    def _placed(self) -> Self:
        if any(not region.pixels for region in self.occluders):
            raise ValueError("occluders: should be rectangles of pixels")
        if self.protected and self.protected.phrase:
            raise ValueError("protected: should be pixels or a box; no model may choose it")
        return self

    def pixel_tolerance(self, size: Sequence[int]) -> float:
        """`tolerance_px`, or its default for a picture of this size."""
        return self.tolerance_px or max(2.0, max(size) / 300)

    def parts(self) -> Iterator[tuple[Part, Region]]:
        """Every region that may change."""
        if self.target:
            yield Part.TARGET, self.target
        if self.destination:
            yield Part.DESTINATION, self.destination
        for region in self.regions:
            yield Part.OTHER, region

    def everywhere(self) -> list[Region]:
        """Every region that is named, for whatever purpose."""
        named = [region for _, region in self.parts()]
        return [*named, *self.occluders, *filter(None, [self.protected])]


def load_allowed(path: str | Path) -> Allowed:
    """Read a YAML or JSON file."""
    return validate(Allowed, read_yaml(Path(path)), Path(path))
