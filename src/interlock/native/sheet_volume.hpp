// The space on one side of a sheet, as a volume that can be painted into the tree.
#pragma once

#include <array>
#include <span>

#include "paint.hpp"
#include "sheet.hpp"

namespace interlock {

// Where the robot can go. Only it is worth the finest cells; beyond it only a payload can reach.
struct Reach {
  Point centre;
  float robot, payload;  // radii
};

// The space before a sheet, shrunk by the camera's pose error; or all the rest of its view.
template <bool kBefore>
class SheetVolume {
 public:
  // Clearing follows every frame in `close`, and elsewhere only gains that are more than noise.
  SheetVolume(Sheet& sheet, const Camera& camera, Reach reach, std::span<const Box> close = {})
      : sheet_(sheet), camera_(camera), reach_(reach), close_(close) {
    const Point a = camera.ray(-0.5f, -0.5f);
    const Point b = camera.ray(float(camera.width) - 0.5f, float(camera.height) - 0.5f);
    sides_ = {Point{-1, 0, a.x}, {1, 0, -b.x}, {0, -1, a.y}, {0, 1, -b.y}};
    for (Point& side : sides_) side = camera.pose.turn(side);
  }

  Box bounds() const { return BallVolume{reach_.centre, reach_.payload}.bounds(); }

  template <int L>
  [[gnu::flatten]] Cover cover(Index corner) {
    if constexpr (L == 1) {
      return cover_cells(child_at(corner, 2));
    } else {
      const Point middle = centre_of(corner, L), centre = camera_.pose.to_local(middle);
      u64 seen = kAll;
      if (L == kTop) seen = BallVolume{reach_.centre, reach_.payload}.cover<L>(corner).touching;

      for (Point n : sides_) {
        const float limit =
            0.5f * cube_reach(n) - dot(n, middle - camera_.pose.origin) / child_size(L);
        if (limit < 1.5f * cube_reach(n)) seen &= children_below(n, limit);
      }
      if (!seen) return {};
      // Nodes are visited depth first, so this holds until the next one of its level.
      if (L >= 3)
        eager_ = std::ranges::any_of(close_, [&](Box box) { return box.children(corner, L); });
      Aim children;
      if (!aim(children, centre, L)) return {0, L > 2 ? seen : 0};
      const Cover sorted = sort(children, centre);
      const u64 inside = seen & (kBefore ? sorted.inside : ~sorted.touching);
      const u64 touching = seen & (kBefore ? sorted.touching : ~sorted.inside);
      if (L > 2 || !(touching & ~inside)) return {inside, touching};
      const Point out = middle - reach_.centre;
      const bool fine = dot(out, out) < reach_.robot * reach_.robot &&
                        camera_.sigma(centre.z) < kCoarseNoise && aim_cells(centre);
      return {fine || kBefore ? inside : touching, fine ? touching : 0};
    }
  }

 private:
  static constexpr float kGain = 0.5f;           // sigmas
  static constexpr float kCoarseNoise = 0.012f;  // m; past this the finest cells add nothing

  // Where a node's children fall in the image, relative to its centre: a linear projection, with
  // a footprint that covers a child, the pose error and what linearity gets wrong.
  struct Aim {
    alignas(64) u16 du[64], dv[64], dz[64];  // 1/256 pixel, and depth units; they wrap
    int level;
    float scale;              // pixels of that level in one of the camera's
    int spread;               // 1/256 pixel, of a child's own cells
    float extent, doubt;      // m of depth: half a child, and the pose error
    u16 gain;                 // depth units; clearing less than this is only following the noise
    const Image<u16>* least;  // widened by whole pixels of the footprint
    u16 fraction;             // and the rest of it
  };

