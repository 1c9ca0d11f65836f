"""`interlock audit`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from interlock.errors import InputError
from interlock.files import file_errors
from interlock.result import Result
from interlock_cli.report import JsonFlag, finish

if TYPE_CHECKING:
    from interlock.audit import Allowed, Thresholds
    from interlock.audit.episodes import Episode


def audit(
    before: Annotated[
        Path,
        typer.Argument(metavar="BEFORE", help="A picture, an RGB-D snapshot, or a folder of them."),
    ],
    after: Annotated[
        Path | None, typer.Argument(metavar="[AFTER]", help="The same, unless BEFORE holds both.")
    ] = None,
    allowed: Annotated[
        Path | None, typer.Option(help="What may change, as `regions: [[x0, y0, x1, y1]]`.")
    ] = None,
    proposal: Annotated[
        Path | None, typer.Option(help="A model's or a client's regions. They may only narrow.")
    ] = None,
    thresholds: Annotated[Path | None, typer.Option(help="A file from --calibrate.")] = None,
    calibrate: Annotated[
        Path | None,
        typer.Option(help="Write thresholds to this new file, from pairs in which nothing moved."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="A new picture or folder. By default, a folder under runs/."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say whether anything moved that the task did not allow."""
    from interlock.audit import Thresholds, draw, load_thresholds
    from interlock.audit import audit as run
    from interlock.audit.episodes import episodes
    from interlock.audit.reading import load_snapshot
    from interlock.config.allowed import load_allowed

    stated = load_allowed(allowed) if allowed else None
    frozen = load_thresholds(thresholds) if thresholds else Thresholds()
    if before.is_dir():
        if proposal:
            raise InputError("--proposal is for one pair; give each episode its NAME_allowed.yaml")
        if calibrate:
            _calibrate(episodes(before, after), stated, calibrate, as_json)
        _folder(episodes(before, after), stated, frozen, out, as_json)
    if calibrate:
        raise InputError("--calibrate needs a folder of pairs in which nothing moved")
    first = load_snapshot(before)
    if after is None or stated is None:
        raise InputError("give BEFORE, AFTER and --allowed; `regions: []` allows no change")
    last = load_snapshot(after)
    report = run(first, last, stated, proposal=proposal, thresholds=frozen)
    picture = _picture(out)
    draw(first, last, report, picture)
    lines = [*report.lines(), f"  picture    {picture}"]
    finish(report.to_json() | {"picture": picture}, lines, as_json)


def _picture(out: Path | None) -> Path:
    from interlock.audit.reading import PICTURES
    from interlock.folders import new_folder

    if out is None or out.suffix.lower() not in PICTURES:
        return new_folder(out, "audit") / "audit.png"
    if out.exists():
        raise InputError(f"{out} exists; choose another name with --out")
    return out.absolute()


def _folder(
    found: list["Episode"],
    stated: "Allowed | None",
    thresholds: "Thresholds",
    out: Path | None,
    as_json: bool,
) -> NoReturn:
    from interlock.audit import audit as run
    from interlock.audit import draw
    from interlock.audit.reading import load_snapshot
    from interlock.folders import new_folder

    if stated is None and not any(episode.allowed for episode in found):
        raise InputError("give --allowed, or each episode its own NAME_allowed.yaml")
    folder = new_folder(out, "audit")
    reports: list[dict[str, Any]] = []
    for episode in found:
        try:
            first, last = map(load_snapshot, _pair(episode))
            if (allowed := stated or episode.allowed) is None:
                raise InputError("it has no allowed file")
            proposal = episode.allowed if stated else None
            report = run(first, last, allowed, proposal=proposal, thresholds=thresholds)
            draw(first, last, report, picture := folder / f"{episode.name}.png")
            content = report.to_json() | {"picture": picture}
        except InputError as error:
            # One bad episode costs none of the others.
            content = {"result": Result.UNKNOWN, "summary": str(error), "error": str(error)}
        reports.append({"name": episode.name, **content})
    counts = Counter(one["result"] for one in reports)
    result, width = Result.worst(counts), max(len(episode.name) for episode in found)
    lines = [
        f"audit: {result}: " + ", ".join(f"{counts[one]} {one}" for one in Result),
        *(f"  {one['name']:<{width}}  {one['result']:<8} {one['summary']}" for one in reports),
        f"  thresholds {thresholds.name}",
        f"  pictures   {folder}",
    ]
    summary = {"result": result, "counts": {one: counts[one] for one in Result}, "run": folder}
    finish(summary | {"episodes": reports}, lines, as_json)


def _pair(episode: "Episode") -> tuple[Path, Path]:
    if not (episode.before and episode.after):
        raise InputError(f"{episode.name} has no {'after' if episode.before else 'before'} file")
    return episode.before, episode.after


def _calibrate(
    found: list["Episode"], stated: "Allowed | None", file: Path, as_json: bool
) -> NoReturn:
    from ruamel.yaml import YAML

    from interlock.audit import calibrate

    if file.exists():
        raise InputError(f"{file} exists; thresholds are frozen, so choose another name")
    pairs = [(str(before), str(after)) for before, after in map(_pair, found)]
    fitted = calibrate(pairs, file.stem, stated.protected if stated else None)
    thresholds = fitted.thresholds
    with file_errors(file):
        YAML(typ="safe", pure=True).dump(thresholds.model_dump(), file)
    report = {
        "result": fitted.result,
        "thresholds": {"name": thresholds.name, **thresholds.model_dump()},
        "groups": fitted.groups,
        "fitted": [found[index].name for index in fitted.fitted],
        "held_out": {found[index].name: result for index, result in fitted.held_out.items()},
    }
    lines = [f"{fitted.result}: {fitted.summary()}", f"wrote {thresholds.name} to {file}"]
    finish(report, lines, as_json)
