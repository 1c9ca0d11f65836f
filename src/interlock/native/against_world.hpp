// A moving hull against the tree. Space is dismissed only when a plane separates it from the hull.
#pragma once

#include <span>

#include "sweep.hpp"
#include "tree.hpp"

namespace interlock {

struct Filter {
  bool surfaces;  // look only at the 5 mm cells in which a surface was measured
  std::span<const Box> ignored;
};

// Searches one lane. With kMeasure it narrows `motion.slack` down to the nearest cell; without,
// it stops at the first that is within the slack.
template <bool kMeasure>
struct CellSearch {
  const Hull& hull;
  Pose<float> pose;
  Motion<float> motion;  // its slack includes the margin
  Point box;             // half the size of the swept hull's box, in its own frame
  const Filter& filter;
  Witness* witness;

  template <int L, class N>
  bool search(const N& node, Index corner) {
    constexpr float kSize = child_size(L);
    u64 left;
    if constexpr (L == 1)
      left = node;
    else
      left = filter.surfaces ? node.surface : node.any;
    for (const Box& box : filter.ignored) left &= ~box.children(corner, L, true);
    const Point centre = pose.to_local(centre_of(corner, L));
#pragma GCC unroll 3
    for (int a = 0; a < 3; ++a) {
      const Point n = pose.axis(a);
      const Floats limit = splat(box[a] / kSize + 0.5f * cube_reach(n));
      left &= children_where(
          [&](const Vec<Floats>& at) { return below(abs(dot(at, n) + centre[a] / kSize), limit); });
    }
    // Drops the children that are beyond the hull's supporting plane n . p = w.
    const auto dismiss = [&](Point n, float w) {
      const Point out = pose.turn(n);
      const float room = w + motion.allowance(n, hull.half) - dot(n, centre);
      left &= children_below(out, room / kSize + 0.5f * cube_reach(out));
    };
    bool found = false;
    while (left) {
      const int i = std::countr_zero(left);
      const u64 bit = u64{1} << i;
      const Index at = child_corner(corner, L, i);
      const Point p = pose.to_local(centre_of(at, L - 1));
      const bool last = L == 1 || (L == 2 && filter.surfaces);
      const Quads::Best face = hull.planes.best(p, last ? 1 << 30 : 64);
      Point n = hull.planes.vec(face.index), on_hull = p - n * face.value;
      dismiss(n, hull.planes.w(face.index));
      // Faces alone fit loosely off an edge or a corner.
      if (left & bit && face.value > 1e-4f && (last || face.value > 2 * kSize)) {
        const Nearest nearest([&](Point d) { return hull.furthest(d); }, [&](Point) { return p; },
                              n);
        if (!nearest.overlap()) {
          n = nearest.direction(), on_hull = nearest.on_a();
          dismiss(n, hull.reach(n));
        }
      }
      if (!(left & bit)) continue;
      left ^= bit;
      if (last) {
        const float gap = dot(n, p - on_hull) - 0.5f * kSize * cube_reach(pose.turn(n));
        if (witness) *witness = {gap, pose.to_parent(on_hull), pose.to_parent(on_hull + n * gap)};
        if (kMeasure) motion.slack = min(motion.slack, gap) - 5e-5f, box = motion.box(hull.half);
        found = true;
      } else if constexpr (L > 1) {
        found |= search<L - 1>(node.read(i), at);
      }
      if (found && !kMeasure) break;
    }
    return found;
  }
};

// Returns those of `lanes` in which the hull may come within `margin` of space that is not clear.
template <bool kMeasure = false>
u32 against_world(const Tree& tree, const Hull& hull, const MovingHull& moving, Floats margin,
                  Point shift, const Filter& filter, u32 lanes, Witness* witness) {
  Motion<Floats> motion = moving.motion;
  motion.slack += margin;
  Pose<Floats> pose = moving.pose;
  pose.origin = pose.origin + shift;
  const Vec<Floats> box = motion.box(hull.half);
  const Vec<Floats> half = pose.bound(each(box, [](Floats v) { return max(v, Floats{}); }));
  const Ints used = spread(lanes);
  const Box bounds = Box::around(
      each(pose.origin - half, [&](Floats v) { return least(used ? v : splat(kInfinity)); }),
      each(pose.origin + half, [&](Floats v) { return greatest(used ? v : splat(-kInfinity)); }));

  const auto within = [](const Vec<Floats>& v, const Vec<Floats>& limit) {
    return below(abs(v.x), limit.x) & below(abs(v.y), limit.y) & below(abs(v.z), limit.z);
  };
  u32 hits = 0;
  Tree::each_top(bounds, [&](Index corner) {
    const Node<kTop>& top = tree.read<kTop>(corner);
    const u64 near = bounds.children(corner, kTop);
    tree.note_read(corner, near);
    for (int i : Bits{(filter.surfaces ? top.surface : top.any) & near}) {
      const Index at = child_corner(corner, kTop, i);
      const Node<kTop - 1>& block = top.read(i);
      const auto [middle, extent] = children_box(filter.surfaces ? block.surface : block.any);
      const Point filled = extent * child_size(kTop - 1);
      const Vec<Floats> to = centre_of(at, kTop - 1) + middle * child_size(kTop - 1) - pose.origin;
      const u32 close = lanes & within(to, half + filled) &
                        within(pose.turn_back(to),
                               box + each(pose, [](Floats v) { return abs(v); }).turn_back(filled));
      for (int l : Bits{close}) {
        CellSearch<kMeasure> cells{hull,         lane(pose, l), lane(motion, l),
                                   lane(box, l), filter,        witness};
        if (!cells.template search<kTop - 1>(block, at)) continue;
        hits |= 1u << l;
        if (kMeasure)
          motion.slack[l] = cells.motion.slack;
        else
          lanes ^= 1u << l;
      }
    }
  });
  return hits;
}

}  // namespace interlock
