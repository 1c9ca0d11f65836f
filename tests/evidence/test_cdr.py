from dataclasses import is_dataclass
from enum import StrEnum

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from interlock.encoding import encode
from interlock.evidence import cdr, schema
from interlock.evidence.schema import Form
from interlock.records import Permit, Role
from interlock.routing import EVIDENCE, inputs, outputs

KINDS = sorted({*inputs(EVIDENCE), *outputs(EVIDENCE), *outputs(Role.BRIDGE)}, key=repr)


def made_up(kind, rng):
    if is_dataclass(kind):
        return kind(**{one.name: field_of(one, rng) for one in schema.message_fields(kind)})
    if issubclass(kind, StrEnum):
        return list(kind)[rng.integers(len(kind))]
    return "aé"[rng.integers(2)] * rng.integers(9) if kind is str else kind(rng.normal() * 9 // 3)


def field_of(field, rng):
    match field.form:
        case Form.ARRAY:
            return rng.random(rng.integers(3, size=rng.integers(1, 3)))
        case Form.BYTES:
            return rng.bytes(rng.integers(9))
        case Form.MANY:
            return tuple(made_up(field.kind, rng) for _ in range(rng.integers(3)))
    return None if field.form is Form.OPTIONAL and rng.integers(2) else made_up(field.kind, rng)


@pytest.mark.parametrize("kind", KINDS)
def test_rosbags_lays_every_record_out_the_same(kind):
    store, name = get_typestore(Stores.EMPTY), schema.type_name(kind)
    store.register(get_types_from_msg(schema.definition(kind), name))
    rng = np.random.default_rng(0)
    for _ in range(30):
        data = cdr.encode(record := made_up(kind, rng))
        assert bytes(store.serialize_cdr(store.deserialize_cdr(data, name), name)) == data
        assert encode(cdr.decode(kind, data)) == encode(record)


def test_garbage_raises_value_error_and_nothing_else():
    rng = np.random.default_rng(1)
    for _ in range(30):
        data = cdr.encode(made_up(Permit, rng))
        for size in range(0, len(data), 7):
            with pytest.raises(ValueError):
                cdr.decode(Permit, data[:size])
        for at in range(0, len(data), 3):
            try:
                assert isinstance(cdr.decode(Permit, data[:at] + b"\xff" + data[at + 1 :]), Permit)
            except ValueError as error:
                assert "not a Permit" in str(error)
