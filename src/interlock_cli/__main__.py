"""Lets `python -m interlock_cli` stand for `interlock`."""

from interlock_cli.main import main

main()