  // Cells are aimed once for all the children of their level-2 node, whose centre is given.
  bool aim(Aim& out, Point centre, int level) {
    const Pose<float>& pose = camera_.pose;
    const float size = child_size(level), stray = 2.6f * (level == 1 ? 5 * size : size);
    const float doubt = camera_.doubt(norm(centre) + stray);
    const float nearest = centre.z - stray - size - doubt;
    if (!(nearest > max(kMinDepth, stray) && centre.z + stray + size + doubt < kMaxDepth + 0.5f))
      return false;
    const float inverse = 1 / centre.z, x = centre.x * inverse, y = centre.y * inverse;
    const Point u = (pose.x - pose.z * x) * (camera_.fx * size * inverse);
    const Point v = (pose.y - pose.z * y) * (camera_.fy * size * inverse);
    const float slant = sqrt(x * x + y * y), bend = stray * (1 + slant) / nearest;
    const float edge = max(cube_reach(u), cube_reach(v)), focal = max(camera_.fx, camera_.fy);
    // Along the image's axes, though not its diagonals, the sheet has half a pixel to spare.
    const float diagonal = max(cube_reach(u + v), cube_reach(u - v));
    const float disc = focal * doubt * (1 + bend) * sqrt(1 + slant * slant) / nearest;
    // A square reaches √2 times as far along them, so there it need cover less of the disc.
    const float own =
        level == 1 ? max(diagonal / 4 + 0.7072f * disc, edge / 2 - 0.5f + disc) : edge / 2 + disc;
    const float footprint = own + 2 * edge * bend;
    out.level = 0, out.scale = 1;
    while (edge * out.scale > 1.96f || footprint * out.scale > Sheet::kRadii - 1.01f)
      ++out.level, out.scale /= 2;
    if (out.level >= Sheet::kLevels) return false;
    const int steps = int(footprint * out.scale * 256) + 2;  // 2 covers the rounding of positions
    out.spread = int(edge * out.scale * (0.375f * 256));
    const int radius = (steps + 127) / 256;
    out.least = &sheet_.image<false>(out.level, radius);
    out.fraction = u16(max(steps - 256 * radius, 0));
    out.extent = 0.5f * size * cube_reach(pose.z);
    // A turn of the camera moves a point across its ray, so it changes depth only off the axis.
    out.doubt = camera_.doubt(slant * centre.z + stray);
    out.gain =
        kBefore && !eager_ ? u16(min(kGain * camera_.sigma(centre.z), kCell) / kDepthUnit) : 0;
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += kLanes) {
      const Vec<Floats> at = child_offsets(i);
      store(out.du + i, to_shorts(dot(at, u * (256 * out.scale))));
      store(out.dv + i, to_shorts(dot(at, v * (256 * out.scale))));
      store(out.dz + i, to_shorts(dot(at, pose.z * (size / kDepthUnit))));
    }
    return true;
  }

  // The patch of pixels that holds a node's children, and where in it the node's centre is.
  struct Window {
    int left, top;
    u16 u, v;

    // Takes a place from `project`.
    Window(int x, int y)
        : left((x >> 8) - 8), top((y >> 8) - 8), u(u16((x & 255) + 896)), v(u16((y & 255) + 896)) {}

    Patch patch(const Image<u16>& image) const { return {image.row(top) + left, image.stride}; }

    // The least or greatest depth within `fraction` of a pixel of children `i` onwards.
    template <bool kGreatest>
    Shorts depth(const Patch& patch, const Aim& aim, int i, u16 fraction) const {
      const Shorts x = load<Shorts>(aim.du + i) + u, y = load<Shorts>(aim.dv + i) + v;
      const Shorts x0 = (x - fraction) >> 8, x1 = (x + fraction) >> 8;
      const Shorts y0 = (y - fraction) >> 8 << 3, y1 = (y + fraction) >> 8 << 3;
      return pick<kGreatest>(pick<kGreatest>(patch.pick(y0 + x0), patch.pick(y0 + x1)),
                             pick<kGreatest>(patch.pick(y1 + x0), patch.pick(y1 + x1)));
    }
  };

