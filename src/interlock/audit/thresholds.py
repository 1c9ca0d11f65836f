"""The auditor's thresholds. A result names the set that it used."""

import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import Field

from interlock.config.reading import Section, read_yaml, validate
from interlock.config.values import Name, Positive


class Thresholds(Section):
    """Each is a floor, to which a pair's own noise is added. Raising one hides fainter changes."""

    label: Name = "default"
    brightness: Annotated[Positive, Field(le=0.08)] = 0.02
    """In log brightness against the surroundings. An edge gives about a quarter of its contrast."""
    colour: Annotated[Positive, Field(le=0.16)] = 0.04
    """The same for the differences between channels, as a share of brightness."""
    depth: Annotated[Positive, Field(le=0.005)] = 0.001
    """Metres at 1 m. It grows with the square of depth."""

    @property
    def name(self) -> str:
        """The label and a digest of the values, so that an edited set has another name."""
        values = self.model_dump_json(exclude={"label"}).encode()
        return f"{self.label}-{hashlib.sha256(values).hexdigest()[:8]}"


def load_thresholds(path: str | Path) -> Thresholds:
    return validate(Thresholds, read_yaml(Path(path)), Path(path))
