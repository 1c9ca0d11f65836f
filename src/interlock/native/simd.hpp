// Vectors as wide as the target's registers. Only the few operations that the compiler's vector
// extensions lack have a machine-specific form; each has a portable one beside it.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace interlock {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

#if defined(__AVX512BW__)
constexpr int kLanes = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));
using HalfShorts = u16 __attribute__((vector_size(2 * kLanes)));
using Shorts = u16 __attribute__((vector_size(4 * kLanes)));

template <class V, class T>
inline V load(const T* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class V, class T>
inline void store(T* to, V v) {
  std::memcpy(to, &v, sizeof v);
}

inline Floats splat(float x) { return x - Floats{}; }

inline Ints iota() {
  constexpr std::int32_t kCount[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kCount);
}

inline Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
inline Ints to_ints(Floats v) { return __builtin_convertvector(v, Ints); }
inline HalfShorts to_shorts(Floats v) { return __builtin_convertvector(to_ints(v), HalfShorts); }

// Both give `b` if either is NaN.
template <class T>
inline T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
inline T max(T a, T b) {
  return a > b ? a : b;
}

using std::abs;
using std::sqrt;
inline Floats abs(Floats v) { return std::bit_cast<Floats>(std::bit_cast<Ints>(v) & 0x7fffffff); }

inline Floats sqrt(Floats v) {
  for (int i = 0; i < kLanes; ++i) v[i] = std::sqrt(v[i]);
  return v;
}

inline float least(Floats v) {
#pragma GCC unroll 4
  for (int step = kLanes / 2; step; step /= 2) v = min(v, __builtin_shuffle(v, iota() ^ step));
  return v[0];
}
inline float greatest(Floats v) { return -least(-v); }

// One bit for each lane in which a < b.
inline u32 below(Floats a, Floats b) {
#if defined(__AVX512BW__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
#else
  const Ints bit = (a < b) & (1 << iota());
  return bit[0] | bit[1] | bit[2] | bit[3];
#endif
}

inline u64 below(Shorts a, Shorts b) {
#if defined(__AVX512BW__)
  return _mm512_cmplt_epu16_mask(__m512i(a), __m512i(b));
#elif defined(__AVX2__)
  return _pext_u32(_mm256_movemask_epi8(__m256i(a < b)), 0x55555555);
#else
  const auto bit = (a < b) & Shorts{1, 2, 4, 8, 16, 32, 64, 128};
  return bit[0] | bit[1] | bit[2] | bit[3] | bit[4] | bit[5] | bit[6] | bit[7];
#endif
}

// All ones in the lanes whose bit is set.
inline Ints spread(u32 bits) { return (std::int32_t(bits) & (1 << iota())) != 0; }

// An 8 x 8 patch of an image, from which each lane picks a pixel.
class Patch {
 public:
#if defined(__AVX512BW__)
  Patch(const u16* at, int stride) : top_(rows(at, stride)), low_(rows(at + 4 * stride, stride)) {}
  Shorts pick(Shorts index) const { return __builtin_shuffle(top_, low_, index); }

 private:
  static Shorts rows(const u16* at, int stride) {
    __m512i v = _mm512_zextsi128_si512(load<__m128i>(at));
    v = _mm512_inserti32x4(v, load<__m128i>(at + stride), 1);
    v = _mm512_inserti32x4(v, load<__m128i>(at + 2 * stride), 2);
    return Shorts(_mm512_inserti32x4(v, load<__m128i>(at + 3 * stride), 3));
  }
  Shorts top_, low_;
#else
  Patch(const u16* at, int stride) {
    for (int y = 0; y < 8; ++y) std::memcpy(pixel_ + 8 * y, at + y * stride, 8 * sizeof(u16));
  }
  Shorts pick(Shorts index) const {
    for (int i = 0; i < 2 * kLanes; ++i) index[i] = pixel_[index[i] & 63];
    return index;
  }

 private:
  u16 pixel_[64];
#endif
};

// Lets `for (int i : Bits{mask})` visit the set bits, lowest first.
struct Bits {
  u64 rest;
  Bits begin() const { return *this; }
  Bits end() const { return {0}; }
  bool operator!=(Bits other) const { return rest != other.rest; }
  int operator*() const { return std::countr_zero(rest); }
  void operator++() { rest &= rest - 1; }
};

}  // namespace interlock
