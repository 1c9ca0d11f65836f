// Writes a volume into the tree. Clearing rounds inwards, and filling rounds outwards.
//
// A volume has `bounds()`, and `cover<L>(corner)`, which sorts the children of a level-L node.
#pragma once

#include "hull.hpp"
#include "tree.hpp"

namespace interlock {

struct Cover {
  u64 inside;    // children that are wholly in the volume
  u64 touching;  // children that may overlap it; a clearing that reaches none is not made
};

enum class Paint {
  kClear,
  kHide,  // makes clear space unseen
  kOccupy,
};

template <Paint kPaint, int L, class Volume>
bool paint(Node<L>& node, Index corner, Volume& volume) {
  constexpr bool kClears = kPaint == Paint::kClear;
  const u64 open = kClears ? node.any : kPaint == Paint::kHide ? ~node.full : kAll;
  if (!open) return false;
  const Cover cover = volume.template cover<L>(corner);
  u64 whole = cover.inside & open;
  if (kPaint == Paint::kHide) whole &= ~node.surface;
  node.set(whole, kClears                  ? Space::kClear
                  : kPaint == Paint::kHide ? Space::kUnseen
                                           : Space::kOccupied);
  u64 changed = whole;
  for (int i : Bits{(cover.touching | cover.inside) & open & ~whole}) {
    const Index at = child_corner(corner, L, i);
    if constexpr (L == 2) {
      const Cover cells = cover.inside >> i & 1 ? Cover{kAll, kAll} : volume.template cover<1>(at);
      const u64 before = node.read(i);
      const u64 after = kClears ? before & ~cells.inside : before | cells.touching;
      if (kPaint == Paint::kOccupy ? !cells.touching : after == before) continue;
      if (kClears && !(before & cells.touching)) continue;
      node.put(i, after);
      node.surface |= u64{kPaint == Paint::kOccupy} << i;
      changed |= u64{1} << i;
    } else {
      changed |= u64{paint<kPaint>(node.write(i), at, volume)} << i;
      node.settle(i);
    }
  }
  node.changed |= changed;
  return changed;
}

template <Paint kPaint, class Volume>
void paint(Tree& tree, Volume&& volume) {
  Tree::each_top(tree.clip(volume.bounds()),
                 [&](Index corner) { paint<kPaint>(tree.write(corner), corner, volume); });
}

struct BoxVolume {
  Box box;

  Box bounds() const { return box; }
  template <int L>
  [[gnu::flatten]] Cover cover(Index corner) const {
    return {box.children(corner, L, true), box.children(corner, L)};
  }
};

struct BallVolume {
  Point centre;
  float radius;

  Box bounds() const { return Box::around(centre - all(radius), centre + all(radius)); }
  template <int L>
  [[gnu::flatten]] Cover cover(Index corner) const {
    const Point from = (centre_of(corner, L) - centre) * (1 / child_size(L));
    const Floats limit = splat(radius * radius / (child_size(L) * child_size(L)));
    const auto within = [&](float side) {
      return children_where([&](const Vec<Floats>& at) {
        const auto d = each(abs(at + from), [&](Floats v) { return max(v + side, Floats{}); });
        return below(dot(d, d), limit);
      });
    };
    return {within(0.5f), within(-0.5f)};
  }
};

struct HullVolume {
  const Hull& hull;
  Pose<float> pose;

  Box bounds(float beyond = 0) const {
    const Point half = pose.bound(hull.half) + all(beyond);
    return Box::around(pose.origin - half, pose.origin + half);
  }
  template <int L>
  [[gnu::flatten]] Cover cover(Index corner) const {
    constexpr float kSize = child_size(L), kRadius = 3.4642f * kSize;
    const Point centre = pose.to_local(centre_of(corner, L));
    Cover cover{kAll, bounds().children(corner, L)};
    for (const Quads::Group& planes : hull.planes.groups) {
      const Floats height = dot(planes.v, centre) - planes.w;
      for (int i : Bits{below(splat(-kRadius), height)}) {
        const Point n = pose.turn(lane(planes.v, i));
        cover.inside &= children_below(n, -height[i] / kSize - 0.5f * cube_reach(n));
        cover.touching &= children_below(n, -height[i] / kSize + 0.5f * cube_reach(n));
      }
      if (!cover.touching) return {};
    }
    return cover;
  }
};

// A volume, less all that is not clear in another tree.
template <class Volume>
struct Sparing {
  const Volume& volume;
  const Tree& spared;

  Box bounds() const { return volume.bounds(); }
  template <int L>
  [[gnu::flatten]] Cover cover(Index corner) const {
    const Cover cover = volume.template cover<L>(corner);
    if constexpr (L >= 3) {
      const Node<L>& node = spared.read<L>(corner);
      return {cover.inside & ~node.any, cover.touching & ~node.full};
    }
    return cover;
  }
};

// Clears a volume on the user's word, which never overrides a measurement: space within `margin`
// of a surface keeps its state, and so does the space behind a surface that is in the volume.
template <class Volume>
void declare_clear(Tree& tree, const Volume& volume, float margin) {
  constexpr int kBrick = child_cells(3);
  const Index pad = all((int(margin / child_size(3)) + 1) * kBrick);
  const Box box = tree.clip(volume.bounds());
  const float length = norm(as<float>(box.upper - box.lower)) * kCell;
  Tree spared(tree.bounds(), Space::kClear);
  const auto spare = [&](Index cell) {
    const Index brick = each(cell, [](int v) { return v & -kBrick; });
    paint<Paint::kHide>(spared, BoxVolume{{brick - pad, brick + pad + all(kBrick)}});
  };
  tree.each_child({box.lower - pad, box.upper + pad}, 3, true, [&](Index corner) {
    spare(corner);
    const Node<2>& brick = tree.read<2>(corner);
    if (brick.eye.x == kInfinity || !(volume.template cover<2>(corner).touching & brick.surface))
      return;
    const Point from = centre_of(corner, 2), ray = from - brick.eye;
    for (float t = 0; t < length; t += child_size(3)) spare(cell_at(from + ray * (t / norm(ray))));
  });
  paint<Paint::kClear>(tree, Sparing<Volume>{volume, spared});
}

// Clears where the robot itself stands, unless a surface is near: a finger that presses into a
// margin must not wear it away.
inline void sweep(Tree& tree, const HullVolume& volume, float margin) {
  bool near = false;
  tree.each_child(volume.bounds(margin), 3, true, [&](Index) { near = true; });
  if (!near) paint<Paint::kClear>(tree, volume);
}

}  // namespace interlock
