// Convex hulls, and the search for a direction that separates two of them.
#pragma once

#include <vector>

#include "math.hpp"

namespace interlock {

// Points, or planes (n . p <= w inside), one to a lane. The last is repeated to fill its vector.
struct Quads {
  struct Group {
    Vec<Floats> v;
    Floats w;
  };
  std::vector<Group> groups;
  int size = 0;

  Quads() = default;
  Quads(const double* rows, int count, int width) : groups((count - 1) / kLanes + 1), size(count) {
    for (int i = 0; i < int(groups.size()) * kLanes; ++i) {
      const double* row = rows + min(i, count - 1) * width;
      Group& g = groups[i / kLanes];
      g.v.x[i % kLanes] = float(row[0]);
      g.v.y[i % kLanes] = float(row[1]);
      g.v.z[i % kLanes] = float(row[2]);
      g.w[i % kLanes] = width == 4 ? float(row[3]) : 0;
    }
  }

  Point vec(int i) const { return lane(groups[unsigned(i) / kLanes].v, unsigned(i) % kLanes); }
  float w(int i) const { return groups[unsigned(i) / kLanes].w[unsigned(i) % kLanes]; }

  struct Best {
    int index;
    float value;
  };
  // The entry with the greatest v . p - w, among about the first `limit`.
  Best best(Point p, int limit = 1 << 30) const {
    Floats top = splat(-kInfinity);
    Ints where{};
    for (int g = 0, n = min(int(groups.size()), limit / kLanes); g < n; ++g) {
      const Floats value = dot(groups[g].v, p) - groups[g].w;
      where = value > top ? g - Ints{} : where;
      top = max(value, top);
    }
    const float value = greatest(top);
    const int i = std::countr_one(below(top, splat(value)));
    return {where[i] * kLanes + i, value};
  }
};

// A hull's own frame is centred on, and aligned with, a snug box around it.
struct Hull {
  int body;
  Pose<float> frame;  // in the body
  Point half;         // of the box
  float radius;       // about the frame's origin
  Quads vertices;
  Quads planes;  // ordered so that the first few already fit well

  float reach(Point direction) const { return vertices.best(direction).value; }
  Point furthest(Point direction) const { return vertices.vec(vertices.best(direction).index); }

  Floats reach(const Vec<Floats>& direction) const {
    Floats top[2] = {splat(-kInfinity), splat(-kInfinity)};
    for (const Quads::Group& g : vertices.groups)
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) top[i % 2] = max(dot(direction, lane(g.v, i)), top[i % 2]);
    return max(top[0], top[1]);
  }
};

// The nearest points of two convex shapes, by the Gilbert-Johnson-Keerthi iteration. They only
// suggest a direction: the caller measures the gap along it, so rounding here cannot hide a
// contact.
class Nearest {
 public:
  // `a` and `b` give each shape's furthest point along a direction. `guess` points from a to b.
  // The search ends early once it has shown a gap of `enough`, and most of the gap that there is.
  template <class A, class B>
  Nearest(A a, B b, Point guess, float enough = kInfinity) {
    D v = as<double>(guess);
    for (int step = 0; step < 40; ++step) {
      const Point on_a = a(as<float>(v));
      const D w = as<double>(b(as<float>(-v)) - on_a);
      const double length = norm(v), shown = dot(v, w);
      if (step && shown > length * min(length - 2e-6, max(double(enough), 0.8 * length))) break;
      corner_[count_] = w, source_[count_] = on_a, ++count_;
      v = shrink();
      if (count_ == 4 || dot(v, v) < 1e-12) {
        overlap_ = true;
        break;
      }
    }
    offset_ = as<float>(v);
  }

  bool overlap() const { return overlap_; }
  Point direction() const { return offset_ * (1 / norm(offset_)); }
  Point on_b() const { return on_a() + offset_; }
  Point on_a() const {
    Point p{};
    for (int i = 0; i < count_; ++i) p = p + source_[i] * float(weight_[i]);
    return p;
  }

 private:
  using D = Vec<double>;

  // Keeps the face of the simplex that is nearest the origin. It always holds the newest corner.
  D shrink() {
    const int old = count_ - 1;
    const D tip = corner_[old];
    D nearest = tip;
    double share[3] = {};
    const auto consider = [&](int i, double s, int j, double t) {
      const D p = tip + (corner_[i] - tip) * s + (corner_[j] - tip) * t;
      if (!(s > 0 && t >= 0 && s + t <= 1 && dot(p, p) < dot(nearest, nearest))) return;
      nearest = p, share[0] = share[1] = share[2] = 0;
      share[j] = t, share[i] = s;
    };
    for (int i = 0; i < old; ++i) {
      const D e = corner_[i] - tip;
      consider(i, -dot(tip, e) / dot(e, e), i, 0);
      for (int j = 0; j < i; ++j) {
        const D f = corner_[j] - tip, n = cross(e, f);
        const double scale = 1 / dot(n, n);
        consider(i, dot(cross(f, tip), n) * scale, j, dot(cross(tip, e), n) * scale);
      }
    }
    if (old == 3) {
      const D e = corner_[0] - tip, f = corner_[1] - tip, g = corner_[2] - tip;
      const D s = D{dot(tip, cross(f, g)), dot(tip, cross(g, e)), dot(tip, cross(e, f))} *
                  (-1 / dot(e, cross(f, g)));
      if (s.x > 0 && s.y > 0 && s.z > 0 && s.x + s.y + s.z <= 1)
        nearest = {}, share[0] = s.x, share[1] = s.y, share[2] = s.z;
    }
    count_ = 0;
    for (int i = 0; i <= old; ++i) {
      const double weight = i < old ? share[i] : 1 - share[0] - share[1] - share[2];
      if (i < old && weight == 0) continue;
      corner_[count_] = corner_[i], source_[count_] = source_[i], weight_[count_++] = weight;
    }
    return nearest;
  }

  D corner_[4];
  Point source_[4];
  double weight_[4];
  int count_ = 0;
  Point offset_;
  bool overlap_ = false;
};

}  // namespace interlock
