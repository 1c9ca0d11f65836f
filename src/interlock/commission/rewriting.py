"""Writes a surveyed scene: the user's own file, comments and all, with the measured values."""

import json
import re
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from interlock.commission.survey import Survey
from interlock.files import file_errors

_MEASURED = {"pose", "link", "noise", "position_error", "angle_error", "timestamp_error"}
_PROPOSALS = """\
# Proposed by `interlock survey`: no camera sees these, so something may be in them.
# Remove the # from each that you have seen to be empty, and that will stay so.
"""
_VIEWS = """\
# What the cameras saw from each pose, which fills the holes beside things. Remove the # from
# `views` if nothing will be put where it showed empty space and the cameras cannot now see.
"""
_PLACE = "the-place-of-the-proposals"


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
        if entry.merge:  # It must not inherit a link that another camera has just been given.
            entry["link"] = None
        entry.update(values | {"pose": _flow(values["pose"])})
    if scene.tracking:
        data["tracking"] = _flow(scene.tracking.model_dump())
    if sim is not None:
        data["sim"]["cameras"] = {name: _flow(one) for name, one in sim["cameras"].items()}
    data.pop("views", None)
    # The proposals go into the user's own list, so that one needs nothing but its # removed.
    data["clear"] = data.get("clear") or CommentedSeq()
    data["clear"].insert(0, _PLACE)
    data["clear"].fa.set_block_style()
    dumped = StringIO()
    yaml.dump(data, dumped)
    boxes = [f"#  - {{lower: {list(b.lower)}, upper: {list(b.upper)}}}\n" for b in found.proposals]
    proposed = "".join([_PROPOSALS, *boxes] if boxes else [])
    # An earlier survey's offers, and the starter file's example, would pass for this one's.
    text = dumped.getvalue().replace(_PROPOSALS, "").replace(_VIEWS, "")
    text = re.sub(r"(?m)^#(  - \{lower: |views: ).*\n", "", text)
    text = re.sub(rf"(?m)^ *- +{_PLACE}\n", proposed, text)
    if found.has_views:
        found.write_views(views := views_file(out))
        text += f"\n{_VIEWS}#views: {json.dumps(views.name, ensure_ascii=False)}\n"
    with file_errors(out), out.open("x", encoding="utf-8") as file:
        file.write(text)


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
