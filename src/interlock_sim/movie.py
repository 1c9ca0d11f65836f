"""Draws a finished run from its truth, as a GIF."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from interlock.arrays import Array
from interlock.config.values import Pose
from interlock.records import Cause
from interlock_sim.kinematics import placement
from interlock_sim.model import add_mesh
from interlock_sim.render import Canvas, Pinhole
from interlock_sim.score import RunResult
from interlock_sim.truth import BodyKind, Truth

LENS = Pinhole.with_view(640, 440, 0.9)
FRAME_MS, SPEED, MOST_FRAMES = 80, 2.0, 200
TRAIL_ROWS = 400
BACKDROP = (0.78, 0.84, 0.91)
ROOM = 3.0
"""Metres. Bodies larger than this are the room, which would hide the cell."""
INK, GREEN, AMBER, RED = (40, 46, 58), (31, 143, 92), (214, 138, 0), (208, 52, 52)
SUN = np.array([0.15, 0.4, -1.0])
PALE = (200, 206, 218)
LIGHT_LINK, DARK_LINK = (0.95, 0.95, 0.96), (0.2, 0.21, 0.24)


def write_gif(path: Path, truth: Truth, result: RunResult, view: Pose, tool: Array) -> None:
    """`tool` is (rows, 3): where the tool was at each row of the truth. It leaves a trail."""
    start, end = result.episode.start, result.episode.end
    step = max(SPEED * FRAME_MS / 1000, (end - start) / MOST_FRAMES)
    times = [*np.arange(start, end, step).tolist(), end]
    frames = [
        _caption(image, time, result, 1000 * step / FRAME_MS)
        for time, image in zip(times, draw(truth, times, view, tool), strict=True)
    ]
    # One palette for all frames keeps still parts still, and so keeps the file small.
    samples = frames[:: max(len(frames) // 6, 1)] + frames[-1:]
    swatches = np.repeat(np.array([INK, GREEN, AMBER, RED], np.uint8), 40, axis=0)
    strip = np.repeat(swatches[:, None], LENS.width, axis=1)
    palette = Image.fromarray(np.vstack([*map(np.asarray, samples), strip])).quantize(
        255, Image.Quantize.MAXCOVERAGE
    )
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [FRAME_MS] * len(rest) + [1500]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)


def draw(truth: Truth, times: list[float], view: Pose, tool: Array) -> Iterator[Image.Image]:
    """The cell at each of `times`."""
    model = _stage(truth, view)
    data = mujoco.MjData(model)
    with closing(Canvas(model, LENS.width, LENS.height)) as canvas:
        canvas.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        for time in times:
            row = truth.row(time)
            for index, pose in enumerate(truth.poses(row).values()):
                data.mocap_pos[index], data.mocap_quat[index] = placement(pose).values()
            mujoco.mj_kinematics(model, data)
            mujoco.mj_camlight(model, data)
            canvas.stage(data)
            _add_trail(canvas.scene, tool[max(row - TRAIL_ROWS, 0) : row + 1][::-8])
            yield Image.fromarray(canvas.colour(LENS, view.matrix, 0.05, 30.0))


def _add_trail(scene: mujoco.MjvScene, points: Array) -> None:
    line, zero = mujoco.mjtGeom.mjGEOM_LINE, np.zeros(3)
    colour = np.array([*GREEN, 255], np.float32) / 255
    for start, end in pairwise(points):
        geom = scene.geoms[scene.ngeom]
        mujoco.mjv_initGeom(geom, line, zero, zero, np.eye(3).ravel(), colour)
        mujoco.mjv_connector(geom, line, 3.0, start, end)
        geom.emission, geom.category = 0.3, mujoco.mjtCatBit.mjCAT_DECOR
        scene.ngeom += 1


def _stage(truth: Truth, view: Pose) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    # Shadows are drawn within this ball, around what the view looks at.
    centre = np.array(view.look_at or view.matrix[:3, 3] + 1.5 * view.matrix[:3, 2])
    spec.stat.center, spec.stat.extent = centre, 0.65 * np.linalg.norm(centre - view.position)
    spec.visual.quality.offsamples, spec.visual.quality.shadowsize = 4, 2048
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.4] * 3, [0.28] * 3
    spec.visual.headlight.specular = [0] * 3
    spec.add_texture(
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=BACKDROP,
        rgb2=BACKDROP,
        width=4,
        height=24,
    )
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=centre - 2 * spec.stat.extent * SUN,
        dir=SUN,
        diffuse=[0.42] * 3,
        specular=[0.05] * 3,
    )
    for body in truth.bodies:
        drawn = spec.worldbody.add_body(mocap=True)
        size = np.ptp(np.vstack(body.shapes), axis=0).max() if body.shapes else 0.0
        colour = body.colour
        if body.kind == BodyKind.LINK:
            colour = DARK_LINK if size < 0.07 else LIGHT_LINK
        for shape in body.shapes if size < ROOM else ():
            add_mesh(spec, drawn, shape, rgba=[*colour, 1], contype=0)
    return spec.compile()


def _caption(image: Image.Image, time: float, result: RunResult, speed: float) -> Image.Image:
    episode, pen = result.episode, ImageDraw.Draw(image)
    large, small = ImageFont.load_default(17), ImageFont.load_default(13)
    past = [moment for moment in episode.timeline if moment.time <= time] or episode.timeline[:1]
    hits = [contact for contact in result.judgement.unpermitted if contact.start <= time]
    if hits:
        status, colour = f"contact: {hits[0].part} hit {hits[0].other}", RED
    elif time >= episode.end:
        status, colour = (
            ("task done", GREEN) if result.task.result == "pass" else ("not done", AMBER)
        )
    elif result.rig == "gate_off":
        status, colour = "gate off", INK
    elif past and past[-1].cause != Cause.NONE:
        status, colour = f"braking short: {past[-1].cause.replace('_', ' ')}", AMBER
    else:
        status, colour = "certified clear", GREEN

    width, height = image.size
    pen.rectangle((0, height - 34, width, height), INK)
    pen.text((14, height - 18), result.scene, "white", large, anchor="lm")
    doing = f"scripted policy: {past[-1].label if past else ''}"
    pen.text((30 + pen.textlength(result.scene, large), height - 17), doing, PALE, small, "lm")
    clock = f"{time - episode.start:.1f} s, shown at {speed:.2g}x"
    pen.text((width - 14, height - 17), clock, PALE, small, "rm")
    left = width - 36 - pen.textlength(status, small)
    pen.rounded_rectangle((left, 13, width - 14, 37), 12, colour)
    pen.text((left + 11, 25), status, "white", small, anchor="lm")
    share = (time - episode.start) / max(episode.end - episode.start, 1e-9)
    pen.rectangle((0, height - 3, share * width, height), colour)
    return image
