// A surface that appears in clear space hides the space behind it. Once it has gone, cameras clear
// that space again, except where the robot itself is in their way. Left unseen, that remnant would
// trap the robot for good, though it is now hidden only by the robot. So it is given back.
#pragma once

#include <optional>

#include "paint.hpp"

namespace interlock {

class Shadows {
 public:
  template <class Volume>
  void cast(Tree& tree, Volume&& volume) {
    if (!was_clear_) was_clear_.emplace(tree.bounds(), Space::kClear);
    paint<Paint::kHide>(*was_clear_, ClearPart<Volume>{volume, tree});
    paint<Paint::kHide>(tree, volume);
  }

  // Clears, around the robot's parts, the space that was clear until a shadow fell on it. It spares
  // what is within `margin` of any surface, or behind one that stands where space was once clear.
  void lift(Tree& tree, const std::vector<HullVolume>& parts, float margin) {
    if (!was_clear_) return;
    std::optional<std::vector<Ray>> rays;
    for (const HullVolume& part : parts) {
      bricks_.clear();
      was_clear_->each_child(part.bounds(kAround), 3, false, [&](Index brick) {
        if (hidden(tree, brick)) bricks_.push_back(brick);
      });
      if (bricks_.empty()) continue;
      if (!rays) rays = casters(tree);
      near_.clear();
      for (const Ray& ray : *rays)
        if (ray.covers(part.pose.origin, margin + part.hull.radius + 2 * kAround))
          near_.push_back(ray);
      for (Index brick : bricks_) {
        const Point centre = centre_of(brick, 2);
        const auto covers = [&](const Ray& ray) { return ray.covers(centre, margin + kBrick); };
        if (std::ranges::any_of(near_, covers)) continue;
        if (tree.surface_near(centre, margin + child_size(3) / 2)) continue;
        for (int i : Bits{hidden(tree, brick)}) {
          const Index cell = child_corner(brick, 2, i);
          paint<Paint::kClear>(tree, BoxVolume{{cell, cell + all(child_cells(2))}});
        }
      }
    }
  }

  // Where shadows cross, their margins alone can leave a thread or a film too thin to hide
  // anything. This clears those around the robot's parts.
  void drop_threads(Tree& tree, const std::vector<HullVolume>& parts) {
    const Index cell = all(child_cells(2));
    bricks_.clear();
    for (const HullVolume& part : parts)
      tree.each_child(part.bounds(kAround), 3, false, [&](Index brick) {
        const Node<2>& node = tree.read<2>(brick);
        if (!node.full && !node.surface) bricks_.push_back(brick);
      });
    for (Index brick : bricks_)
      for (int i : Bits{tree.read<2>(brick).any})
        if (const Index at = child_corner(brick, 2, i); is_thread(tree, at))
          paint<Paint::kClear>(tree, BoxVolume{{at, at + cell}});
  }

 private:
  // Whether a 5 mm cell and its 26 neighbours hold less than the tip of a 3 mm rod would leave:
  // very few cells, or none of them three deep in every direction.
  static bool is_thread(const Tree& tree, Index at) {
    u64 words[27];
    int count = 0;
    for (int k = 0; k < 27; ++k) {
      const int n = (k + 13) % 27;  // itself first
      const Index cell = at + Index{n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1} * child_cells(2);
      const Node<2>& brick = tree.read<2>(cell);
      count += std::popcount(words[n] = brick.read(child_at(cell, 2)));
      if (words[n] == kAll || count > 500 || brick.surface >> child_at(cell, 2) & 1) return false;
    }
    return count <= 40 || !has_block(words);
  }

  // Whether 3×3×3 words of cells hold a solid block of 3×3×3 cells.
  static bool has_block(const u64 (&words)[27]) {
    u16 rows[12][12] = {};
    for (int n = 0; n < 27; ++n)
      for (int i = 0; i < 16; ++i)
        rows[n / 9 * 4 + i / 4][n / 3 % 3 * 4 + i % 4] |= (words[n] >> 4 * i & 15) << n % 3 * 4;
    for (int z = 0; z < 10; ++z) {
      for (int y = 0; y < 10; ++y) {
        int row = -1;
        for (int i = 0; i < 9; ++i) row &= rows[z + i / 3][y + i % 3];
        if (row & row >> 1 & row >> 2) return true;
      }
    }
    return false;
  }

  static constexpr float kAround = 0.06f;                 // m from the robot
  static constexpr float kBrick = 0.87f * child_size(3);  // from a brick's centre to its corner

  // The 5 mm cells of a volume that are wholly clear in a tree.
  template <class Volume>
  struct ClearPart {
    Volume& volume;
    const Tree& tree;

    Box bounds() const { return volume.bounds(); }
    template <int L>
    Cover cover(Index corner) const {
      if constexpr (L == 1)
        return {};
      else {
        const Node<L>& node = tree.read<L>(corner);
        const Cover cover = volume.template cover<L>(corner);
        if (L == 2) return {(cover.inside | cover.touching) & ~node.any, 0};
        return {cover.inside & ~node.any, cover.touching & ~node.full};
      }
    }
  };

  // The cone that a brick hides from the eye that saw it.
  struct Ray {
    Point eye, direction;
    float distance;

    bool covers(Point p, float radius) const {
      const float along = dot(p - eye, direction);
      const float width = kBrick * max(along / distance, 1.f) + radius;
      return along > distance - width && norm(p - eye - direction * along) < width;
    }
  };

  u64 hidden(const Tree& tree, Index brick) const {
    return tree.read<2>(brick).any & was_clear_->read<2>(brick).any;
  }

  std::vector<Ray> casters(const Tree& tree) const {
    std::vector<Ray> rays;
    tree.each_child(tree.bounds(), 3, true, [&](Index corner) {
      const Node<2>& brick = tree.read<2>(corner);
      if (brick.eye.x == kInfinity || !(brick.surface & was_clear_->read<2>(corner).any)) return;
      const Point to = centre_of(corner, 2) - brick.eye;
      rays.push_back({brick.eye, to * (1 / norm(to)), norm(to)});
    });
    return rays;
  }

  std::optional<Tree> was_clear_;  // not clear here means: clear until some shadow fell on it
  std::vector<Index> bricks_;
  std::vector<Ray> near_;
};

}  // namespace interlock
