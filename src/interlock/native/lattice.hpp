// Space is cut into cells of 1.25 mm, which nest 4 x 4 x 4 at each level.
// A node of level L has children of 4^(L-1) cells a side. Child i is at (i % 4, i / 4 % 4, i / 16).
#pragma once

#include <utility>

#include "math.hpp"

namespace interlock {

constexpr float kCell = 0.00125f;
constexpr int kTop = 4;
constexpr u64 kAll = ~u64{0};

constexpr int child_cells(int level) { return 1 << (2 * level - 2); }
constexpr float child_size(int level) { return kCell * float(child_cells(level)); }
inline Index child_corner(Index corner, int level, int i) {
  return corner + Index{i & 3, i >> 2 & 3, i >> 4} * child_cells(level);
}
template <class T>
inline T child_at(const Vec<T>& cell, int level) {
  const int shift = 2 * level - 2;
  return (cell.x >> shift & 3) | (cell.y >> shift & 3) << 2 | (cell.z >> shift & 3) << 4;
}
inline Point centre_of(Index corner, int level) {
  return as<float>(corner) * kCell + all(level ? 2 * child_size(level) : kCell / 2);
}
inline Index cell_at(Point p) {
  return each(p, [](float v) { return int(std::floor(min(max(v / kCell, -1e8f), 1e8f))); });
}

// The centres of children `first` onwards, from the node's centre, in child edges.
inline Vec<Floats> child_offsets(int first) {
  const Ints i = iota() + first;
  return {to_floats(i & 3) - 1.5f, to_floats(i >> 2 & 3) - 1.5f, to_floats(i >> 4) - 1.5f};
}

// Gathers one bit a child from a test on their offsets.
template <class Test>
inline u64 children_where(Test test) {
  u64 mask = 0;
#pragma GCC unroll 16
  for (int first = 0; first < 64; first += kLanes) mask |= u64{test(child_offsets(first))} << first;
  return mask;
}

// The children with n . offset < limit.
inline u64 children_below(Point n, float limit) {
  return children_where([&](const Vec<Floats>& at) { return below(dot(at, n), splat(limit)); });
}

// The children from `lower` up to, not including, `upper`.
inline u64 children_between(Index lower, Index upper) {
  static constexpr u64 kFrom[3][5] = {
      {kAll, 0xeeeeeeeeeeeeeeee, 0xcccccccccccccccc, 0x8888888888888888, 0},
      {kAll, 0xfff0fff0fff0fff0, 0xff00ff00ff00ff00, 0xf000f000f000f000, 0},
      {kAll, kAll << 16, kAll << 32, kAll << 48, 0}};
  u64 mask = kAll;
#pragma GCC unroll 3
  for (int a = 0; a < 3; ++a)
    mask &= kFrom[a][min(max(lower[a], 0), 4)] & ~kFrom[a][min(max(upper[a], 0), 4)];
  return mask;
}

// The box around some children: its centre from the node's, and half its size, in child edges.
inline std::pair<Point, Point> children_box(u64 children) {
  const u32 halves = u32(children | children >> 32), layer = (halves | halves >> 16) & 0xffff;
  const u32 row = (layer | layer >> 4 | layer >> 8 | layer >> 12) & 15;
  const Index first{std::countr_zero(row), std::countr_zero(layer) / 4,
                    std::countr_zero(children) / 16};
  const Index last{int(std::bit_width(row)), (int(std::bit_width(layer)) + 3) / 4,
                   (int(std::bit_width(children)) + 15) / 16};
  return {as<float>(first + last) * 0.5f - all(2.f), as<float>(last - first) * 0.5f};
}

// Cells from `lower` up to, not including, `upper`.
struct Box {
  Index lower, upper;

  static Box around(Point lower, Point upper) { return {cell_at(lower), cell_at(upper) + all(1)}; }
  u64 children(Index corner, int level, bool wholly = false) const {
    const int shift = 2 * level - 2, round = child_cells(level) - 1;
    return children_between(
        each(lower - corner, [&](int v) { return (v + (wholly ? round : 0)) >> shift; }),
        each(upper - corner, [&](int v) { return (v + (wholly ? 0 : round)) >> shift; }));
  }
};

}  // namespace interlock
