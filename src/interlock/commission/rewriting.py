"""Writes a surveyed scene: the user's own file, comments and all, with the measured values."""

import json
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from interlock.commission.survey import Survey
from interlock.errors import InputError

_MEASURED = {"pose", "link", "noise", "position_error", "angle_error", "timestamp_error"}
_PROPOSALS = """\
# Proposed by `interlock survey`: no camera sees these, so something may be in them.
# Remove the # from each that you have seen to be empty, and that will stay so."""
_VIEWS = """\
# What the cameras saw from each pose, which fills the holes beside things. Remove the # from
# `views` if nothing will be put where it showed empty space and the cameras cannot now see."""


def views_file(out: Path) -> Path:
    return out.with_suffix(".views.npz")


def write(found: Survey, out: Path, sim: dict[str, Any] | None = None) -> None:
    """`sim` replaces the scene's own. Neither `out` nor `views_file(out)` may exist."""
    scene, yaml = found.scene, YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 200
    assert scene.source
    data = yaml.load(scene.source.read_bytes())
    data.fa.set_block_style()
    if out.absolute().parent.resolve() != scene.source.parent.resolve():
        _repoint(data, scene.model_dump(mode="json"))
    for index, camera in enumerate(scene.cameras):
        values = camera.model_dump(mode="json", include=_MEASURED, exclude_none=True)
        entry = data["cameras"][index]
        entry.pop("tf_frame", None)
        entry.update(values | {"pose": _flow(values["pose"])})
    if scene.tracking:
        data["tracking"] = _flow(scene.tracking.model_dump())
    if sim is not None:
        data["sim"]["cameras"] = {name: _flow(one) for name, one in sim["cameras"].items()}
    # Last in the file, so that a proposal needs nothing but its # removed.
    data.pop("clear", None)
    data.pop("views", None)
    text = StringIO()
    yaml.dump(data, text)
    kept, proposed = (
        [f"  - {{lower: {list(box.lower)}, upper: {list(box.upper)}}}" for box in boxes]
        for boxes in (scene.clear, found.proposals)
    )
    lines = ["", "clear:", *kept, *[_PROPOSALS] * bool(proposed), *(f"#{one}" for one in proposed)]
    if found.has_views:
        found.write_views(views := views_file(out))
        lines = ["", _VIEWS, f"#views: {json.dumps(views.name, ensure_ascii=False)}", *lines]
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text.getvalue() + "\n".join(lines) + "\n")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from None


def _repoint(data: Any, loaded: Any) -> None:
    """Text that loading turned into a full path must stay so in another folder."""
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        value = loaded.get(key) if isinstance(loaded, dict) else loaded[key]
        if isinstance(data[key], str) and isinstance(value, str):
            data[key] = value
        elif isinstance(data[key], dict | list) and isinstance(value, dict | list):
            _repoint(data[key], value)


def _flow(values: dict[str, Any]) -> CommentedMap:
    mapping = CommentedMap(values)
    mapping.fa.set_flow_style()
    return mapping
