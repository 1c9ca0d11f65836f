"""The colours, which the 3D view and the page share."""

Colour = tuple[int, int, int]

ROBOT, PAYLOAD, PART = (226, 230, 238), (250, 176, 60), (255, 82, 82)
OCCUPIED, UNSEEN, FIXTURE = (74, 118, 168), (168, 130, 255), (150, 138, 120)
PROPOSED, EXECUTED = (255, 214, 102), (64, 224, 160)
ACCEPTED, SUBMITTED = (77, 171, 247), (240, 130, 200)
NEAREST, TRUTH, FAINT = (255, 255, 255), (255, 160, 122), (110, 120, 138)
SCAN, GRID = (120, 220, 255), (44, 50, 62)
_TURNS = (EXECUTED, PROPOSED, ACCEPTED, SUBMITTED, UNSEEN, TRUTH)


def nth(number: int) -> Colour:
    """For owners, and for candidate plans."""
    return _TURNS[number % len(_TURNS)]


def css(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)
