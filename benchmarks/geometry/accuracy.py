"""How often a robot that is clear gets stopped."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from benchmarks.geometry.cases import clear_poses, make_cell
from benchmarks.geometry.rig import Plan, Rig, Row, sensor

TARGETS = {
    # Metres of true clearance: the most false stops with clean depth, and with noisy.
    (0.02, 0.05): (0.005, 0.005),
    (0.01, 0.02): (0.005, 0.05),
    (0.005, 0.01): (0.02, 0.4),
}


def false_stops(plan: Plan) -> Iterator[Row]:
    """False stops, among poses whose surroundings the cameras saw"""
    for name in plan.arms:
        tallies: dict[tuple[bool, tuple[float, float]], Counter[str]] = defaultdict(Counter)
        for seed in plan.seeds:
            cell = make_cell(name, seed)
            for noisy in (False, True):
                kernel = Rig(cell, noisy).see(cell.frames).kernel
                for band in TARGETS:
                    for q in clear_poses(name, seed, *band, plan.poses):
                        verdict = kernel.check_path(q[None])
                        clear = verdict.outcome == "clear"
                        tallies[noisy, band]["" if clear else str(verdict.reason)] += 1
        for (noisy, band), tally in tallies.items():
            poses = tally.total()
            stops = poses - tally.pop("", 0)
            yield {
                "arm": name,
                "depth": sensor(noisy),
                "clearance_mm": f"{band[0] * 1000:g}-{band[1] * 1000:g}",
                "poses": poses,
                "stops": stops,
                "percent": 100 * stops / poses,
                "target": 100 * TARGETS[band][noisy],
                "reasons": ", ".join(f"{reason} {count}" for reason, count in tally.items()),
                "met": stops / poses <= TARGETS[band][noisy],
            }
