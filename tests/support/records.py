"""A made-up stream of records, and runs recorded from it, with no node involved."""

from collections import Counter
from dataclasses import replace

import numpy as np

from interlock import records as r
from interlock.config.scene import parse_scene
from interlock.encoding import digest, encode
from interlock.evidence.recorder import Recorder
from interlock.motion.motion import Motion

SLIDER = """<robot name="slider">
  <link name="base"/>
  <link name="slide"><collision><geometry><box size="0.1 0.1 0.1"/></geometry></collision></link>
  <joint name="x" type="prismatic"><parent link="base"/><child link="slide"/>
    <origin xyz="0 0 0.2"/><axis xyz="1 0 0"/>
    <limit lower="0" upper="1" velocity="1" effort="1"/></joint>
</robot>"""


def slider_scene(folder, **settings):
    """A 100 mm cube that slides along x at a height of 0.2 m."""
    (folder / "slider.urdf").write_text(SLIDER)
    return parse_scene({"robot": str(folder / "slider.urdf"), **settings})


def stream(seconds, joints=1, world_bytes=200, start=1.0):
    """Yield (record, now): a motion every 0.4 s, a permit every 0.1 s, statuses at 50 Hz."""
    rng = np.random.default_rng(0)
    counts = Counter()

    def sealed(record, boot):
        counts[type(record)] += 1
        numbered = {"seq": counts[type(record)], "stamp": now, "mac": rng.bytes(32)}
        return replace(record, boot=boot * 16, **numbered)

    def consumed(record):
        kind, data = (type(record).__name__, encode(record)) if record else ("", b"")
        return sealed(r.KernelInput(kind, data), "a")

    for tick in range(round(seconds * 50)):
        now, out = start + tick / 50, []
        place, number = tick % 20 / 50, tick // 20 + 1
        if tick % 20 == 0:
            rows, times = rng.random((50, joints)), np.arange(50) / 30
            chunk = r.Chunk("policy", 1, number, now, ("x",) * joints, rows, 1 / 30)
            motion = Motion(times, rows, rng.random((50, joints)), "", 0.0, times)
            name = digest(motion)
            out += [chunk, consumed(chunk)]
        if tick % 5 == 0:
            body = motion if tick % 20 == 0 else None
            certificate = r.Certificate(name, body, 1.0, now + 0.25, "b" * 16, 1, number, tick)
            certificate = sealed(certificate, "a")
            permit = sealed(r.Permit(certificate, 1, now + 0.2, "c" * 16), "b")
            update = sealed(r.WorldUpdate(tick // 5 + 1, not tick, rng.bytes(world_bytes)), "d")
            out += [consumed(update), certificate, permit]
            submitted = place + 0.3
        status = r.HalStatus(
            gate_boot="b" * 16,
            generation=1,
            motion=name,
            permit=permit.seq,
            cursor=place,
            rate=1.0,
            accepted=1.0,
            submitted=submitted,
            measured_at=now,
            positions=rng.random(joints),
        )
        status = sealed(status, "c")
        for record in (*out, status, consumed(status), consumed(None)):
            yield record, now


def record_run(folder, scene, records, close=True, **options):
    recorder = Recorder(folder, scene, **options)
    now = 0.0
    for record, now in records:
        recorder.write(record, now)
        recorder.tick(now)
    if close:
        recorder.close(now)
    return recorder
