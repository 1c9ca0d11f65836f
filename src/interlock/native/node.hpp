// The nodes of the world's tree. A child that is all one thing takes no memory beyond its bits.
#pragma once

#include <algorithm>
#include <memory>

#include "lattice.hpp"

namespace interlock {

enum class Space { kClear, kUnseen, kOccupied };

struct Masks {
  u64 any, full;  // children in which some, and in which all, space is not clear
  u64 surface;    // children in which a surface was measured; always within `any`
  u64 changed;    // children that replicas have yet to hear of

  explicit Masks(Space space) : any(0), full(0), surface(0), changed(0) { label(kAll, space); }

  // What child i is, if it is all one thing.
  Space uniform(int i) const { return Space((any >> i & 1) + (surface >> i & 1)); }

 protected:
  void label(u64 children, Space space) {
    assign(any, children, space != Space::kClear);
    assign(full, children, space != Space::kClear);
    assign(surface, children, space == Space::kOccupied);
    changed |= children;
  }
  static void assign(u64& mask, u64 bits, bool value) { mask = value ? mask | bits : mask & ~bits; }
};

template <int L>
class Node;

template <int L>
inline const Node<L> kUniform[3] = {Node<L>(Space::kClear), Node<L>(Space::kUnseen),
                                    Node<L>(Space::kOccupied)};

// A brick of 20 mm. Each child is a word of 64 cells, and only the mixed words are stored.
template <>
class Node<2> : public Masks {
 public:
  using Masks::Masks;

  Point eye = {kInfinity, 0, 0};  // from where its surface was first seen

  u64 branches() const { return any & ~full; }
  u64 read(int i) const {
    // Choosing the address, not the value, needs no branch.
    static constexpr u64 kWhole[2] = {0, kAll};
    const auto mixed = std::uintptr_t(words_.get()) + sizeof(u64) * rank(i);
    const auto whole = std::uintptr_t(kWhole + (any >> i & 1));
    return *reinterpret_cast<const u64*>(branches() >> i & 1 ? mixed : whole);
  }

  void put(int i, u64 cells) {
    const bool was_mixed = branches() >> i & 1, mixed = cells && cells != kAll;
    const int count = std::popcount(branches()), at = rank(i);
    if (mixed && !was_mixed) {
      if (count == capacity_) grow();
      for (int k = count; k > at; --k) words_[k] = words_[k - 1];
    } else if (was_mixed && !mixed) {
      for (int k = at + 1; k < count; ++k) words_[k - 1] = words_[k];
    }
    if (mixed) words_[at] = cells;
    assign(any, u64{1} << i, cells), assign(full, u64{1} << i, cells == kAll);
    surface &= any;
  }

  void set(u64 children, Space space) {
    if (children & branches()) {
      int from = 0, to = 0;
      for (int i : Bits{branches()}) words_[to] = words_[from++], to += !(children >> i & 1);
    }
    label(children, space);
  }

 private:
  int rank(int i) const { return std::popcount(branches() & ((u64{1} << i) - 1)); }

  void grow() {
    auto more = std::make_unique<u64[]>(capacity_ + 8);
    std::copy_n(words_.get(), capacity_, more.get());
    words_ = std::move(more), capacity_ += 8;
  }

  int capacity_ = 0;
  std::unique_ptr<u64[]> words_;
};

template <int L>
class Node : public Masks {
 public:
  using Masks::Masks;

  u64 branches() const { return branches_; }
  const Node<L - 1>& read(int i) const {
    return child_[i] ? *child_[i] : kUniform<L - 1>[int(uniform(i))];
  }

  // Call `settle` after changing what this returns.
  Node<L - 1>& write(int i) {
    if (!child_[i]) child_[i] = std::make_unique<Node<L - 1>>(uniform(i)), branches_ |= u64{1} << i;
    return *child_[i];
  }

  // Brings the masks into line with child i, and drops the child if it is all one thing.
  void settle(int i) {
    const u64 bit = u64{1} << i;
    const Node<L - 1>& c = *child_[i];
    assign(any, bit, c.any), assign(full, bit, c.full == kAll), assign(surface, bit, c.surface);
    if (!c.any || (c.full == kAll && (!c.surface || (c.surface == kAll && !c.branches()))))
      drop(bit);
  }

  void set(u64 children, Space space) { drop(children), label(children, space); }

 private:
  void drop(u64 children) {
    for (int i : Bits{children & branches_}) child_[i].reset();
    branches_ &= ~children;
  }

  u64 branches_ = 0;
  std::unique_ptr<Node<L - 1>> child_[64];
};

}  // namespace interlock
