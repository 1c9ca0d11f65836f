import pytest


@pytest.fixture(autouse=True, scope="session")
def _signing_key(tmp_path_factory):
    """Tests sign with a key of their own, never the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INTERLOCK_KEY", str(tmp_path_factory.mktemp("key") / "signing.key"))
        yield
