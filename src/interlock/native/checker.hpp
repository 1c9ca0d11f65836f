// The continuous check of a path. Each lane takes a stretch of it; a stretch that cannot be shown
// clear is split among the lanes again, for the hulls at fault only, until it is too short to
// matter. Nothing here allocates once the checker is built.
#pragma once

#include <algorithm>
#include <numbers>

#include "against_hull.hpp"
#include "against_world.hpp"

namespace interlock {

enum class Reason { kNone, kOccupied, kUnseen, kFixture, kSelf, kLimit };

struct Finding {
  Reason reason = Reason::kNone;
  double safe = 0;  // the row, with its fraction, up to which the path is clear
  double at = 0;    // where `reason` applies; later than `safe` if unseen space comes first
  int hull = -1;    // or the joint, for a limit
  int other = -1;
  Witness witness = {};
};

struct Path {
  const double* rows;
  int count;
  const double* margins = nullptr;       // count x parts, against the world and fixtures
  const double* self_margins = nullptr;  // count
  Point shift = {};
  std::span<const Box> ignored = {};  // cells that are not checked
};

class Checker {
 public:
  // The first `parts` hulls are the robot's and its payloads'; the rest are fixtures.
  Checker(Chain chain, std::vector<Hull> hulls, int parts,
          const std::vector<std::pair<int, int>>& pairs)
      : chain_(std::move(chain)), hulls_(std::move(hulls)), parts_(parts) {
    for (int h = 0; h < int(hulls_.size()); ++h) {
      levers_.push_back(levers(h, 0));
      if (hulls_[h].body) tests_.push_back({h, kWorld, {}});
    }
    for (auto [hull, still] : pairs)
      tests_.push_back({hull, still, levers(hull, hulls_[still].body)});
    bodies_.resize(chain_.bodies.size());
    bodies_[0].pose = each(to_float(chain_.bodies[0].origin), splat);
    for (const Body& body : chain_.bodies) origins_.push_back(to_float(body.origin));
    moving_.resize(hulls_.size());
    joints_.resize(chain_.joints());
    failed_.assign((kMaxDepth + 1) * tests_.size(), 1);
  }

  int joints() const { return chain_.joints(); }
  int parts() const { return parts_; }

  // Space that is not clear counts as occupied within `surface_margin` of a measured surface.
  Finding check(const Tree& tree, const Path& path, float surface_margin) {
    tree_ = &tree, path_ = path, surfaces_ = false;
    const Finding limit = first_limit();
    Finding found;
    if (limit.reason != Reason::kNone && limit.safe == 0) return limit;
    if (!refine(0, limit.safe, 0, found)) return limit;
    if (found.reason != Reason::kUnseen) return found;
    if (tree.surface_near(found.witness.on_other, surface_margin)) found.reason = Reason::kOccupied;
    if (found.reason != Reason::kUnseen) return found;
    // A certain "no" further on outranks this "unknown".
    Finding later = limit;
    surfaces_ = true;
    refine(found.safe, limit.safe, 0, later);
    later.safe = found.safe;
    return later.reason == Reason::kNone ? found : later;
  }

  // Whether the first row is clear of the world and fixtures, for each shift in turn.
  void try_shifts(const Tree& tree, const Path& path, const double* shifts, int count, bool* free) {
    tree_ = &tree, path_ = path, surfaces_ = false;
    place(0, 0, 1);
    for (int i = 0; i < count; ++i, shifts += 3) {
      path_.shift = as<float>(Vec{shifts[0], shifts[1], shifts[2]});
      free[i] =
          std::ranges::none_of(tests_, [&](const Test& t) { return !is_self(t) && run(t, 1); });
    }
  }

  // Calls `visit(finding)` for each test whose gap at `q` is under `limit`.
  template <class Visit>
  void measure(const Tree& tree, const double* q, float limit, bool world, bool self, Visit visit) {
    tree_ = &tree, path_ = {q, 1}, surfaces_ = false;
    place(0, 0, 1);
    for (const Test& test : tests_) {
      if (!(is_self(test) ? self : world)) continue;
      const Finding found = inspect<true>(test, 0, splat(limit));
      if (found.witness.gap < limit) visit(found);
    }
  }

 private:
  static constexpr int kWorld = -1, kMaxDepth = 24;
  static constexpr float kShortEnough = 5e-5f;  // m of travel at which a doubt is a refusal
  static constexpr float kTooLoose = 0.04f;     // m of slack at which splitting beats searching

  struct Test {
    int hull, other;
    std::vector<Lever> levers;
  };
  struct JointLanes {
    Floats span, stray;
    double middle[kLanes];
  };

