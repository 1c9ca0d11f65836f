import hashlib
import random
import struct
from dataclasses import replace

import numpy as np
import pytest

from interlock.authority.key import Key
from interlock.encoding import decode, digest, encode
from interlock.errors import InputError
from interlock.motion.motion import Motion
from interlock.records import SEAL, Certificate, Chunk, Permit, RecorderHealth, WorldRequest

CHUNK = Chunk("é", 2, 3, 0.5, ("a", "b"), np.array([[1.0, 2.0]]), 0.25)


def permit():
    rows = np.arange(6.0).reshape(3, 2)
    motion = Motion(np.arange(3.0), rows, -rows, "", 0.0, np.ones(1))
    return Permit(Certificate(digest(motion), motion, 1.0, 2.0, "gate", 3, 4, 5), 3, 2.0, "hal")


def test_the_bytes_are_as_documented():
    expected = b"\2\0\0\0\xc3\xa9" + struct.pack("<qqd", 2, 3, 0.5)
    expected += b"\2\0\0\0\1\0\0\0a\1\0\0\0b" + struct.pack("<BIIddd", 2, 1, 2, 1.0, 2.0, 0.25)
    expected += b"\x08\0\0\0position" + b"\0"  # The mode, and no narrowing of contact.
    expected += b"\0\0\0\0"  # No lineage.
    assert encode(CHUNK) == expected
    assert digest(CHUNK) == hashlib.sha256(b"\5\0\0\0Chunk" + expected).hexdigest()


def test_memory_layout_does_not_change_a_digest_but_shape_does():
    rows = np.arange(6.0).reshape(3, 2)
    same = (rows, np.asfortranarray(rows), rows.astype(">f8"), rows.astype(np.float32))
    assert len({digest(replace(CHUNK, rows=each)) for each in same}) == 1
    assert digest(replace(CHUNK, rows=rows.reshape(2, 3))) != digest(replace(CHUNK, rows=rows))


def test_nested_and_absent_records_come_back():
    whole = permit()
    back = decode(Permit, encode(whole))
    assert np.array_equal(back.certificate.motion.velocities, whole.certificate.motion.velocities)
    assert not back.certificate.motion.velocities.flags.writeable
    bare = replace(whole.certificate, motion=None)
    assert decode(Certificate, encode(bare)).motion is None


def test_cut_or_padded_bytes_are_refused():
    data = encode(permit())
    for broken in (*(data[:end] for end in range(len(data))), data + b"\0"):
        with pytest.raises(InputError):
            decode(Permit, broken)


def test_a_seal_covers_every_byte():
    key, chance = Key(), random.Random(0)
    sealed = key.seal(permit(), "gate", 1, 0.0)
    data = encode(sealed)
    assert key.accepts(decode(Permit, data))
    assert not Key().accepts(sealed)
    for index in range(len(data)):
        changed = bytearray(data)
        changed[index] ^= 1 << chance.randrange(8)
        try:
            forged = decode(Permit, bytes(changed))
        except InputError:
            continue
        assert not key.accepts(forged) or encode(forged) == data


def test_a_seal_does_not_carry_over_to_another_class():
    class Other(WorldRequest):
        pass

    key = Key()
    assert not key.accepts(Other(**vars(key.seal(WorldRequest(), "kernel", 1, 0.0))))


def test_what_a_record_says_does_not_depend_on_its_seal():
    health = RecorderHealth(True)
    assert digest(Key().seal(health, "boot", 9, 1.0), SEAL) == digest(health, SEAL)


def test_a_key_file_is_private(tmp_path):
    key, path = Key(), tmp_path / "run.key"
    key.save(path)
    assert Key.load(path).accepts(key.seal(WorldRequest(), "kernel", 1, 0.0))
    path.chmod(0o640)
    with pytest.raises(InputError, match="chmod 600"):
        Key.load(path)
