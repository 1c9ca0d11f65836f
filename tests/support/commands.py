"""Runs a command in this process."""

import json
import signal

import pytest

from interlock_cli.main import main


def command(capsys, *arguments):
    """Its exit code, and its JSON report."""
    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit) as stop:
        main([*map(str, arguments), "--json"])
    signal.signal(signal.SIGTERM, before)
    return stop.value.code, json.loads(capsys.readouterr().out)
