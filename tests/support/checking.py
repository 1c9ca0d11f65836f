"""`interlock check`, as a user would call it."""

import io
import json
from contextlib import redirect_stdout

import pytest

from interlock_cli.main import main


def check(*arguments):
    """The exit code and the report."""
    with redirect_stdout(io.StringIO()) as out, pytest.raises(SystemExit) as stop:
        main(["check", *map(str, arguments), "--json"])
    return stop.value.code, json.loads(out.getvalue())
