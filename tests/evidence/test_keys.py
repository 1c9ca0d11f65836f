import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from interlock.errors import InputError
from interlock.evidence import keys
from interlock.evidence.recorder import Recorder


def test_racing_first_uses_agree_on_one_private_key(tmp_path):
    for attempt in range(10):
        path = tmp_path / str(attempt) / "signing.key"
        with ThreadPoolExecutor(8) as pool:
            made = set(pool.map(lambda p: keys.private_key(p).private_bytes_raw(), [path] * 8))
        assert made == {keys.private_key(path).private_bytes_raw()}
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert sorted(p.name for p in path.parent.iterdir()) == ["signing.key", "signing.key.pub"]


def test_the_public_key_is_read_from_its_file_or_from_hex(tmp_path):
    raw = keys.private_key(tmp_path / "key").public_key().public_bytes_raw()
    assert keys.public_key(tmp_path / "key.pub") == keys.public_key(raw.hex().upper()) == raw
    with pytest.raises(InputError, match="not an Ed25519 public key"):
        keys.public_key(tmp_path / "key")


def test_a_key_that_others_can_read_is_refused(tmp_path):
    keys.private_key(tmp_path / "key")
    (tmp_path / "key").chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        keys.private_key(tmp_path / "key")


def test_a_damaged_key_is_refused_and_kept(tmp_path):
    keys.create_once(tmp_path / "key", b"half a key")
    with pytest.raises(InputError, match="not an unencrypted Ed25519"):
        keys.private_key(tmp_path / "key")
    assert (tmp_path / "key").read_bytes() == b"half a key"


def test_a_run_never_holds_the_private_key(run, scene, tmp_path):
    secret = keys.private_key(keys.key_path()).private_bytes_raw()
    body = keys.key_path().read_bytes().splitlines()[1]
    held = b"".join(path.read_bytes() for path in run.rglob("*") if path.is_file())
    assert not any(form in held for form in (secret, secret.hex().encode(), body))
    with pytest.raises(InputError, match="must not hold the signing key"):
        Recorder(tmp_path / "other", scene, key=tmp_path / "other" / "key")
