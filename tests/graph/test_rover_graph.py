"""The rover, its mapper and the five nodes, each in its own process."""

import json
import subprocess

from support.graph import INTERLOCK


def test_the_rover_grades_its_site_through_the_graph(tmp_path):
    arguments = ["run", "rover", "--out", tmp_path / "run", "--no-gif", "--json"]
    done = subprocess.run([*INTERLOCK, *arguments], capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert (done.returncode, report["result"], report["rig"]) == (0, "pass", "graph"), report
