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
inline float tune[16] = {4.5f, 1.2f, 0.4f, 0.5f, 1.f, 1.f, 1.f};

struct Camera {
  float fx, fy, cx, cy;
  float noise;           // sigma of depth at 1 m; it grows with depth squared
  float position_error;  // m
  float angle_error;     // rad
  int width, height;
  Pose<float> pose;  // of the optical frame

  Point ray(float u, float v) const { return {(u - cx) / fx, (v - cy) / fy, 1}; }
  float pixel_angle() const { return 1 / min(fx, fy); }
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
  u16 outside() const { return outside_; }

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
  static Shorts pick(Shorts a, Shorts b) {
    return kGreatest ? max(a, b) : min(a, b);
  }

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

// The space before a sheet, shrunk by the camera's pose error; or all the rest of its view.
// Only the part within a ball is covered, since the robot cannot reach beyond it.
template <bool kBefore>
class SheetVolume {
 public:
  SheetVolume(Sheet& sheet, const Camera& camera, BallVolume reach)
      : sheet_(sheet), camera_(camera), reach_(reach) {
    const Point a = camera.ray(-0.5f, -0.5f);
    const Point b = camera.ray(float(camera.width) - 0.5f, float(camera.height) - 0.5f);
    sides_ = {Point{-1, 0, a.x}, {1, 0, -b.x}, {0, -1, a.y}, {0, 1, -b.y}};
    for (Point& side : sides_) side = camera.pose.turn(side);
  }

  Box bounds() const { return reach_.bounds(); }

  template <int L>
  Cover cover(Index corner) {
    const Point centre = camera_.pose.to_local(centre_of(corner, L));
    if constexpr (L == 1) {
      const u64 before = cells_.usable ? look(cells_, centre).wholly_before : 0;
      return kBefore ? Cover{before, 0} : Cover{0, cells_.usable ? ~before : 0};
    } else {
      u64 seen = L == kTop ? reach_.cover<L>(corner).touching : kAll;
      const Point from = centre_of(corner, L) - camera_.pose.origin;
      for (Point n : sides_) {
        const float limit = 0.5f * cube_reach(n) - dot(n, from) / child_size(L);
        if (limit < 1.5f * cube_reach(n)) seen &= children_below(n, limit);
      }
      if (!seen) return {};
      if (L == 2) aim(cells_, centre, child_size(1), 2 * kCorner * child_size(2));
      Aim children;
      aim(children, centre, child_size(L), kCorner * child_size(L));
      if (!children.usable) return {0, seen};
      const Sorted sorted = look<true>(children, centre);
      const u64 in = kBefore ? sorted.wholly_before : sorted.wholly_behind;
      const u64 out = kBefore ? sorted.wholly_behind : sorted.wholly_before;
      return {in & seen, ~out & seen};
    }
  }

 private:
  static constexpr float kCorner = 2.6f;  // from a node's centre to its last child's, in children

  // Where a node's children fall in the image, relative to its centre: a linear projection, with
  // a footprint that covers a child, the pose error and what linearity gets wrong.
  struct Aim {
    alignas(64) u16 du[64], dv[64], dz[64];  // 1/256 pixel, and depth units; they wrap
    float scale, depth;                      // pixels of this level per pixel; footprint in metres
    int level, radius;
    u16 fraction;  // of a pixel, that the footprint has beyond `radius`
    const Image<u16>* least;
    bool usable;
  };

  // `stray` bounds how far from `centre` the aim is used.
  void aim(Aim& out, Point centre, float size, float stray) {
    const Pose<float>& pose = camera_.pose;
    const float doubt = camera_.doubt(norm(centre) + stray);
    const float nearest = centre.z - stray - size - doubt;
    out.usable = nearest > max(kMinDepth, stray) && centre.z < kMaxDepth;
    if (!out.usable) return;
    const float x = centre.x / centre.z, y = centre.y / centre.z, slant = sqrt(x * x + y * y);
    const Point u = (pose.x - pose.z * x) * (camera_.fx * size / centre.z);
    const Point v = (pose.y - pose.z * y) * (camera_.fy * size / centre.z);
    const float edge = max(cube_reach(u), cube_reach(v)), bend = stray * (1 + slant) / nearest;
    const float footprint =
        edge * (0.5f * tune[5] + 2 * bend) +
        max(camera_.fx, camera_.fy) * doubt * (1 + bend) * sqrt(1 + slant * slant) / nearest;
    out.level = 0, out.scale = 1;
    while (1.5f * edge * out.scale > 2.95f || footprint * out.scale > Sheet::kRadii - 1.01f)
      ++out.level, out.scale /= 2;
    out.usable = out.level < Sheet::kLevels;
    if (!out.usable) return;
    const int steps = int(footprint * out.scale * 256) + 2;  // 2 covers rounding of positions
    out.radius = (steps + 127) / 256;
    out.fraction = u16(max(steps - 256 * out.radius, 0));
    // A turn of the camera moves a point across its ray, so it changes depth only off the axis.
    out.depth =
        0.5f * tune[6] * size * cube_reach(pose.z) + camera_.doubt(slant * centre.z + stray);
    out.least = &sheet_.image<false>(out.level, out.radius);
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += kLanes) {
      const Vec<Floats> at = child_offsets(i);
      store(out.du + i, to_shorts(dot(at, u * (256 * out.scale))));
      store(out.dv + i, to_shorts(dot(at, v * (256 * out.scale))));
      store(out.dz + i, to_shorts(dot(at, pose.z * (size / kDepthUnit))));
    }
  }

