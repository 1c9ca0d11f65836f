"""A base, the stand-in navigator and the five nodes, each in its own process."""

import json

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import TransformStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from tf2_msgs.msg import TFMessage

from interlock.files import find
from interlock.records import Cause, Goal
from interlock_ros.nav2 import goal_message
from interlock_ros.navigate import NAME
from interlock_sim.mobile import scenarios
from interlock_sim.mobile.battery import run_scenario
from interlock_sim.mobile.scenarios import A, B, Scenario
from interlock_sim.nodes.mobile_rig import graph


def passes(folder, script, scene="corridor"):
    trial = run_scenario("test", 0, folder, rig=graph, scenario=Scenario(script, scene=scene))
    assert trial.result == "pass", trial.summary


def test_the_gates_action_replaces_cancels_and_succeeds(tmp_path):
    def script(bench):
        client, feedback = ActionClient(bench.host.link.node, NavigateToPose, NAME), []
        # A simulator does not wait for an action's own messages, so no delay is judged here.
        bench.hands_over = False

        def outcome(future):
            bench.until(future.done, 600.0, "the action did not answer")
            return future.result()

        def send(goal):
            bench.asked[goal] = bench.now
            return outcome(client.send_goal_async(goal_message(goal), feedback.append))

        bench.until(client.server_is_ready, 600.0, "the gate offers no action")
        first = send(A)
        bench.until(lambda: bench.speed > 0.2, 60.0, "A did not start")
        second = send(Goal(3.0, 0.0))
        replaced = outcome(first.get_result_async())
        assert replaced.status == GoalStatus.STATUS_ABORTED
        assert "took over" in replaced.result.error_msg
        bench.until(lambda: bench.speed > 0.2, 60.0, "the second goal did not start")
        second.cancel_goal_async()
        assert outcome(second.get_result_async()).status == GoalStatus.STATUS_CANCELED
        assert bench.speed < 0.01
        assert outcome(send(B).get_result_async()).status == GoalStatus.STATUS_SUCCEEDED
        assert max(one.feedback.current_pose.pose.position.y for one in feedback) > 0.4
        assert (yield).miss(B) < 0.1

    passes(tmp_path, script)


def test_a_killed_gate_stops_a_base_that_takes_plain_twists(tmp_path):
    scene = tmp_path / "plain.yaml"
    plant = json.dumps({"velocity_stamped": False})
    scene.write_text(f"{find('corridor', 'scenes').read_text()}\nplant: {plant}\n")
    passes(tmp_path / "run", scenarios.SCENARIOS["gate_restarted"].play, str(scene))


def test_a_goal_in_another_frame_needs_a_plan_that_ends_there(tmp_path):
    """The stand-in takes every goal to be in the map, so its plan is right only for `odom`."""
    path = tmp_path / "impatient.yaml"
    path.write_text(f"{find('corridor', 'scenes').read_text()}\nhold_limit: 2.5\n")

    def script(bench):
        node, dock = bench.host.link.node, TransformStamped(child_frame_id="dock")
        dock.header.frame_id, dock.transform.translation.y = "odom", 2.0
        frames = node.create_publisher(TFMessage, "/tf", 1)
        node.create_timer(0.1, lambda: frames.publish(TFMessage(transforms=[dock])))
        bench.hands_over = False
        for frame in ("dock", "nowhere"):
            wrong = bench.finish(bench.base.go(bench.note(Goal(0.4, 0.0, frame=frame))))
            assert (wrong.cause, wrong.operation.outputs) == (Cause.NO_PLAN, 0)
        assert bench.finish(bench.base.go(bench.note(Goal(0.5, 0.0, frame="odom")))).succeeded
        yield

    passes(tmp_path / "run", script, str(path))
