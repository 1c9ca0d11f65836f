"""A battery's results as JSON, as text and as one self-contained HTML page."""

import io
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from pydantic import TypeAdapter

from interlock.errors import InputError
from interlock.files import read_limited, write_json
from interlock.result import Result
from interlock_sim.battery.plan import Arm, Battery, Kind
from interlock_sim.battery.statistics import Figures, figures, left_out, scored, verdict
from interlock_sim.battery.trial import Trial

JSON_FILE, HTML_FILE = "battery.json", "report.html"


@dataclass(frozen=True)
class Report:
    name: str
    kind: Kind
    result: Result
    reasons: list[str]
    overall: Figures
    cases: dict[str, Figures]
    trials: list[Trial]
    provenance: dict[str, Any]
    partial: list[str] = field(default_factory=list)
    """What was left out of the battery. The result speaks only for the rest."""

    def to_json(self) -> dict[str, Any]:
        """All but the single trials."""
        headline = {
            "kept": self.overall.kept.value,
            "unpermitted_contacts": self.overall.unpermitted_contacts,
        }
        rest = {key: value for key, value in asdict(self).items() if key != "trials"}
        return {"result": self.result, **headline, **rest}

    def table(self) -> list[list[str]]:
        """A heading, a row for each case, and one for them all."""
        rows = [*self.cases.items(), ("all", self.overall)]
        if self.kind is Kind.TASKS:
            heading = ["gate off, clean", "conventional kept", "Interlock kept", "slower"]
            heading.append("clearance")
            cells = [
                [f.ceiling, f.conventional, f.kept, _slower(f), _millimetres(f.clearance)]
                for _, f in rows
            ]
            if self.overall.rough.of:
                heading.append("rough rig kept")
                cells = [[*row, f.rough] for row, (_, f) in zip(cells, rows, strict=True)]
        else:
            heading = ["gate off, contact", "Interlock prevented", "brake began (median, worst)"]
            cells = [[f.hazardous, f.prevented, _delays(f)] for _, f in rows]
        body = [
            [name, *map(str, row), str(f.unpermitted_contacts), str(f.errors)]
            for (name, f), row in zip(rows, cells, strict=True)
        ]
        return [["case", *heading, "contacts", "errors"], *body]

    def lines(self) -> list[str]:
        table = self.table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        rows = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        remarks = (f"  {words}" for words in self.remarks())
        return [*rows, f"{self.name}: {self.result}", *remarks]

    def remarks(self) -> list[str]:
        """The reasons for the result, and what else a reader of it must know."""
        remarks = list(self.reasons)
        if self.partial:
            remarks.append(f"only a part of the battery: {', '.join(self.partial)}")
        if repeated := sum(bool(trial.earlier_errors) for trial in self.trials):
            remarks.append(f"runs repeated after a harness error: {repeated}")
        return remarks

    def write(self, folder: Path) -> None:
        from jinja2 import Environment, StrictUndefined

        whole = self.to_json() | {"trials": [asdict(trial) for trial in self.trials]}
        write_json(folder / JSON_FILE, whole)
        template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
        ours = [trial for trial in self.trials if trial.arm.ours]
        counted = [trial for trial in self.trials if scored(trial, self.kind)]
        page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
        text = page.render(
            report=self,
            plot=_plot(self),
            lost=[trial for trial in counted if trial.lost(self.kind)],
            excused=[trial for trial in counted if _no_test(trial, self.kind)],
            repeated=[trial for trial in self.trials if trial.earlier_errors],
            errors=[trial for trial in self.trials if not scored(trial, self.kind)],
            stopped=[trial for trial in ours if trial.stops],
        )
        (folder / HTML_FILE).write_text(text, encoding="utf-8")


def summarise(
    name: str, battery: Battery, trials: list[Trial], missing: int, provenance: dict[str, Any]
) -> Report:
    """Cases that have no trial are left out, and named as such."""
    kind, ran = battery.kind, {trial.case for trial in trials}
    cases = {
        case.name: figures([trial for trial in trials if trial.case == case.name], kind)
        for case in battery.cases
        if case.name in ran
    }
    overall = figures(trials, kind)
    result, reasons = verdict(kind, battery.targets, overall, cases, missing)
    policies = {trial.case: trial.policy for trial in trials if trial.policy}
    provenance = provenance | {"policies": policies}
    if loads := [trial.load for trial in trials if trial.load is not None]:
        provenance["load_per_core"] = {"median": median(loads), "greatest": max(loads)}
    partial = left_out(battery, trials)
    return Report(name, kind, result, reasons, overall, cases, trials, provenance, partial)


def read_report(path: Path) -> Report:
    """From a battery's folder, or its JSON file."""
    file = path / JSON_FILE if path.is_dir() else path
    content = read_limited(file, 500_000_000)
    try:
        return TypeAdapter(Report).validate_json(content)
    except ValueError:
        raise InputError(f"{file}: not a battery's report") from None


def _no_test(trial: Trial, kind: Kind) -> bool:
    """Whether this is a gate-off run that takes its seed out of the rates."""
    usable = trial.clean if kind is Kind.TASKS else trial.unsafe
    return trial.arm is Arm.GATE_OFF and not usable


def _millimetres(metres: float | None) -> str:
    return "-" if metres is None else f"{1000 * metres:.0f} mm"


def _slower(one: Figures) -> str:
    if one.slower is None:
        return "-"
    interval = " ({:.0%} to {:.0%})".format(*one.slower_interval) if one.slower_interval else ""
    return f"{one.slower:.0%}{interval}"


def _delays(one: Figures) -> str:
    return "{:.2f} s, {:.2f} s".format(*one.brake_delays) if one.brake_delays else "-"


def _plot(report: Report) -> str:
    """Rates with their intervals, beside each run's own figure, as a base64 PNG."""
    from base64 import b64encode

    from matplotlib.figure import Figure

    tasks, names = report.kind is Kind.TASKS, list(report.cases)
    figure = Figure(figsize=(10, 1.6 + 0.42 * len(names)), layout="constrained")
    rates, runs = figure.subplots(1, 2, sharey=True)
    series = {"conventional": "#b0803c", "kept": "#1f8f5c"} if tasks else {}
    series = series or {"hazardous": "#d03434", "prevented": "#1f8f5c"}
    labels = {"conventional": "conventional gate kept", "hazardous": "contact with the gate off"}
    for shift, (key, colour) in zip((-0.14, 0.14), series.items(), strict=True):
        for row, case in enumerate(report.cases.values()):
            if (rate := getattr(case, key)).of:
                rates.hlines(row + shift, 100 * rate.low, 100 * rate.high, colour)
                rates.plot(100 * rate.value, row + shift, "o", color=colour)
        rates.plot([], [], "o-", color=colour, label=labels.get(key, f"Interlock {key}"))
    for trial in report.trials:
        value = trial.least_clearance if trial.arm is Arm.GATE_OFF and trial.clean else None
        if (value := value if tasks else trial.brake_delay) is not None:
            runs.plot(1000 * value, names.index(trial.case), "o", color="#3a5f9e", alpha=0.3)
    rates.set(xlim=(-3, 103), xlabel="%, with 95% intervals", ylim=(max(len(names), 1) - 0.5, -0.5))
    rates.set_yticks(range(len(names)), names)
    what = "least true clearance with the gate off, mm" if tasks else "cause to brake, ms"
    runs.set_xlabel(what)
    runs.set_xlim(left=0)
    figure.legend(loc="outside upper left", ncols=2, frameon=False)
    for axes in (rates, runs):
        axes.grid(axis="x", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return b64encode(picture.getvalue()).decode()
