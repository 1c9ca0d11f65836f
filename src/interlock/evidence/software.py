"""What a run says of the software that wrote it."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import interlock
from interlock.evidence import schema
from interlock.records import Role
from interlock.routing import ROUTES

SOFTWARE = "record/software.json"
_DECIDING = ("kernel/*.py", "motion/*.py", "robot/*.py", "world/*.py")


def describe() -> dict[str, Any]:
    kinds = [kind for kind, route in ROUTES.items() if Role.PLANT not in route[0] + route[1]]
    texts = {
        one.__name__: schema.message_text(one)
        for kind in kinds
        for one in (kind, *schema.nested(kind))
    }
    return {"kernel": kernel_digest(), "messages": texts}


@cache
def kernel_digest() -> str:
    """SHA-256 of the code on which verdicts depend. Only the same build repeats every bit."""
    from interlock import _native

    home, found = Path(interlock.__file__).parent, hashlib.sha256()
    found.update(Path(_native.__file__).read_bytes())
    for path in sorted(path for pattern in _DECIDING for path in home.glob(pattern)):
        found.update(path.read_bytes())
    return found.hexdigest()
