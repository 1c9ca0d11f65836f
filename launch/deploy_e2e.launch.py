"""Starts the five nodes and, for a simulated scene, its plant and its scripted policy."""

import atexit
import json
import os
import subprocess
import time
from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import LifecycleNode, Node

from interlock_ros.roster import GUEST, Roster, is_held

# As for any Python node, the interpreter is the one on the PATH, not the one that runs `ros2`.
PYTHON = "python3"


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("scene", default_value="shelf", description="A name or a path"),
            DeclareLaunchArgument("seed", default_value="0", description="Varies a simulation"),
            DeclareLaunchArgument("out", default_value="", description="A new folder for the run"),
            DeclareLaunchArgument(
                "policy", default_value="true", description="Run the scene's scripted policy"
            ),
            OpaqueFunction(function=start),
        ]
    )


def start(context):
    settings = [context.launch_configurations[key] for key in ("scene", "seed", "out")]
    command = [PYTHON, "-P", "-m", "interlock_ros.prepare", *settings]
    preparer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    # The graph's keeper cleans up when this process lets go of the pipe, or dies.
    context.extend_globals({"interlock_lifeline": preparer.stdin})
    answer = preparer.stdout.readline()
    if preparer.wait():
        raise RuntimeError(f"{PYTHON} could not prepare the graph; is Interlock's venv active?")
    graph = json.loads(answer)
    if "error" in graph:
        raise ValueError(graph["error"])
    roster, environment = Roster.read(Path(graph["folder"])), graph["environment"]
    atexit.register(let_go, preparer.stdin, roster)

    # Launch has a ROS node of its own, which must be on the graph's domain too.
    actions = [UnsetEnvironmentVariable(key) for key in os.environ.keys() - environment]
    changed = environment.items() - os.environ.items()
    actions += [SetEnvironmentVariable(key, value) for key, value in changed]
    actions.append(LogInfo(msg=f"ROS_DOMAIN_ID={roster.domain}; recording in {roster.run}"))
    actions += [
        (LifecycleNode if process["lifecycle"] else Node)(
            executable=PYTHON,
            arguments=process["arguments"],
            name=process["name"],
            namespace=roster.namespace,
            exec_name=process["name"],
            parameters=[Path(process["parameters"])],
            output="screen",
            on_exit=end,
        )
        for process in graph["processes"]
    ]
    actions.append(OpaqueFunction(function=join, args=[roster]))
    if graph["policy"]:
        actions.append(
            ExecuteProcess(
                cmd=[PYTHON, *graph["policy"]],
                name="policy",
                output="screen",
                condition=IfCondition(LaunchConfiguration("policy")),
            )
        )
    return actions


def end(event, context):
    """The graph ends with any one of its processes. launch_ros fails on a second shutdown."""
    return None if context.is_shutdown else Shutdown(reason=f"{event.process_name} has ended")


def let_go(lifeline, roster):
    """Wait for the keeper, so that the run has been signed when launch returns."""
    lifeline.close()
    while is_held(roster.folder / "graph.json"):
        time.sleep(0.05)


def join(context, roster):
    """Let the keeper remove the shared memory of launch's own node, should launch be killed."""
    with roster.joining(GUEST):
        return []
