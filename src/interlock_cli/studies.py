"""`interlock battery transforms`, `swing`, `tray` and `audit`."""

from importlib import import_module
from pathlib import Path
from typing import NoReturn

from interlock.files import write_json
from interlock_cli.report import finish

STUDIES = ("transforms", "swing", "tray", "audit")


def study(name: str, seeds: str | None, out: Path | None, as_json: bool) -> NoReturn:
    from interlock.config.reading import blame
    from interlock.folders import new_folder
    from interlock_sim.battery.plan import seed_range

    module = import_module(f"interlock_sim.studies.{name}")
    with blame("--seeds"):
        chosen = seed_range(seeds or module.SEEDS)
    folder = new_folder(out, name)
    report = module.run(chosen, folder)
    figures = {"result": report.result, "seeds": [chosen.start, chosen.stop], "run": str(folder)}
    figures |= report.figures
    file = folder / "report.json"
    write_json(file, figures)
    lines = [f"{report.result}: {report.lines[0]}", *report.lines[1:], f"report: {file}"]
    finish(figures, lines, as_json)
