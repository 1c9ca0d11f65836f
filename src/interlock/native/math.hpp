// Points and rigid transforms, over plain numbers or over one number per lane.
#pragma once

#include <limits>

#include "simd.hpp"

namespace interlock {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class T>
struct Vec {
  T x, y, z;
  const T& operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
};
template <class T>
Vec(T, T, T) -> Vec<T>;
using Point = Vec<float>;
using Index = Vec<int>;

template <class A, class F>
inline auto each(const Vec<A>& a, F f) {
  return Vec{f(a.x), f(a.y), f(a.z)};
}
template <class A, class B>
inline auto operator+(const Vec<A>& a, const Vec<B>& b) {
  return Vec{a.x + b.x, a.y + b.y, a.z + b.z};
}
template <class A, class B>
inline auto operator-(const Vec<A>& a, const Vec<B>& b) {
  return Vec{a.x - b.x, a.y - b.y, a.z - b.z};
}
template <class A, class S>
inline auto operator*(const Vec<A>& a, S s) {
  return Vec{a.x * s, a.y * s, a.z * s};
}
template <class A>
inline Vec<A> operator-(const Vec<A>& a) {
  return {-a.x, -a.y, -a.z};
}
template <class A, class B>
inline auto dot(const Vec<A>& a, const Vec<B>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
template <class A, class B>
inline auto cross(const Vec<A>& a, const Vec<B>& b) {
  return Vec{a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
template <class A>
inline Vec<A> abs(const Vec<A>& a) {
  return {abs(a.x), abs(a.y), abs(a.z)};
}
template <class A>
inline A norm(const Vec<A>& a) {
  return sqrt(dot(a, a));
}
// How far a cube of half-edge 1 reaches along a direction.
template <class A>
inline A cube_reach(const Vec<A>& n) {
  return abs(n.x) + abs(n.y) + abs(n.z);
}
template <class T>
inline Vec<T> all(T value) {
  return {value, value, value};
}
template <class T, class A>
inline Vec<T> as(const Vec<A>& a) {
  return {T(a.x), T(a.y), T(a.z)};
}
inline Point lane(const Vec<Floats>& v, int i) { return {v.x[i], v.y[i], v.z[i]}; }

template <class T>
struct Pose {
  Vec<T> x, y, z, origin;  // the frame's axes and origin, in its parent

  const Vec<T>& axis(int i) const { return i == 0 ? x : i == 1 ? y : z; }
  template <class A>
  auto turn(const Vec<A>& v) const {
    return x * v.x + y * v.y + z * v.z;
  }
  template <class A>
  auto turn_back(const Vec<A>& v) const {
    return Vec{dot(x, v), dot(y, v), dot(z, v)};
  }
  template <class A>
  auto to_parent(const Vec<A>& p) const {
    return turn(p) + origin;
  }
  template <class A>
  auto to_local(const Vec<A>& p) const {
    return turn_back(p - origin);
  }
  // Half the size of the parent-aligned box around a box of this frame.
  template <class A>
  auto bound(const Vec<A>& half) const {
    return abs(x) * half.x + abs(y) * half.y + abs(z) * half.z;
  }
};
template <class T>
Pose(Vec<T>, Vec<T>, Vec<T>, Vec<T>) -> Pose<T>;

template <class A, class B>
inline auto operator*(const Pose<A>& a, const Pose<B>& b) {
  return Pose{a.turn(b.x), a.turn(b.y), a.turn(b.z), a.to_parent(b.origin)};
}
// `b` as seen from `a`.
template <class T>
inline Pose<T> between(const Pose<T>& a, const Pose<T>& b) {
  return {a.turn_back(b.x), a.turn_back(b.y), a.turn_back(b.z), a.to_local(b.origin)};
}
template <class A, class F>
inline auto each(const Pose<A>& a, F f) {
  return Pose{each(a.x, f), each(a.y, f), each(a.z, f), each(a.origin, f)};
}
inline Pose<float> lane(const Pose<Floats>& p, int i) {
  return {lane(p.x, i), lane(p.y, i), lane(p.z, i), lane(p.origin, i)};
}
inline Pose<float> to_float(const Pose<double>& p) {
  return each(p, [](double v) { return float(v); });
}

inline void sin_cos(double angle, double& s, double& c) {
  s = std::sin(angle);
  c = std::cos(angle);
}

// Good to 1e-6 for |angle| <= pi: a series on the half angle, then doubled.
inline void sin_cos(Floats angle, Floats& s, Floats& c) {
  const Floats h = angle * 0.5f, h2 = h * h;
  Floats sh = splat(1), ch = splat(1);
#pragma GCC unroll 6
  for (int n = 12; n > 0; n -= 2) {
    sh = 1.f - sh * h2 * (1.f / float(n * (n + 1)));
    ch = 1.f - ch * h2 * (1.f / float(n * (n - 1)));
  }
  sh *= h;
  s = 2.f * sh * ch;
  c = ch * ch - sh * sh;
}

}  // namespace interlock
