"""Draws the ground before and after a run, and the maps that the policy was shown on the way."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from interlock.arrays import Array
from interlock.config.contract import Contract
from interlock.config.observations import GLOBAL_MAPS, MAPS
from interlock.config.terrain import Rectangle
from interlock.planar import place
from interlock.policy.driver import BaseObservation
from interlock.terrain.leaves import in_si
from interlock_sim.terrain.config import SimTerrain

INK = "#282e3a"
COLOURS = colormaps["BrBG_r"].with_extremes(bad="#9aa0aa")


def draw(
    path: Path,
    contract: Contract,
    config: SimTerrain,
    surfaces: dict[str, Array],
    poses: Array,
    seen: BaseObservation | None,
) -> None:
    """Heights are shown above the site's level, and unseen cells are grey."""
    terrain = contract.terrain
    assert terrain and terrain.window
    titles = {
        "start": "Ground before, and the local window",
        "end": "Ground after, and the path",
        "target": "Target",
    }
    rows: list[list[tuple[str, Array, Rectangle | None]]] = [
        [(title, surfaces[key], config.area) for key, title in titles.items()]
    ]
    if seen:
        rows.append([])
        for leaf in [one for one in contract.observations if one.source in MAPS][:4]:
            region = terrain.area if leaf.source in GLOBAL_MAPS else terrain.window
            title = f"{leaf.name} at {seen.odometry.stamp:.1f} s"
            rows[1].append((title, in_si(leaf, seen.leaves[leaf.name]) + terrain.datum, region))
    most = max(0.01, *(abs(one - config.level).max() for one in surfaces.values()))
    style = {"cmap": COLOURS, "vmin": -most, "vmax": most, "origin": "lower"}
    figure = Figure(figsize=(12, 1 + 3 * len(rows)), dpi=80, layout="constrained")
    parts = figure.subfigures(len(rows), squeeze=False, height_ratios=(4, 3)[: len(rows)])
    for part, row in zip(parts.flat, rows, strict=True):
        panels = part.subplots(1, len(row), squeeze=False)[0]
        for axes, (title, heights, region) in zip(panels, row, strict=True):
            assert region
            extent = (region.lower[0], region.upper[0], region.lower[1], region.upper[1])
            image = axes.imshow(heights.T - config.level, extent=extent, **style)
            axes.set_title(title, fontsize=11, parse_math=False)
        if row is rows[0]:
            part.colorbar(image, ax=panels, label="m", shrink=0.8)
            panels[1].plot(*poses[:, :2].T, color=INK, linewidth=0.8)
            if seen:
                (left, near), (right, far) = terrain.window.lower, terrain.window.upper
                corners = np.array([(left, near), (right, near), (right, far), (left, far)])
                outline = place(seen.odometry.pose, corners)
                panels[0].fill(*outline.T, fill=False, edgecolor=INK, linestyle="--")
    figure.savefig(path)
