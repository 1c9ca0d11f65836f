// The world: a sparse tree of cells, each clear or not.
#pragma once

#include <mutex>
#include <vector>

#include "node.hpp"

namespace interlock {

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
    return brick.read(i) >> child_at(cell, 1) & 1 ? brick.uniform(i) : Space::kClear;
  }

  // Of the cells in `lanes`: those that are not clear, and those in a 5 mm cell with a surface.
  std::pair<u32, u32> at(const Vec<Ints>& cells, u32 lanes) const {
    const Ints child = child_at(cells, 2), bit = child_at(cells, 1);
    const Vec<Floats> bricks = each(cells, [](Ints v) { return to_floats(v >> 4); });
    u32 solid = 0, surface = 0;
    while (lanes) {
      const int first = std::countr_zero(lanes);
      const Node<2>& brick = read<2>({cells.x[first], cells.y[first], cells.z[first]});
      const u32 same = lanes & below(cube_reach(bricks - lane(bricks, first)), splat(0.5f));
      for (int i : Bits{same}) {
        solid |= u32(brick.read(child[i]) >> bit[i] & 1) << i;
        surface |= u32(brick.surface >> child[i] & 1) << i;
      }
      lanes &= ~same;
    }
    return {solid, surface};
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

  bool surface_near(Point p, float distance) const {
    bool found = false;
    each_child(Box::around(p - all(distance), p + all(distance)), 2, true,
               [&](Index) { found = true; });
    return found;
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
