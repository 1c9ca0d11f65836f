"""`interlock battery`."""

import signal
import sys
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from interlock.errors import InputError
from interlock_cli.report import JsonFlag, finish, needs_opengl, needs_ros, printable
from interlock_cli.studies import STUDIES, study

if TYPE_CHECKING:
    from interlock_sim.battery.pools import Pool
    from interlock_sim.battery.runner import Ledger
    from interlock_sim.battery.trial import Order, Trial


def battery(
    name: Annotated[str, typer.Argument(help="A shipped battery, a path, or diff.")],
    reports: Annotated[
        list[Path] | None, typer.Argument(help="After diff: two batteries' folders, old then new.")
    ] = None,
    seeds: Annotated[str | None, typer.Option(metavar="A:B", help="From A, up to B.")] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="CASE", help="Repeatable.")] = None,
    arm: Annotated[
        list[str] | None,
        typer.Option(help="gate_off, conventional, interlock or rough. Repeatable."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder, or one to resume.")] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep all runs, not just lost ones.")
    ] = False,
    graph: Annotated[bool, typer.Option("--graph", help="Run Interlock through ROS.")] = False,
    sim: Annotated[str, typer.Option(help="For nav: mujoco or gazebo.")] = "mujoco",
    jobs: Annotated[int | None, typer.Option(min=1, max=1024, help="Runs at a time.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    ssh: Annotated[
        str | None, typer.Option(metavar="ALIAS", help="Run on this host of your SSH config.")
    ] = None,
    ssh_setup: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="That host's setup.bash, if its login lacks Interlock."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run scenes over seeds, with the gate and without, and report rates with intervals.

    `interlock battery diff OLD NEW` compares two, run by run.
    """
    if name in STUDIES and not reports:
        if only or arm or keep or graph or sim != "mujoco" or jobs or scheduler or ssh or ssh_setup:
            raise InputError(f"{name} takes only --seeds, --out and --json")
        if name == "audit":
            needs_opengl()
        study(name, seeds, out, as_json)
    needs_opengl()
    if name == "diff" or reports:
        _diff(name, reports or [], as_json)
    if name == "nav":
        from interlock_cli.nav import nav

        if arm or jobs or scheduler or ssh or ssh_setup:
            raise InputError("nav takes only --seeds, --only, --out, --keep, --graph and --sim")
        nav(seeds or "0:1", only or [], out, keep, graph, sim, as_json)
    if sim != "mujoco":
        raise InputError("--sim: only the nav battery has another simulator")

    from interlock.config.reading import blame, choose
    from interlock_sim.battery import plan, report, runner, source

    whole = plan.load_battery(name)
    with blame("--only"):
        names = [choose("case", one, (case.name for case in whole.cases)) for one in only or ()]
    with blame("--arm"):
        arms = [choose("arm", one, map(str, whole.arms)) for one in arm or ()]
    if plan.Arm.ROUGH in arms:
        from interlock_sim.battery.rough import hole_masks

        hole_masks()
    arms = arms or list(whole.usual_arms)
    with blame("--seeds"):
        seed_range = plan.seed_range(seeds or whole.seeds)
    if graph:
        needs_ros()
    cases = tuple(case for case in whole.cases if case.name in names or not names)
    chosen = whole.model_copy(update={"cases": cases})
    wanted = runner.orders(chosen, seed_range, [a for a in whole.arms if a in arms], graph)

    title, before, commit = Path(name).stem, source.host(), source.commit()
    with ExitStack() as folder:
        with _pool(jobs, graph, scheduler, ssh, ssh_setup) as pool:
            ledger = folder.enter_context(runner.open_ledger(out, title, whole, graph))
            _work(ledger, wanted, pool, keep)
        trials = ledger.trials()
        every = [seed_range[0], seed_range[-1], *(trial.seed for trial in trials)]
        provenance = ledger.manifest | {
            "commit": commit,
            "seeds": [min(every), max(every) + 1],
            "configuration": whole.model_dump(mode="json"),
            "pool": "dask" if scheduler else "ssh" if ssh else "local",
            "host": {"before": before, "after": source.host()},
        }
        summary = report.summarise(title, whole, trials, ledger.missing(wanted), provenance)
        summary.write(ledger.folder)
    page = ledger.folder / report.HTML_FILE
    lines = [*summary.lines(), f"report: {page}"]
    finish(summary.to_json() | {"run": ledger.folder, "report": page}, lines, as_json)


def _pool(
    jobs: int | None, graph: bool, scheduler: str | None, ssh: str | None, setup: str | None
) -> AbstractContextManager["Pool"]:
    from interlock_sim.battery import pools, source

    if scheduler and ssh:
        raise InputError("give --scheduler or --ssh, not both")
    if setup and not ssh:
        raise InputError("--ssh-setup needs --ssh")
    if scheduler:
        return pools.dask(scheduler, jobs)
    if ssh:
        return pools.ssh(ssh, jobs or 2, setup)
    # A graph is seven processes already.
    return pools.local(jobs or max(source.cores() // (4 if graph else 1), 1))


def _work(ledger: "Ledger", wanted: list["Order"], pool: "Pool", keep: bool) -> None:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True) as bar:
        done = len(wanted) - len(ledger.pending(wanted))
        task = bar.add_task("runs", total=len(wanted), completed=done)

        def show(trial: "Trial") -> None:
            bar.advance(task)
            if trial.run and not keep:
                line = printable([f"{trial.case} {trial.seed}: {trial.summary}"])
                console.print(line, soft_wrap=True)

        # A job scheduler's stop ends it in order, as Ctrl-C does.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            ledger.run(wanted, pool, show, keep)
        except KeyboardInterrupt:
            print(f"interrupted; add --out {ledger.folder} to resume", file=sys.stderr)
        finally:
            signal.signal(signal.SIGTERM, usual)


def _diff(name: str, folders: list[Path], as_json: bool) -> NoReturn:
    from interlock_sim.battery.report import read_report
    from interlock_sim.battery.statistics import compare

    if name != "diff" or len(folders) != 2:
        raise InputError("give one battery's name, or `diff OLD NEW`")
    old, new = map(read_report, folders)
    if old.kind != new.kind:
        raise InputError(f"{folders[0]} holds {old.kind}, and {folders[1]} holds {new.kind}")
    difference = compare(old.trials, new.trials, new.kind)
    was, now = (one.provenance.get("cases", {}) for one in (old, new))
    changed = [case for case in new.cases if case in old.cases and was.get(case) != now.get(case)]
    listed = {"gained": difference.gained, "lost": difference.lost, "scenes changed": changed}
    lines = [f"  {what}: {', '.join(names)}" for what, names in listed.items() if names]
    lines.insert(0, f"{difference.result}: {difference.summary}")
    finish(asdict(difference) | {"scenes_changed": changed}, lines, as_json)
