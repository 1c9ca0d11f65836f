// A hull in motion, over one stretch of the path in each lane.
#pragma once

#include "chain.hpp"
#include "hull.hpp"

namespace interlock {

// A body at the middle of each stretch. Joints move in a straight line to either end, give or
// take `stray`; `spin` and `drift` are the body's twist over half of the stretch.
struct MovingBody {
  Pose<Floats> pose;
  Vec<Floats> spin, drift;  // in the world; a point p moves by drift + spin x p
  Floats span, stray;       // of this body's own joint: half the stretch, and the furthest off it
};

// Every point p of the hull stays within `slack` of p + t (drift + spin x p), for some |t| <= 1.
// Twist and points are in the hull's own frame.
template <class T>
struct Motion {
  Vec<T> spin, drift;
  T slack;

  // How much further than at rest the hull may reach along a unit direction.
  template <class A>
  T allowance(const Vec<A>& n, Point half) const {
    return abs(dot(n, drift)) + dot(abs(cross(n, spin)), half) + slack;
  }
  // The same, added to the hull's box along each of its axes.
  [[gnu::always_inline]] Vec<T> box(Point half) const {
    const Vec<T> s = abs(spin);
    return abs(drift) + half + all(slack) +
           Vec<T>{s.y * half.z + s.z * half.y, s.z * half.x + s.x * half.z,
                  s.x * half.y + s.y * half.x};
  }
};

inline Motion<float> lane(const Motion<Floats>& m, int i) {
  return {lane(m.spin, i), lane(m.drift, i), m.slack[i]};
}

// Bounds how far a point leaves its tangent: half its greatest second derivative along the
// straight line in joint space, and what the path's own bends add.
inline Floats slack(const std::vector<Lever>& levers, const MovingBody* bodies) {
  Floats turned{}, total = splat(1e-5f);  // covers rounding in single precision
  for (const Lever& lever : levers) {
    const MovingBody& body = bodies[lever.body];
    const Floats own = body.span * lever.turns;
    total += (body.span * (turned + 0.5f * own) + body.stray) * lever.length;
    turned += own;
  }
  return total;
}

struct MovingHull {
  Pose<Floats> pose;
  Motion<Floats> motion;
  Floats travel;  // no point gets further than this from where it is at the middle

  void place(const Hull& hull, const std::vector<Lever>& levers, const MovingBody* bodies) {
    const MovingBody& body = bodies[hull.body];
    pose = body.pose * hull.frame;
    motion = twist(body.spin, body.drift, slack(levers, bodies));
    travel = norm(motion.drift) + norm(motion.spin) * hull.radius + motion.slack;
  }

  Motion<Floats> twist(const Vec<Floats>& spin, const Vec<Floats>& drift, Floats slack) const {
    return {pose.turn_back(spin), pose.turn_back(drift + cross(spin, pose.origin)), slack};
  }
};

// The closest approach that a search found. A negative gap is a depth.
struct Witness {
  float gap;
  Point on_hull, on_other;
};

}  // namespace interlock
