"""What is stated twice, for pip and for colcon, agrees."""

import tomllib
from configparser import ConfigParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]


def test_every_dependency_is_pinned():
    lists = [
        PROJECT["dependencies"],
        *PROJECT["optional-dependencies"].values(),
        *PYPROJECT["dependency-groups"].values(),
    ]
    wanted = {canonicalize_name(Requirement(line).name) for lines in lists for line in lines}
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    assert not wanted - {pin.partition("==")[0] for pin in pins}, "run `make pins`"


def test_the_interfaces_wheel_is_for_the_ros_that_the_workspace_uses():
    interfaces = tomllib.loads((ROOT / "msgs" / "pyproject.toml").read_text())
    built_on = {one for one in interfaces["build-system"]["requires"] if one.startswith("ros-")}
    assert built_on == set(PYPROJECT["dependency-groups"]["ros-wheels"])
    assert built_on >= set(interfaces["project"]["dependencies"])
    assert interfaces["project"]["version"] == PROJECT["version"]


def test_colcon_and_pip_offer_the_same_transports():
    found = {}
    for path in ROOT.glob("src/*/setup.cfg"):
        config = ConfigParser()
        config.read(path)
        name, target = config["options.entry_points"]["interlock.transports"].split("=")
        found[name.strip()] = target.strip()
    assert found == PROJECT["entry-points"]["interlock.transports"]