  // Where points fall, in 1/256 pixel from a corner 4.5 pixels outside the image. One that falls
  // further out than a window's width is brought in to that.
  template <class T>
  std::pair<T, T> project(const Aim& aim, const Vec<T>& p) const {
    const auto place = [&](T pixel, int size) {
      return min(max((pixel + 0.5f) * aim.scale + 4.5f, T{}), float(size + 8) - T{}) * 256.f;
    };
    const T inverse = 1.f / p.z;
    return {place(camera_.fx * p.x * inverse + camera_.cx, aim.least->width),
            place(camera_.fy * p.y * inverse + camera_.cy, aim.least->height)};
  }

  template <class T>
  static T units(T depth) {
    return depth * (1 / kDepthUnit) + 2.f;
  }

  bool aim_cells(Point centre) {
    if (!aim(cells_, centre, 1)) return false;
    for (int i = 0; i < 64; i += kLanes) {
      const Vec<Floats> p = camera_.pose.turn_back(child_offsets(i) * child_size(2)) + centre;
      const auto [x, y] = project(cells_, p);
      store(cell_x_ + i, to_ints(x)), store(cell_y_ + i, to_ints(y));
      store(cell_far_ + i, to_shorts(units(p.z + (cells_.extent + cells_.doubt))));
    }
    return true;
  }

  Cover cover_cells(int child) const {
    const Window window(cell_x_[child], cell_y_[child]);
    const Patch patch = window.patch(*cells_.least);
    const u16 far = cell_far_[child];
    u64 before = 0, well_before = 0;
#pragma GCC unroll 2
    for (int i = 0; i < 64; i += 2 * kLanes) {
      const Shorts depth = window.template depth<false>(patch, cells_, i, cells_.fraction);
      const Shorts z = load<Shorts>(cells_.dz + i) + far;
      before |= below(z, depth) << i;
      well_before |= below(z + cells_.gain, depth) << i;
    }
    return kBefore ? Cover{before, well_before} : Cover{0, ~before};
  }

  // The children that are wholly before the sheet, and those of which some cell may be. Only the
  // first must be certain: a mistake in the second clears less, or hides more.
  Cover sort(const Aim& aim, Point centre) {
    const auto [x, y] = project(aim, centre);
    const Window window{int(x), int(y)};
    const int radius = (aim.spread + 127) / 256;
    const Patch least = window.patch(*aim.least);
    const Patch greatest = window.patch(sheet_.image<true>(aim.level, radius));
    const u16 far = u16(units(centre.z + aim.extent + aim.doubt)),
              fraction = u16(max(aim.spread - 256 * radius, 0));
    const u16 near = u16(units(centre.z - aim.extent + aim.doubt + kCell) + aim.gain);
    const int width = aim.least->width, height = aim.least->height;
    const bool whole =
        window.left >= 0 && window.top >= 0 && window.left + 8 <= width && window.top + 8 <= height;
    Cover sorted{};
#pragma GCC unroll 2
    for (int i = 0; i < 64; i += 2 * kLanes) {
      const Shorts dz = load<Shorts>(aim.dz + i);
      u64 wholly = below(dz + far, window.template depth<false>(least, aim, i, aim.fraction));
      u64 partly = below(dz + near, window.template depth<true>(greatest, aim, i, fraction));
      if (!whole) {
        // Widening stops at the image's edge, so a child centred beyond it cannot be sorted.
        const Shorts x = ((load<Shorts>(aim.du + i) + window.u) >> 8) + u16(window.left);
        const Shorts y = ((load<Shorts>(aim.dv + i) + window.v) >> 8) + u16(window.top);
        const u64 out = below(Shorts{} + u16(width - 1), x) | below(Shorts{} + u16(height - 1), y);
        wholly &= ~out, partly |= out;
      }
      sorted.inside |= wholly << i, sorted.touching |= (wholly | partly) << i;
    }
    return sorted;
  }

  Sheet& sheet_;
  const Camera& camera_;
  Reach reach_;
  std::span<const Box> close_;
  bool eager_ = false;
  std::array<Point, 4> sides_;
  Aim cells_;
  alignas(64) int cell_x_[64], cell_y_[64];
  alignas(64) u16 cell_far_[64];
};

}  // namespace interlock
