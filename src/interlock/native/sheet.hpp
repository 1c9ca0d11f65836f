// A sheet is a depth for each pixel. It parts space into what is before it and what is behind it.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "paint.hpp"

namespace interlock {

constexpr float kDepthUnit = 0.000125f;
constexpr float kMaxDepth = 7.5f;   // with room for a top node's extent in 16 bits
constexpr float kMinDepth = 0.03f;  // nearer than this, a cell covers too much of the image
constexpr u16 kFar = 0xffff;
inline float tune[16] = {4.5f, 1.0f, 0.4f, 0.5f, 1.f, 0.5f, 1.f, 0.6f, 5.f};

struct Camera {
  float fx, fy, cx, cy;
  float noise;           // sigma of depth at 1 m; it grows with depth squared
  float position_error;  // m
  float angle_error;     // rad
  int width, height;
  Pose<float> pose;  // of the optical frame

  Point ray(float u, float v) const { return {(u - cx) / fx, (v - cy) / fy, 1}; }
  float pixel_angle() const { return 1 / min(fx, fy); }
  float sigma(float depth) const { return noise * depth * depth; }
  // How far from where it seems a point at this range may be.
  float doubt(float range) const { return position_error + angle_error * range; }
};

// Pixels with a border, so that neighbours and patches can be read without bounds checks.
template <class T>
class Image {
 public:
  void reset(int w, int h, T border) {
    if (w == width && h == height && !std::memcmp(&border, pixels_.data(), sizeof border)) return;
    width = w, height = h, stride = (w + 31) / 32 * 32 + 64;
    pixels_.assign(std::size_t(stride) * (h + 18), border);
  }
  T* row(int y) { return pixels_.data() + std::ptrdiff_t(y + 9) * stride + 32; }
  const T* row(int y) const { return const_cast<Image*>(this)->row(y); }
  // Repairs the border after whole vectors were written to a row.
  void end_row(int y) { std::fill_n(row(y) + width, 32, pixels_[0]); }

  int width = -1, height = -1, stride = 0;

 private:
  std::vector<T> pixels_;
};

template <bool kGreatest>
inline Shorts pick(Shorts a, Shorts b) {
  return kGreatest ? max(a, b) : min(a, b);
}

class Sheet {
 public:
  static constexpr int kLevels = 12, kRadii = 7;

  // Returns the image to fill in. `outside` is the depth beyond its edges.
  Image<u16>& reset(int width, int height, u16 outside) {
    outside_ = outside;
    std::memset(made_, 0, sizeof made_);
    images_[0][0][0].reset(width, height, outside);
    return images_[0][0][0];
  }

  // The least or greatest depth within `radius` pixels, of pixels 2^level wide. Made on first use.
  template <bool kGreatest>
  const Image<u16>& image(int level, int radius) {
    if (!level && !radius) return images_[0][0][0];
    Image<u16>& out = images_[kGreatest][level][radius];
    if (!std::exchange(made_[kGreatest][level][radius], true)) {
      if (radius)
        widen<kGreatest>(image<kGreatest>(level, radius - 1), out);
      else
        halve<kGreatest>(image<kGreatest>(level - 1, 0), out);
    }
    return out;
  }

 private:
  template <bool kGreatest>
  void widen(const Image<u16>& in, Image<u16>& out) const {
    out.reset(in.width, in.height, outside_);
    for (int y = 0; y < out.height; ++y) {
      for (int x = 0; x < out.width; x += 2 * kLanes) {
        Shorts v = load<Shorts>(in.row(y) + x);
#pragma GCC unroll 9
        for (int i = 0; i < 9; ++i)
          v = pick<kGreatest>(v, load<Shorts>(in.row(y + i / 3 - 1) + x + i % 3 - 1));
        store(out.row(y) + x, v);
      }
      out.end_row(y);
    }
  }

