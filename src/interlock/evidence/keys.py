"""The user's Ed25519 key pair."""

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from interlock.errors import InputError

_LARGEST_KEY_FILE = 4096


def key_path() -> Path:
    """Where the private key is kept. The public half sits beside it, ending in `.pub`."""
    if chosen := os.environ.get("INTERLOCK_KEY"):
        return Path(chosen)
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config) / "interlock" / "signing.key"


def public_path(private: Path) -> Path:
    return private.with_name(private.name + ".pub")


def private_key(path: Path) -> Ed25519PrivateKey:
    """Read the private key at `path`, making it on first use."""
    from cryptography.hazmat.primitives import serialization as pem

    try:
        if not path.exists():
            made = Ed25519PrivateKey.generate().private_bytes(
                pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption()
            )
            create_once(path, made)
        if path.stat().st_mode & 0o077:
            raise InputError(f"{path}: others can read this signing key; run chmod 600 on it")
        try:
            key = pem.load_pem_private_key(path.read_bytes(), password=None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise InputError(f"{path}: not an unencrypted Ed25519 private key in PEM form")
        if not public_path(path).exists():
            text = key.public_key().public_bytes(
                pem.Encoding.PEM, pem.PublicFormat.SubjectPublicKeyInfo
            )
            # A key on a read-only mount still signs.
            with suppress(OSError):
                create_once(public_path(path), text, mode=0o644)
    except OSError as error:
        raise InputError(
            f"{path}: cannot use the signing key ({error.strerror}); set INTERLOCK_KEY to move it"
        ) from None
    return key


def create_once(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Create `path` whole or not at all. Of several racing processes, the first one wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(content)
        draft.flush()
        os.fchmod(draft.fileno(), mode)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, path)


def public_key(given: str | Path) -> bytes:
    """Return the 32 bytes of a public key, given as a PEM file or as 64 hexadecimal digits."""
    if re.fullmatch("[0-9a-fA-F]{64}", str(given)):
        return bytes.fromhex(str(given))
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    try:
        with Path(given).open("rb") as file:
            key = load_pem_public_key(file.read(_LARGEST_KEY_FILE))
    except OSError as error:
        raise InputError(f"{given}: cannot read the public key ({error.strerror})") from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(f"{given}: not an Ed25519 public key in PEM form, such as signing.key.pub")
    return key.public_bytes_raw()


def own_public_keys() -> list[bytes]:
    """The user's own public key, if they have one. Never makes a key."""
    path = key_path()
    if path.exists():
        return [private_key(path).public_key().public_bytes_raw()]
    return [public_key(public_path(path))] if public_path(path).exists() else []
