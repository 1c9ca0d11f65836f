"""The kept run, changed by a stranger; and changed by someone who can sign it again."""

import atexit
import io
import json
import struct
import tempfile
import zipfile
from pathlib import Path
from shutil import rmtree

import zstandard
from fuzz.draw import NOISE, Draw
from support.runs import KEPT

from interlock.evidence.explain import explain
from interlock.evidence.keys import private_key
from interlock.evidence.replay import replay
from interlock.evidence.seals import SEALS, Seals
from interlock.evidence.verify import verify
from interlock.result import Result
from interlock_cli.report import printable

FOLDER = Path(tempfile.mkdtemp())
atexit.register(rmtree, FOLDER)
ARCHIVE = (KEPT / "format-1.zip").read_bytes()
with zipfile.ZipFile(io.BytesIO(ARCHIVE)) as _zip:
    FILES = {name: _zip.read(name) for name in _zip.namelist()}
KEYS = [
    bytes.fromhex(FILES[SEALS].split()[3].decode()),
    private_key(FOLDER / "key").public_key().public_bytes_raw(),
]
MCAP, CHUNK = "record/record_0.mcap", 6
RESULT = {"task": "pass", "unpermitted_contacts": 0, "summaries": {"task": "done"}}
ODD = [None, True, -1, 99, 2**70, 1e300, "nan", "-inf", "", "x", "\ud800", [], [[]], [0], {}]
SEEDS = {"tampered": NOISE, "signed": NOISE}


def _write(files):
    rmtree(run := FOLDER / "run", ignore_errors=True)
    (run / "record").mkdir(parents=True)
    for name, content in files.items():
        (run / name).write_bytes(content)
    return run


def _show(report):
    json.dumps(report.to_json(), default=str)
    printable(report.lines()).encode()


def tampered(data):
    """No change to a signed byte passes."""
    draw = Draw(data)
    if draw.below(2):
        # Most of a ZIP is content, and its structure is at the end.
        split = len(ARCHIVE) - draw.pick((500, len(ARCHIVE)))
        (path := FOLDER / "run.zip").write_bytes(ARCHIVE[:split] + draw.edits(ARCHIVE[split:]))
        return _show(verify(path, KEYS))
    name = draw.pick([*FILES, SEALS, SEALS])
    content = draw.edits(FILES[name])
    content = content[: draw.below(len(content))] if draw.rarely() else content
    report = verify(_write(FILES | {name: content}), KEYS)
    assert (report.integrity.result is Result.PASS) == (content == FILES[name])
    _show(report)


def signed(data):
    """A signer's mistakes, or malice, give a report or an `InputError`."""
    draw = Draw(data)
    files = {"result.json": json.dumps(RESULT).encode()} | FILES
    del files[SEALS]
    name = draw.pick([*(name for name in files if name.endswith(".json")), MCAP, MCAP, MCAP])
    if name != MCAP:
        files[name] = json.dumps(_changed(json.loads(files[name]), draw)).encode()
    else:
        files[name] = draw.edits(files[name]) if draw.rarely() else _inside(files[name], draw)
    seals = Seals(run := _write(files), FOLDER / "key")
    for name in sorted(files, key=MCAP.__eq__):
        seals.cover_file(name)
    seals.add("end")
    seals.close()
    read = draw.pick((verify, verify, explain, explain, replay))
    _show(read(run, keys=KEYS))


def _changed(value, draw):
    """A JSON value with one part replaced or gone."""
    if isinstance(value, str) and "\n" in value:
        return draw.edits(value.encode()).decode("latin-1")
    if not (isinstance(value, list | dict) and value) or draw.rarely():
        return draw.pick(ODD)
    key = draw.pick(list(value) if isinstance(value, dict) else range(len(value)))
    if draw.rarely():
        del value[key]
    else:
        value[key] = _changed(value[key], draw)
    return value


def _inside(mcap, draw):
    """An MCAP file with a change inside one chunk's compression."""
    chunks, at = [], 8
    while at < len(mcap) - 8:
        op, length = struct.unpack_from("<BQ", mcap, at)
        chunks += [(at, at + 9 + length)] * (op == CHUNK)
        at += 9 + length
    start, end = draw.pick(chunks)
    packed = zstandard.compress(draw.edits(zstandard.decompress(mcap[start + 53 : end])))
    body = mcap[start + 9 : start + 45] + struct.pack("<Q", len(packed)) + packed
    return mcap[:start] + struct.pack("<BQ", CHUNK, len(body)) + body + mcap[end:]