  template <bool kGreatest>
  void halve(const Image<u16>& in, Image<u16>& out) const {
    out.reset((in.width + 1) / 2, (in.height + 1) / 2, outside_);
    for (int y = 0; y < out.height; ++y) {
      for (int x = 0; x < out.width; x += kLanes) {
        const u16 *a = in.row(2 * y) + 2 * x, *b = in.row(2 * y + 1) + 2 * x;
        const Shorts v = pick<kGreatest>(pick<kGreatest>(load<Shorts>(a), load<Shorts>(a + 1)),
                                         pick<kGreatest>(load<Shorts>(b), load<Shorts>(b + 1)));
        store(out.row(y) + x, __builtin_convertvector(std::bit_cast<Ints>(v), HalfShorts));
      }
      out.end_row(y);
    }
  }

  Image<u16> images_[2][kLevels][kRadii];
  bool made_[2][kLevels][kRadii] = {};
  u16 outside_ = 0;
};

// Where the robot can go. Only it is worth the finest cells; beyond it only a payload can reach.
struct Reach {
  Point centre;
  float robot, payload;  // radii
};

// The space before a sheet, shrunk by the camera's pose error; or all the rest of its view.
template <bool kBefore>
class SheetVolume {
 public:
  SheetVolume(Sheet& sheet, const Camera& camera, Reach reach)
      : sheet_(sheet), camera_(camera), reach_(reach) {
    const Point a = camera.ray(-0.5f, -0.5f);
    const Point b = camera.ray(float(camera.width) - 0.5f, float(camera.height) - 0.5f);
    sides_ = {Point{-1, 0, a.x}, {1, 0, -b.x}, {0, -1, a.y}, {0, 1, -b.y}};
    for (Point& side : sides_) side = camera.pose.turn(side);
  }

  Box bounds() const { return BallVolume{reach_.centre, reach_.payload}.bounds(); }

  template <int L>
  Cover cover(Index corner) {
    const Point middle = centre_of(corner, L), centre = camera_.pose.to_local(middle);
    if constexpr (L == 1) {
      return cover_cells(centre);
    } else {
      u64 seen = kAll;
      if (L == kTop) seen = BallVolume{reach_.centre, reach_.payload}.cover<L>(corner).touching;

      for (Point n : sides_) {
        const float limit =
            0.5f * cube_reach(n) - dot(n, middle - camera_.pose.origin) / child_size(L);
        if (limit < 1.5f * cube_reach(n)) seen &= children_below(n, limit);
      }
      if (!seen) return {};
      Aim children;
      if (!aim(children, centre, L)) return {0, L > 2 ? seen : 0};
      const Cover sorted = sort(children, centre);
      const u64 inside = seen & (kBefore ? sorted.inside : ~sorted.touching);
      const u64 touching = seen & (kBefore ? sorted.touching : ~sorted.inside);
      if (L > 2 || !(touching & ~inside)) return {inside, touching};
      const Point out = middle - reach_.centre;
      const bool fine = dot(out, out) < reach_.robot * reach_.robot &&
                        camera_.sigma(centre.z) < kCoarseNoise && aim(cells_, centre, 1);
      return {fine || kBefore ? inside : touching, fine ? touching : 0};
    }
  }

 private:
  static constexpr float kCoarseNoise = 0.008f;  // m; past this the finest cells add nothing

  // Where a node's children fall in the image, relative to its centre: a linear projection, with
  // a footprint that covers a child, the pose error and what linearity gets wrong.
  struct Aim {
    alignas(64) u16 du[64], dv[64], dz[64];  // 1/256 pixel, and depth units; they wrap
    int level;
    float scale;              // pixels of that level in one of the camera's
    int footprint, spread;    // 1/256 pixel: with the errors, and of a child's cells alone
    float extent, doubt;      // m of depth: half a child, and the pose error
    float gain;               // m; clearing less than this is only following the noise
    const Image<u16>* least;  // widened by whole pixels of the footprint
    u16 fraction;             // and the rest of it
  };

