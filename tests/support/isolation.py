"""For the conftest of each folder whose tests look for running graphs."""

import pytest


@pytest.fixture(autouse=True, scope="module")
def own_list_of_graphs(tmp_path_factory):
    """`interlock stop` or a workbench must not find a graph that the user is running."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_RUNTIME_DIR", str(tmp_path_factory.mktemp("runtime")))
        # Nor may anything that misses its graph look for one on the network.
        patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        yield
