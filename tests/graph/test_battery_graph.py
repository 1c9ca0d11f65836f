import json
import subprocess

from support.graph import INTERLOCK

BATTERY = """
kind: tasks
seeds: "0:1"
targets: {slower: 4}
cases:
  - scene: push
    sim: {policy: {steps: [{by: [0, 0, 0.05]}]}, goals: []}
"""


def test_a_battery_runs_interlock_through_the_graph(tmp_path):
    (tmp_path / "lift.yaml").write_text(BATTERY)
    options = ["--graph", "--keep", "--arm", "gate_off", "--arm", "interlock", "--out", "out"]
    command = [*INTERLOCK, "battery", "lift.yaml", *options, "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    report = json.loads(done.stdout)
    assert (report["result"], report["kept"], report["unpermitted_contacts"]) == ("pass", 1, 0)
    run = json.loads((tmp_path / "out/runs/push-0-interlock/result.json").read_text())
    assert run["rig"] == "graph" and run["chunks"] > 0
