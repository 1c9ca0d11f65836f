// The world: a sparse tree of 4 x 4 x 4 children over cells of 1.25 mm, each clear or not.
// A node of level L has children of 4^(L-1) cells a side. Child i is at (i % 4, i / 4 % 4, i / 16).
#pragma once

#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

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
inline int child_at(Index cell, int level) {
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

enum class Space { kClear, kUnseen, kOccupied };

template <int L>
struct Node {
  u64 any, full;                  // children in which some, and in which all, space is not clear
  u64 surface;                    // children in which a surface was measured; always within `any`
  u64 changed;                    // children that replicas have yet to hear of
  Point eye = {kInfinity, 0, 0};  // at level 2, from where the surface was first seen
  // At level 2 a child is 64 cells as bits. Above, a child that is all one thing is null.
  std::conditional_t<L == 2, u64, std::unique_ptr<Node<L == 2 ? 2 : L - 1>>> child[64] = {};

  explicit Node(Space space)
      : any(space == Space::kClear ? 0 : kAll),
        full(any),
        surface(space == Space::kOccupied ? kAll : 0),
        changed(kAll) {
    if constexpr (L == 2)
      for (u64& cells : child) cells = any;
  }

  Space uniform(int i) const { return Space((any >> i & 1) + (surface >> i & 1)); }

  const auto& read(int i) const;

  auto& write(int i) {
    if (!child[i]) child[i] = std::make_unique<Node<L - 1>>(uniform(i));
    return *child[i];
  }

  void set(u64 children, Space space) {
    const u64 solid = space == Space::kClear ? 0 : children;
    any = (any & ~children) | solid;
    full = (full & ~children) | solid;
    surface = (surface & ~children) | (space == Space::kOccupied ? children : 0);
    changed |= children;
    for (int i : Bits{children}) {
      if constexpr (L == 2)
        child[i] = solid ? kAll : 0;
      else
        child[i].reset();
    }
  }

  // Brings the masks into line with child i, and drops the child if it is all one thing.
  void settle(int i) {
    const u64 bit = u64{1} << i;
    const auto put = [&](u64& mask, bool value) { mask = (mask & ~bit) | u64{value} << i; };
    if constexpr (L == 2) {
      put(any, child[i]), put(full, child[i] == kAll);
      surface &= any;
    } else {
      const auto& c = *child[i];
      put(any, c.any), put(full, c.full == kAll), put(surface, c.surface);
      if (!c.any || (c.full == kAll && (!c.surface || (c.surface == kAll && !c.branches()))))
        child[i].reset();
    }
  }

  u64 branches() const {
    if constexpr (L == 2) return any & ~full;
    u64 mask = 0;
    for (int i = 0; i < 64; ++i) mask |= u64{bool(child[i])} << i;
    return mask;
  }
};

template <int L>
inline const Node<L> kUniform[3] = {Node<L>(Space::kClear), Node<L>(Space::kUnseen),
                                    Node<L>(Space::kOccupied)};

template <int L>
const auto& Node<L>::read(int i) const {
  if constexpr (L == 2)
    return child[i];
  else
    return child[i] ? *child[i] : kUniform<L - 1>[int(uniform(i))];
}

// A dense grid of top nodes. All that is outside it is unseen, and stays so.
class Tree {
 public:
  static constexpr int kShift = 2 * kTop;

  explicit Tree(Box cells, Space space = Space::kUnseen)
      : first_(each(cells.lower, [](int v) { return v >> kShift; })),
        size_(each(cells.upper, [](int v) { return ((v - 1) >> kShift) + 1; }) - first_),
        blank_(int(space)),
        tops_(std::size_t(size_.x) * size_.y * size_.z),
        ledgers_(tops_.size()) {}

  Box bounds() const { return {first_ * (1 << kShift), (first_ + size_) * (1 << kShift)}; }
  bool holds(Index cell) const { return slot(cell) >= 0; }
  bool written(Index cell) const { return holds(cell) && tops_[slot(cell)]; }

  // The node of level L that holds a cell.
  template <int L>
  const Node<L>& read(Index cell) const {
    if constexpr (L < kTop) {
      return read<L + 1>(cell).read(child_at(cell, L + 1));
    } else {
      const int i = slot(cell);
      return i < 0 ? kUniform<L>[1] : tops_[i] ? *tops_[i] : kUniform<L>[blank_];
    }
  }

  Node<kTop>& write(Index cell) {
    auto& top = tops_[slot(cell)];
    if (!top) top = std::make_unique<Node<kTop>>(Space(blank_));
    return *top;
  }

  // Which of a top node's 80 mm children the record of a run needs. See `encode_used`.
  struct Ledger {
    u64 read, owed, unsketched;
  };
  Ledger& ledger(Index cell) const { return ledgers_[slot(cell)]; }

  // Every query calls this for the space that its answer depends on.
  void note_read(Index corner, u64 children) const {
    if (const int i = slot(corner); i >= 0) ledgers_[i].read |= children;
  }

  void forget() {
    for (auto& top : tops_) top.reset();
  }

  Space at(Index cell) const {
    const Node<2>& brick = read<2>(cell);
    const int i = child_at(cell, 2);
    return brick.child[i] >> child_at(cell, 1) & 1 ? brick.uniform(i) : Space::kClear;
  }

  // Notes a measured surface in a cell that is not clear.
  void note_surface(Index cell, Point eye) {
    const auto note = [&](auto& node, int level) {
      const u64 bit = u64{1} << child_at(cell, level);
      node.surface |= bit, node.changed |= bit;
      return child_at(cell, level);
    };
    Node<4>& top = write(cell);
    Node<3>& block = top.write(child_at(cell, 4));
    Node<2>& brick = block.write(child_at(cell, 3));
    if (!brick.surface) brick.eye = eye;
    note(top, 4), note(block, 3), note(brick, 2);
  }

  Box clip(Box box) const {
    const Box b = bounds();
    return {
        {max(box.lower.x, b.lower.x), max(box.lower.y, b.lower.y), max(box.lower.z, b.lower.z)},
        {min(box.upper.x, b.upper.x), min(box.upper.y, b.upper.y), min(box.upper.z, b.upper.z)}};
  }

  // Calls `visit` with the corner of each top node that a box overlaps.
  template <class Visit>
  static void each_top(Box box, Visit visit) {
    constexpr int kStep = 1 << kShift;
    for (int z = box.lower.z & -kStep; z < box.upper.z; z += kStep)
      for (int y = box.lower.y & -kStep; y < box.upper.y; y += kStep)
        for (int x = box.lower.x & -kStep; x < box.upper.x; x += kStep) visit(Index{x, y, z});
  }

  // Calls `visit` with the corner of each child of a level-`level` node that overlaps a box, and
  // that holds a surface or, unless `surfaces`, anything that is not clear.
  template <class Visit>
  void each_child(Box box, int level, bool surfaces, Visit visit) const {
    box = clip(box);
    each_top(box, [&](Index c) {
      note_read(c, box.children(c, kTop));
      walk<kTop>(read<kTop>(c), c, box, level, surfaces, visit);
    });
  }

  mutable std::mutex mutex;  // callers have let go of Python's lock

 private:
  int slot(Index cell) const {
    const Index i = each(cell, [](int v) { return v >> kShift; }) - first_;
    const bool inside =
        u32(i.x) < u32(size_.x) && u32(i.y) < u32(size_.y) && u32(i.z) < u32(size_.z);
    return inside ? (i.z * size_.y + i.y) * size_.x + i.x : -1;
  }

  template <int L, class N, class Visit>
  static void walk(const N& node, Index corner, Box box, int level, bool surfaces, Visit& visit) {
    u64 children = box.children(corner, L);
    if constexpr (L == 1)
      children &= node;
    else
      children &= surfaces ? node.surface : node.any;
    for (int i : Bits{children}) {
      if (L == level)
        visit(child_corner(corner, L, i));
      else if constexpr (L > 1)
        walk<L - 1>(node.read(i), child_corner(corner, L, i), box, level, surfaces, visit);
    }
  }

  Index first_, size_;
  int blank_;
  std::vector<std::unique_ptr<Node<kTop>>> tops_;
  mutable std::vector<Ledger> ledgers_;
};

}  // namespace interlock
