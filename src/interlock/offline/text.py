"""CSV files, as programs and spreadsheets save them."""

import csv
import io
import math
import re
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from interlock.errors import InputError
from interlock.offline.table import Columns, Table, limit_rows

MAX_LINE = 100_000
"""Characters."""
_TITLE = 50
"""Lines that may come before the headings."""
_TIME = re.compile(r"[#% ]*(t|time|timestamp|stamp)([ _]*[(\[_].*)?")
_EPISODE = re.compile(r"episode([ _](index|id))?")
_ERROR = re.compile(r"#[^\sa-z\d.+-][^\sa-z]*")
"""A spreadsheet's #N/A, #REF! or ####, in any language."""
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def read_csv(content: bytes, columns: Columns) -> Table:
    """Joints are found by their headings. Other columns, blank lines and # comments are ignored."""
    limit_rows(max(content.count(b"\n"), content.count(b"\r")) - 1)
    delimiter, first, headings = _headings(content, columns)
    joints = [index for index, heading in enumerate(headings) if columns.joint(heading)]
    time, episode = (_find(headings, pattern) for pattern in (_TIME, _EPISODE))
    values, numbers, times, episodes = array("d"), array("d"), array("d"), list[str]()
    reader = _reader(islice(_lines(content), first, None), delimiter)
    try:
        for cells in reader:
            if cells == headings or not "".join(cells).strip() or _is_comment(cells, headings):
                continue
            line = first + reader.line_num
            # A missing or extra cell would move the others into the wrong joints.
            if any(map(str.strip, (*cells[len(headings) :], *headings[len(cells) :]))):
                raise InputError(
                    f"line {line}: has {len(cells)} cells, under {len(headings)} headings"
                )
            for index in joints:
                if math.isnan(value := _number(cells[index])):
                    name = headings[index].strip()
                    raise InputError(f"line {line}: {name} is {cells[index]!r:.40}, not a number")
                values.append(value)
            numbers.append(line)
            times.append(math.nan if time is None else _number(cells[time]))
            if episode is not None:
                episodes.append(cells[episode].strip())
    except csv.Error as error:
        raise InputError(f"line {first + reader.line_num}: {error}") from None
    return Table(
        [headings[index] for index in joints],
        np.array(values).reshape(-1, len(joints)),
        np.array(numbers),
        "line",
        np.array(times),
        None if episode is None else episodes,
    )


def _is_comment(cells: list[str], headings: list[str]) -> bool:
    first = cells[0].strip()
    return first.startswith("#") and not (_ERROR.fullmatch(first) and len(cells) == len(headings))


def _lines(content: bytes) -> Iterator[str]:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace")
    while line := text.readline(MAX_LINE + 1):
        if len(line) > MAX_LINE:
            raise InputError(f"has a line longer than the limit of {MAX_LINE:,} characters")
        yield line


def _reader(lines: Iterator[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _headings(content: bytes, columns: Columns) -> tuple[str, int, list[str]]:
    """The delimiter, the number and the cells of the line that names the most joints."""
    best, found = 0, None
    for number, line in enumerate(islice(_lines(content), _TITLE), start=1):
        for delimiter in ",;\t| ":
            cells: list[str] = next(_reader(iter([line.removeprefix("# ")]), delimiter), [])
            if (named := sum(bool(columns.joint(cell)) for cell in cells)) > best:
                best, found = named, (delimiter, number, cells)
        if best >= len(columns.arm):
            break
    if not found:
        raise InputError(
            f"no line names the joints ({', '.join(columns.arm)}); "
            "it should be UTF-8 text, with a heading over each column"
        )
    return found


def _find(headings: list[str], pattern: re.Pattern[str]) -> int | None:
    matches = (pattern.fullmatch(heading.strip().casefold()) for heading in headings)
    return next((index for index, match in enumerate(matches) if match), None)


def _number(cell: str) -> float:
    """NaN if it is none. No joint reaches the thousands, so a comma is a decimal point."""
    text = cell.strip().replace(",", ".").replace("−", "-")
    return float(text) if _NUMBER.fullmatch(text) else math.nan