  // Cells are aimed once for all the children of their level-2 node, whose centre is given.
  bool aim(Aim& out, Point centre, int level) {
    const Pose<float>& pose = camera_.pose;
    const float size = child_size(level), stray = 2.6f * (level == 1 ? 5 * size : size);
    const float doubt = camera_.doubt(norm(centre) + stray);
    const float nearest = centre.z - stray - size - doubt;
    if (!(nearest > max(kMinDepth, stray) && centre.z < kMaxDepth)) return false;
    const float inverse = 1 / centre.z, x = centre.x * inverse, y = centre.y * inverse;
    const Point u = (pose.x - pose.z * x) * (camera_.fx * size * inverse);
    const Point v = (pose.y - pose.z * y) * (camera_.fy * size * inverse);
    const float slant = sqrt(x * x + y * y), bend = stray * (1 + slant) / nearest;
    const float edge = max(cube_reach(u), cube_reach(v)), focal = max(camera_.fx, camera_.fy);
    // Along the image's axes, though not its diagonals, the sheet has half a pixel to spare.
    const float diagonal = max(cube_reach(u + v), cube_reach(u - v));
    const float own = level == 1 ? max(diagonal / 4, edge / 2 - 0.5f) : edge / 2;
    const float footprint =
        own + 2 * edge * bend + focal * doubt * (1 + bend) * sqrt(1 + slant * slant) / nearest;
    out.level = 0, out.scale = 1;
    while (edge * out.scale > 1.96f || footprint * out.scale > Sheet::kRadii - 1.01f)
      ++out.level, out.scale /= 2;
    if (out.level >= Sheet::kLevels) return false;
    out.footprint = int(footprint * out.scale * 256) + 2;  // 2 covers the rounding of positions
    out.spread = int(edge * out.scale * (0.375f * 256));
    const int radius = (out.footprint + 127) / 256;
    out.least = &sheet_.image<false>(out.level, radius);
    out.fraction = u16(max(out.footprint - 256 * radius, 0));
    out.extent = 0.5f * size * cube_reach(pose.z);
    // A turn of the camera moves a point across its ray, so it changes depth only off the axis.
    out.doubt = camera_.doubt(slant * centre.z + stray);
    out.gain = kBefore ? tune[7] * camera_.sigma(centre.z) : 0;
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

    Window(const Camera& camera, const Aim& aim, Point centre) {
      const auto place = [&](float pixel, int size) {
        return int(min(max((pixel + 0.5f) * aim.scale + 4.5f, 0.f), float(size + 8)) * 256);
      };
      const float inverse = 1 / centre.z;
      const int x = place(camera.fx * centre.x * inverse + camera.cx, aim.least->width);
      const int y = place(camera.fy * centre.y * inverse + camera.cy, aim.least->height);
      left = (x >> 8) - 8, top = (y >> 8) - 8;
      u = u16((x & 255) + 896), v = u16((y & 255) + 896);
    }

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

  static u16 units(float depth) { return u16(depth * (1 / kDepthUnit) + 2); }

  Cover cover_cells(Point centre) const {
    const Window window(camera_, cells_, centre);
    const Patch patch = window.patch(*cells_.least);
    const u16 far = units(centre.z + cells_.extent * tune[6] + cells_.doubt),
              gain = u16(cells_.gain / kDepthUnit);
    u64 before = 0, well_before = 0;
#pragma GCC unroll 2
    for (int i = 0; i < 64; i += 2 * kLanes) {
      const Shorts depth = window.template depth<false>(patch, cells_, i, cells_.fraction);
      const Shorts z = load<Shorts>(cells_.dz + i) + far;
      before |= below(z, depth) << i;
      well_before |= below(z + gain, depth) << i;
    }
    return kBefore ? Cover{before, well_before} : Cover{0, ~before};
  }

  // The children that are wholly before the sheet, and those of which some cell may be. Only the
  // first must be certain: a mistake in the second clears less, or hides more.
  Cover sort(const Aim& aim, Point centre) {
    const Window window(camera_, aim, centre);
    const int radius = (aim.spread + 127) / 256;
    const Patch least = window.patch(*aim.least);
    const Patch greatest = window.patch(sheet_.image<true>(aim.level, radius));
    const u16 far = units(centre.z + aim.extent + aim.doubt),
              fraction = u16(max(aim.spread - 256 * radius, 0));
    const u16 near = units(centre.z - aim.extent + aim.doubt + aim.gain + kCell);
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
  std::array<Point, 4> sides_;
  Aim cells_;
};

}  // namespace interlock
