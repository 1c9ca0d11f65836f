"""Photographs drawn with Pillow and depth cast by hand, in which every change is known."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from interlock import Camera
from interlock.audit import Frame
from interlock.robot.transforms import look_at

THINGS = {
    "target": ((120, 120, 180, 170), (200, 60, 50)),
    "plain": ((420, 110, 480, 160), (50, 90, 190)),
    "printed": ((300, 260, 370, 320), None),
    "small": ((500, 300, 510, 310), (30, 140, 60)),
    "grey": ((90, 290, 140, 330), (95, 90, 82)),
}
TARGET, DESTINATION = [105, 105, 195, 185], [235, 45, 325, 125]
TO_DESTINATION = (130, -60)


@cache
def _pattern(seed, size, cells, low):
    values = np.random.default_rng(seed).integers(low, 200, cells, dtype=np.uint8)
    return Image.fromarray(values).resize(size, Image.Resampling.BICUBIC)


def photograph(seed=0, gain=1.0, noise=2.0, shake=(0, 0), **moves):
    """600×400. Each named thing is moved by (dx, dy) pixels, or left out for None."""
    grain = np.asarray(_pattern(1, (700, 500), (60, 80), 160))[..., None]
    image = Image.fromarray((grain * (1.0, 0.95, 0.86)).astype(np.uint8))
    for name, (box, colour) in THINGS.items():
        if (move := moves.get(name, (0, 0))) is not None:
            x0, y0, x1, y1 = (np.add(box, 2 * tuple(move)) + 50).tolist()
            if colour:
                ImageDraw.Draw(image).rectangle((x0, y0, x1, y1), colour)
            else:
                image.paste(_pattern(2, (x1 - x0, y1 - y0), (8, 9, 3), 0), (x0, y0))
    x, y = 50 + shake[0], 50 + shake[1]
    values = np.asarray(image)[y : y + 400, x : x + 600] * np.float32(gain)
    values = values + noise * np.random.default_rng(seed).standard_normal(values.shape, np.float32)
    return jpeg(values.clip(0, 255).astype(np.uint8))


def jpeg(values):
    Image.fromarray(values).save(file := io.BytesIO(), "JPEG", quality=88)
    return np.array(Image.open(file))


LENS = Camera(330.0, 330.0, 159.5, 119.5)
FRONT, BACK = ((0.95, 0.1, 0.5), (0.5, 0.0, 0.0)), ((0.3, -0.4, 0.55), (0.5, 0.0, 0.0))
TABLE = ((-1.0, -1.5, -0.1), (2.0, 1.5, 0.0))
AREA = {"lower": [0.38, -0.16, -0.01], "upper": [0.62, 0.16, 0.15]}


def block(x, y, height=0.06, half=0.025):
    return (x - half, y - half, 0.0), (x + half, y + half, height)


def around(*blocks):
    corners = np.reshape(blocks, (-1, 3))
    return {"lower": corners.min(0) - 0.01, "upper": corners.max(0) + 0.01}


def depth_frame(blocks, view=FRONT, seed=0, knock=(0, 0, 0), **more):
    """320×240 of boxes on a table, with a camera's noise. `knock` moves it from its given pose."""
    pose = look_at(*view)
    v, u = np.indices((240, 320))
    rays = np.dstack(((u - LENS.cx) / LENS.fx, (v - LENS.cy) / LENS.fy, np.ones(u.shape)))
    inverse, depth = 1 / (pose[:3, :3] @ rays.reshape(-1, 3).T), np.inf
    for box in (TABLE, *blocks):
        faces = (np.array(box) - pose[:3, 3] - knock)[..., None] * inverse
        enters, leaves = faces.min(0).max(0), faces.max(0).min(0)
        depth = np.minimum(depth, np.where((enters < leaves) & (enters > 0), enters, np.inf))
    depth = np.nan_to_num(depth, posinf=0).reshape(u.shape)
    depth += 0.002 * depth**2 * np.random.default_rng(seed).standard_normal(u.shape)
    name = "front" if view is FRONT else "back"
    return Frame(
        depth=(1000 * depth).round().astype(np.uint16), camera=LENS, pose=pose, name=name, **more
    )
