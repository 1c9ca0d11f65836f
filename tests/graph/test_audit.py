from support.graph import live, write_scene

from interlock.evidence.seals import seal_run
from interlock.evidence.verify import verify

TOP_OF_WALL = {"lower": [0.35, 0.2, 0.5], "upper": [0.55, 0.35, 0.75]}


def test_a_witness_beside_the_nodes_audits_the_run(tmp_path):
    with live(write_scene(tmp_path, audit={"protected": TOP_OF_WALL}), annex=True) as graph:
        graph.assert_moves()
        graph.run_for(0.5)
    assert seal_run(tmp_path / "run")
    report = verify(tmp_path / "run")
    assert (report.result, report.audit.result) == ("pass", "pass"), report.lines()
