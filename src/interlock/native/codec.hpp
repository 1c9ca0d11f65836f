// The tree, or its changes, as 64-bit words.
//
// Each top node that is sent starts with its corner's x, y and z. A node is four masks: the
// children that it speaks of and, among those, the ones with no clear space, that hold a surface,
// and that follow in full. A child that follows is a node or, at level 2, one word of cells.
#pragma once

#include <span>
#include <stdexcept>
#include <utility>

#include "tree.hpp"

namespace interlock {

template <int L>
void encode(Node<L>& node, bool everything, std::vector<u64>& out) {
  const u64 sent = everything ? kAll : node.changed, follow = sent & node.branches();
  out.insert(out.end(), {sent, sent & node.any & ~follow, sent & node.surface, follow});
  if (!everything) node.changed = 0;
  for (int i : Bits{follow}) {
    if constexpr (L == 2)
      out.push_back(node.read(i));
    else
      encode(node.write(i), everything, out);
  }
}

inline std::vector<u64> encode(Tree& tree, bool everything) {
  std::vector<u64> out;
  Tree::each_top(tree.bounds(), [&](Index corner) {
    if (!tree.written(corner) || !(everything || tree.write(corner).changed)) return;
    out.insert(out.end(), {u64(corner.x), u64(corner.y), u64(corner.z)});
    encode(tree.write(corner), everything, out);
  });
  return out;
}

// A block with each of its changed 20 mm bricks as all one thing, so that none looks clearer than
// it is. The bricks' cells stay owed.
inline void sketch(Node<3>& block, std::vector<u64>& out) {
  const u64 sent = block.changed;
  out.insert(out.end(), {sent, sent & block.any, sent & block.surface, 0});
  for (int i : Bits{sent & block.branches()}) block.write(i).changed = kAll;
}

// Counts the neighbours of each block that was read as read too.
inline void widen_reads(const Tree& tree) {
  constexpr int kBlock = child_cells(kTop);
  std::vector<Index> blocks;
  Tree::each_top(tree.bounds(), [&](Index corner) {
    for (int i : Bits{tree.ledger(corner).read}) blocks.push_back(child_corner(corner, kTop, i));
  });
  for (Index block : blocks) {
    const Box near{block - all(kBlock), block + all(2 * kBlock)};
    Tree::each_top(near, [&](Index c) { tree.note_read(c, near.children(c, kTop)); });
  }
}

// Like `encode`, but only the changes in and beside the blocks that queries have read since the
// last call: enough for a copy to give the same answers. With `outline`, the rest are sketched.
inline std::vector<u64> encode_used(Tree& tree, bool outline) {
  std::vector<u64> out;
  widen_reads(tree);
  Tree::each_top(tree.bounds(), [&](Index corner) {
    Tree::Ledger& ledger = tree.ledger(corner);
    const u64 read = std::exchange(ledger.read, 0);
    if (!(read || outline) || !tree.written(corner)) return;
    Node<kTop>& top = tree.write(corner);
    const u64 exact = (ledger.owed | top.changed) & read;
    ledger.owed = (ledger.owed | top.changed) & ~read;
    ledger.unsketched = (ledger.unsketched | top.changed) & ~read;
    const u64 rough = outline ? std::exchange(ledger.unsketched, 0) : 0;
    top.changed = 0;
    const u64 sent = exact | rough, follow = sent & top.branches();
    if (!sent) return;
    out.insert(out.end(), {u64(corner.x), u64(corner.y), u64(corner.z), sent,
                           sent & top.any & ~follow, sent & top.surface, follow});
    for (int i : Bits{follow}) {
      if (exact >> i & 1)
        encode(top.write(i), false, out);
      else
        sketch(top.write(i), out);
    }
  });
  return out;
}

inline u64 take(std::span<const u64>& words) {
  if (words.empty()) throw std::invalid_argument("it ends too soon");
  const u64 word = words.front();
  words = words.subspan(1);
  return word;
}

// Masks are worked out from the children, so no input can make them disagree.
template <int L>
void decode(Node<L>& node, std::span<const u64>& words) {
  const u64 sent = take(words), solid = take(words), surface = take(words), follow = take(words);
  node.set(sent & ~follow & ~solid, Space::kClear);
  node.set(sent & ~follow & solid & ~surface, Space::kUnseen);
  node.set(sent & ~follow & solid & surface, Space::kOccupied);
  node.changed |= follow;
  for (int i : Bits{follow}) {
    if constexpr (L == 2) {
      node.put(i, take(words));
      node.surface ^= (node.surface ^ (surface & node.any)) & u64{1} << i;
    } else {
      decode(node.write(i), words);
      node.settle(i);
    }
  }
}

inline void decode(Tree& tree, std::span<const u64> words) {
  while (!words.empty()) {
    const Index corner{int(take(words)), int(take(words)), int(take(words))};
    if (!tree.holds(corner)) throw std::invalid_argument("it describes space outside this world");
    decode(tree.write(corner), words);
  }
}

}  // namespace interlock
