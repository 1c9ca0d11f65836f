// One moving hull against another, in the other's frame. Again only a separating plane dismisses.
#pragma once

#include "sweep.hpp"

namespace interlock {

struct Separation {
  Point direction;  // from `still` towards `hull`
  Witness witness;
};

// `pose` places `hull` in the frame of `still`, which is also the frame of the answer.
inline Separation separate(const Hull& still, const Hull& hull, const Pose<float>& pose,
                           float enough) {
  const auto of_hull = [&](Point d) { return pose.to_parent(hull.furthest(pose.turn_back(d))); };
  const Nearest nearest([&](Point d) { return still.furthest(d); }, of_hull,
                        pose.origin + Point{1e-6f, 0, 0}, enough);
  if (!nearest.overlap())
    return {nearest.direction(),
            {norm(nearest.on_b() - nearest.on_a()), nearest.on_b(), nearest.on_a()}};
  // They overlap: find the face of either along which they part soonest.
  Separation best{{1, 0, 0}, {-kInfinity, nearest.on_a(), nearest.on_a()}};
  const auto consider = [&](Point n, float gap) {
    if (gap > best.witness.gap) best.direction = n, best.witness.gap = min(gap, 0.f);
  };
  for (int i = 0; i < min(still.planes.size, 64); ++i) {
    const Point n = still.planes.vec(i);
    consider(n, dot(n, pose.origin) - hull.reach(pose.turn_back(-n)) - still.planes.w(i));
  }
  for (int i = 0; i < min(hull.planes.size, 64); ++i) {
    const Point n = -pose.turn(hull.planes.vec(i));
    consider(n, dot(n, pose.origin) - hull.planes.w(i) - still.reach(n));
  }
  return best;
}

// Returns those of `lanes` in which the gap may be within the slack of the relative motion.
inline u32 against_hull(const Hull& still, const Hull& hull, const Pose<Floats>& pose,
                        const Motion<Floats>& motion, u32 lanes) {
  const Vec<Floats> box = motion.box(hull.half);
  // A hull that a negative margin has shrunk away touches nothing.
  const Vec<Floats> reach = pose.bound(box) + still.half, back = pose.turn_back(pose.origin);
  for (int a = 0; a < 3; ++a) {
    lanes &= below(abs(pose.origin[a]), reach[a]) | below(motion.slack, Floats{});
    lanes &= below(abs(back[a]), box[a] + dot(abs(pose.axis(a)), still.half));
  }
  u32 hits = 0;
  while (lanes) {
    // A lane in the middle gives the direction that serves most of the others.
    const int middle = (std::countr_zero(lanes) + std::bit_width(lanes)) / 2;
    const int l = middle + std::countr_zero(lanes >> middle | u32{1} << 31);
    const int chosen = l < kLanes ? l : std::countr_zero(lanes);
    const Motion<float> own = lane(motion, chosen);
    const float enough = norm(own.drift) + norm(own.spin) * hull.radius + own.slack;
    const Point n = separate(still, hull, lane(pose, chosen), enough).direction;
    const Vec<Floats> local = pose.turn_back(-n);
    const Floats gap = dot(pose.origin, n) - hull.reach(local) - still.reach(n);
    lanes &= ~below(motion.allowance(local, hull.half), gap);
    hits |= lanes & 1u << chosen;
    lanes &= ~(1u << chosen);
  }
  return hits;
}

}  // namespace interlock