  struct Sorted {
    u64 wholly_before, wholly_behind;
  };

  template <bool kBoth = false>
  Sorted look(const Aim& aim, Point centre) {
    const float inverse = 1 / centre.z;
    const float u = (camera_.fx * centre.x * inverse + camera_.cx + 0.5f) * aim.scale - 3.5f;
    const float v = (camera_.fy * centre.y * inverse + camera_.cy + 0.5f) * aim.scale - 3.5f;
    const Image<u16>& least = *aim.least;
    // Out of the image, nothing is sorted: a larger child may still reach into it.
    if (!(u >= -8 && u < float(least.width) && v >= -8 && v < float(least.height)))
      return {kBoth || kBefore ? 0 : kAll, 0};
    const int fine_u = int((u + 8) * 256), fine_v = int((v + 8) * 256);
    const int left = (fine_u >> 8) - 8, top = (fine_v >> 8) - 8;
    const u16 u0 = u16((fine_u & 255) + 896), v0 = u16((fine_v & 255) + 896);
    const u16 far = u16((centre.z + aim.depth) / kDepthUnit + 2);
    const Patch patch(least.row(top) + left, least.stride);
    Sorted sorted{};
#pragma GCC unroll 2
    for (int i = 0; i < 64; i += 2 * kLanes) {
      const Shorts x = load<Shorts>(aim.du + i) + u0, y = load<Shorts>(aim.dv + i) + v0;
      const Shorts x0 = (x - aim.fraction) >> 8, x1 = (x + aim.fraction) >> 8;
      const Shorts y0 = (y - aim.fraction) >> 8 << 3, y1 = (y + aim.fraction) >> 8 << 3;
      const Shorts depth = min(min(patch.pick(y0 + x0), patch.pick(y0 + x1)),
                               min(patch.pick(y1 + x0), patch.pick(y1 + x1)));
      sorted.wholly_before |= below(load<Shorts>(aim.dz + i) + far, depth) << i;
    }
    if (kBoth && sorted.wholly_before != kAll) {
      const int radius = min(aim.radius + (aim.fraction > 0), Sheet::kRadii - 1);
      const Image<u16>& greatest = sheet_.image<true>(aim.level, radius);
      const Patch patch(greatest.row(top) + left, greatest.stride);
      const u16 near = u16(max(centre.z - aim.depth, 0.f) / kDepthUnit);
#pragma GCC unroll 2
      for (int i = 0; i < 64; i += 2 * kLanes) {
        const Shorts x = load<Shorts>(aim.du + i) + u0, y = load<Shorts>(aim.dv + i) + v0;
        const Shorts depth = patch.pick((y >> 8 << 3) + (x >> 8));
        sorted.wholly_behind |= below(depth, load<Shorts>(aim.dz + i) + near) << i;
      }
    }
    if (kBoth) trim(sorted, aim, u0, v0, left, top);
    return sorted;
  }

  // Widening stops at the image's edge, so a child centred beyond it cannot be sorted.
  void trim(Sorted& sorted, const Aim& aim, u16 u0, u16 v0, int left, int top) const {
    const int width = aim.least->width, height = aim.least->height;
    if (left >= 0 && top >= 0 && left + 8 <= width && top + 8 <= height) return;
    u64 inside = 0;
    for (int i = 0; i < 64; i += 2 * kLanes) {
      const Shorts x = ((load<Shorts>(aim.du + i) + u0) >> 8) + u16(left);
      const Shorts y = ((load<Shorts>(aim.dv + i) + v0) >> 8) + u16(top);
      inside |= (below(x, Shorts{} + u16(width)) & below(y, Shorts{} + u16(height))) << i;
    }
    sorted.wholly_before &= inside, sorted.wholly_behind &= inside;
  }

  Sheet& sheet_;
  const Camera& camera_;
  BallVolume reach_;
  std::array<Point, 4> sides_;
  Aim cells_;
};

}  // namespace interlock
