// Kinematics: a tree of rigid bodies, each turning about or sliding along its own z axis.
#pragma once

#include <vector>

#include "math.hpp"

namespace interlock {

struct Body {
  int parent;  // lower than this body's own index; body 0 is the world
  Pose<double> origin;
  bool slides;
  int joint;  // the entry of q that drives it
  double multiplier, offset;
  double stroke;  // the furthest that it slides from its origin

  double value(double q) const { return multiplier * q + offset; }
};

// Applies a body's joint to the pose of its origin.
template <class T>
inline void move(Pose<T>& pose, bool slides, T value) {
  if (slides) {
    pose.origin = pose.origin + pose.z * value;
    return;
  }
  T s, c;
  sin_cos(value, s, c);
  const Vec<T> x = pose.x * c + pose.y * s;
  pose.y = pose.y * c - pose.x * s;
  pose.x = x;
}

// How much one joint can move a shape.
struct Lever {
  int body;
  float length;  // metres per unit of the joint, in any configuration
  float turns;   // 1 if the joint rotates the shape, else 0
};

struct Chain {
  std::vector<Body> bodies;
  std::vector<double> lower, upper;
  std::vector<std::pair<int, Pose<double>>> frames;  // each link's body, and its pose in that

  int joints() const { return int(lower.size()); }

  std::vector<Pose<double>> poses(const double* q) const {
    std::vector<Pose<double>> out{bodies[0].origin};
    for (std::size_t b = 1; b < bodies.size(); ++b) {
      const Body& body = bodies[b];
      out.push_back(out[body.parent] * body.origin);
      move(out.back(), body.slides, body.value(q[body.joint]));
    }
    return out;
  }

  // The joints that move body `moving`, whose points are within `radius` of its origin, relative
  // to body `still`. Those nearest to `still` come first.
  std::vector<Lever> levers(int moving, float radius, int still) const {
    std::vector<int> up, down;
    while (moving != still) {
      int& deeper = moving > still ? moving : still;
      (moving > still ? up : down).push_back(deeper);
      deeper = bodies[deeper].parent;
    }
    std::vector<Lever> out;
    const auto add = [&](int b) {
      out.insert(out.begin(), bodies[b].slides ? Lever{b, 1, 0} : Lever{b, radius, 1});
    };
    const auto lengthen = [&](int b) {
      radius += float(norm(bodies[b].origin.origin) + bodies[b].stroke);
    };
    for (int b : up) add(b), lengthen(b);
    for (auto b = down.rbegin(); b != down.rend(); ++b) lengthen(*b), add(*b);
    return out;
  }
};

}  // namespace interlock
