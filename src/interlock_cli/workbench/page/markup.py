"""All the page's HTML comes from here, with every value escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from interlock.evidence.verify.report import Report, Section
from interlock_cli.report import printable
from interlock_cli.workbench import palette

LONGEST = 600
"""Characters of one text that are shown."""


def _shown(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return text(value, LONGEST)
    return value


def text(value: str, most: int) -> str:
    """For a label too. No control character can reorder or hide what stands beside it."""
    return printable([value if len(value) <= most else f"{value[: most - 1]}…"])


def _sections(report: Report) -> list[tuple[str, Section]]:
    named = {"Execution": report.execution, "Integrity": report.integrity, "Task": report.task}
    return [*named.items(), *([("Audit", report.audit)] if report.audit else [])]


_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    auto_reload=False,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(palette=palette, css=palette.css, sections=_sections)


@cache
def _macros() -> Any:
    return _TEMPLATES.get_template("parts.html.jinja").module


def render(part: str, *values: Any, **named: Any) -> str:
    """One of the macros of parts.html.jinja."""
    return str(getattr(_macros(), part)(*values, **named))


def style() -> str:
    return _TEMPLATES.get_template("style.css.jinja").render()