  bool is_self(const Test& test) const { return test.other != kWorld && test.other < parts_; }

  std::vector<Lever> levers(int h, int still) const {
    const Hull& hull = hulls_[h];
    float radius = 0;
    for (int i = 0; i < hull.vertices.size; ++i)
      radius = max(radius, norm(hull.frame.to_parent(hull.vertices.vec(i))));
    return chain_.levers(hull.body, radius, still);
  }

  Finding first_limit() const {
    constexpr double kTolerance = 1e-6;  // a limit that went through single precision is no breach
    const int n = joints();
    Finding found{Reason::kNone, double(path_.count - 1)};
    for (int r = 0; r < path_.count && found.reason == Reason::kNone; ++r) {
      for (int j = 0; j < n; ++j) {
        const double q = path_.rows[r * n + j];
        if (q >= chain_.lower[j] - kTolerance && q <= chain_.upper[j] + kTolerance) continue;
        const double limit = q < chain_.lower[j] ? chain_.lower[j] : chain_.upper[j];
        const double safe = r ? r - min((q - limit) / (q - path_.rows[(r - 1) * n + j]), 1.0) : 0;
        if (safe <= found.safe) found = {Reason::kLimit, safe, double(r), j};
      }
    }
    return found;
  }

  // Spreads rows `from` to `to` over the first `lanes` lanes, and places every hull.
  [[gnu::flatten]] void place(double from, double to, int lanes) {
    const int n = joints();
    const auto row = [&](int r) { return path_.rows + min(r, path_.count - 1) * n; };
    for (int l = 0; l <= kLanes; ++l) edges_[l] = l < lanes ? from + (to - from) * l / lanes : to;
    for (int l = 0; l < kLanes; ++l) {
      const double a = edges_[l], b = edges_[l + 1], scale = b > a ? 1 / (b - a) : 0;
      const int first = int(a), last = int(b);
      const double *a0 = row(first), *a1 = row(first + 1), *b0 = row(last), *b1 = row(last + 1);
      for (int j = 0; j < n; ++j) {
        const double start = a0[j] + (a1[j] - a0[j]) * (a - first);
        const double change = b0[j] + (b1[j] - b0[j]) * (b - last) - start;
        double stray = 0;
        for (int r = first + 1; r <= last; ++r)
          stray = max(stray, abs(path_.rows[r * n + j] - start - change * ((r - a) * scale)));
        joints_[j].middle[l] = start + change / 2;
        joints_[j].span[l] = float(change / 2);
        joints_[j].stray[l] = float(stray);
      }
    }
    for (std::size_t b = 1; b < bodies_.size(); ++b) {
      const Body& body = chain_.bodies[b];
      const JointLanes& joint = joints_[body.joint];
      const MovingBody& parent = bodies_[body.parent];
      MovingBody& own = bodies_[b];
      const double turn = body.slides ? 0 : 2 * std::numbers::pi;
      Floats value;
      for (int l = 0; l < kLanes; ++l) {
        const double v = body.value(joint.middle[l]);
        value[l] = float(v - turn * std::nearbyint(v / (2 * std::numbers::pi)));
      }
      own.pose = parent.pose * origins_[b];
      move(own.pose, body.slides, value);
      const Floats span = joint.span * float(body.multiplier);
      const Vec<Floats> axis = own.pose.z * span;
      own.spin = body.slides ? parent.spin : parent.spin + axis;
      own.drift = parent.drift + (body.slides ? axis : cross(own.pose.origin, axis));
      own.span = abs(span), own.stray = joint.stray * float(abs(body.multiplier));
    }
    for (std::size_t h = 0; h < hulls_.size(); ++h)
      moving_[h].place(hulls_[h], levers_[h], bodies_.data());
  }

  // The largest margin that any row of each lane asks for.
  Floats margin(const Test& test) const {
    const double* column = is_self(test) ? path_.self_margins : path_.margins;
    if (!column) return Floats{};
    const int stride = is_self(test) ? 1 : parts_;
    if (!is_self(test)) column += test.hull;
    Floats out = splat(-kInfinity);
    for (int l = 0; l < kLanes; ++l)
      for (int r = int(edges_[l]); r <= int(std::ceil(edges_[l + 1])); ++r)
        out[l] = max(out[l], float(column[r * stride]));
    return out;
  }

  Pose<Floats> relative(const Test& test) const {
    Pose<Floats> pose = moving_[test.hull].pose;
    if (!is_self(test)) pose.origin = pose.origin + path_.shift;
    return between(moving_[test.other].pose, pose);
  }

