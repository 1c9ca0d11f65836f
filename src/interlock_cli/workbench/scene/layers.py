"""What the user may show or hide."""

from enum import StrEnum


class Layer(StrEnum):
    OCCUPIED = "Occupied space"
    UNSEEN = "Unseen space"
    ALL_UNSEEN = "Unseen, far off"
    PATHS = "Paths"
    NEAREST = "Nearest points"
    CAMERAS = "Cameras"


USUAL = frozenset(Layer) - {Layer.ALL_UNSEEN}
