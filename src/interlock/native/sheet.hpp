// A sheet is a depth for each pixel. It parts space into what is before it and what is behind it.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "math.hpp"

namespace interlock {

constexpr float kDepthUnit = 0.000125f;
constexpr float kMaxDepth = 7.5f;   // with room for a top node's extent in 16 bits
constexpr float kMinDepth = 0.03f;  // nearer than this, a cell covers too much of the image
constexpr u16 kFar = 0xffff;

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

}  // namespace interlock