  // Returns those of `lanes` that cannot be shown clear.
  u32 run(const Test& test, u32 lanes) const {
    const Hull& hull = hulls_[test.hull];
    const MovingHull& moving = moving_[test.hull];
    const Floats extra = margin(test);
    lanes &= below(splat(-kInfinity), extra);
    if (test.other == kWorld) {
      const u32 loose = lanes & ~below(moving.motion.slack, splat(kTooLoose));
      if (lanes == loose) return loose;
      return loose | against_world(*tree_, hull, moving, extra, path_.shift,
                                   {surfaces_, path_.ignored}, lanes & ~loose, nullptr);
    }
    const Hull& still = hulls_[test.other];
    const MovingHull& other = moving_[test.other];
    const Vec<Floats> apart = moving.pose.origin - other.pose.origin;
    const Floats near = moving.travel + other.travel + max(extra, Floats{}) +
                        (hull.radius + still.radius + cube_reach(path_.shift));
    lanes &= ~below(near * near, dot(apart, apart));
    if (!lanes) return 0;
    const MovingBody &a = bodies_[hull.body], &b = bodies_[still.body];
    return against_hull(still, hull, relative(test),
                        moving.twist(a.spin - b.spin, a.drift - b.drift,
                                     slack(test.levers, bodies_.data()) + extra),
                        lanes);
  }

  template <bool kMeasure>
  Finding inspect(const Test& test, int l, Floats extra) const {
    Finding found{Reason::kNone, edges_[l], edges_[l], test.hull, test.other, {kInfinity, {}, {}}};
    if (test.other == kWorld) {
      found.reason = surfaces_ ? Reason::kOccupied : Reason::kUnseen;
      against_world<kMeasure>(*tree_, hulls_[test.hull], moving_[test.hull], extra, path_.shift,
                              {surfaces_, path_.ignored}, 1u << l, &found.witness);
      return found;
    }
    found.reason = is_self(test) ? Reason::kSelf : Reason::kFixture;
    const Hull &hull = hulls_[test.hull], &still = hulls_[test.other];
    const Pose<float> pose = lane(relative(test), l), frame = lane(moving_[test.other].pose, l);
    if (kMeasure && norm(pose.origin) > hull.radius + still.radius + extra[l]) return found;
    const Witness w = separate(still, hull, pose, kInfinity).witness;
    found.witness = {w.gap, frame.to_parent(w.on_hull), frame.to_parent(w.on_other)};
    return found;
  }

  // Finds the first refusal between two rows, among the tests that failed the parent's lane.
  bool refine(double from, double to, int depth, Finding& found, int parent_lane = 0) {
    const std::size_t count = tests_.size();
    const u32* parent = failed_.data() + depth * count;
    u32* failed = failed_.data() + (depth + 1) * count;
    const int lanes = to > from ? kLanes : 1;
    place(from, to, lanes);
    u32 any = 0;
    for (std::size_t t = 0; t < count; ++t)
      any |= failed[t] = parent[t] >> parent_lane & 1 ? run(tests_[t], (1u << lanes) - 1) : 0;
    if (!any) return false;

    // Deeper levels overwrite the lanes, so settle now which refusal, if any, is final.
    int final_lane = kLanes;
    Finding refusal;
    for (std::size_t t = 0; t < count; ++t) {
      if (!failed[t]) continue;
      const Test& test = tests_[t];
      Floats travel = moving_[test.hull].travel;
      if (test.other != kWorld) travel += moving_[test.other].travel;
      const u32 done = depth + 1 < kMaxDepth ? below(travel, splat(kShortEnough)) : ~0u;
      const int l = std::countr_zero(failed[t] & done);
      if (l < final_lane) final_lane = l, refusal = inspect<false>(test, l, margin(test));
    }
    double edges[kLanes + 1];
    std::memcpy(edges, edges_, sizeof edges);
    for (int l : Bits{any}) {
      if (l == final_lane) return found = refusal, true;
      if (refine(edges[l], edges[l + 1], depth + 1, found, l)) return true;
    }
    return false;
  }

  Chain chain_;
  std::vector<Hull> hulls_;
  int parts_;
  std::vector<Pose<float>> origins_;
  std::vector<std::vector<Lever>> levers_;
  std::vector<Test> tests_;

  // The state of one call, which holds the tree's lock.
  const Tree* tree_ = nullptr;
  Path path_ = {};
  bool surfaces_ = false;
  double edges_[kLanes + 1] = {};
  std::vector<JointLanes> joints_;
  std::vector<MovingBody> bodies_;
  std::vector<MovingHull> moving_;
  std::vector<u32> failed_;  // a lane mask for each depth and test
};

}  // namespace interlock
