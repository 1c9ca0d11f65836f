// The tree, or its changes, as 64-bit words.
//
// Each top node that is sent starts with its corner's x, y and z. A node is four masks: the
// children that it speaks of and, among those, the ones with no clear space, that hold a surface,
// and that follow in full. A child that follows is a node or, at level 2, one word of cells.
#pragma once

#include <span>
#include <stdexcept>

#include "tree.hpp"

namespace interlock {

template <int L>
void encode(Node<L>& node, bool everything, std::vector<u64>& out) {
  const u64 sent = everything ? kAll : node.changed, follow = sent & node.branches();
  out.insert(out.end(), {sent, sent & node.any & ~follow, sent & node.surface, follow});
  if (!everything) node.changed = 0;
  for (int i : Bits{follow}) {
    if constexpr (L == 2)
      out.push_back(node.child[i]);
    else
      encode(*node.child[i], everything, out);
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
      node.child[i] = take(words);
      node.surface ^= (node.surface ^ surface) & u64{1} << i;
    } else {
      decode(node.write(i), words);
    }
    node.settle(i);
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
