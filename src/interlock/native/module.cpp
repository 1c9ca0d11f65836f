// The Python face of the geometry. Shapes and indices are checked here; meanings, in Python.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "checker.hpp"
#include "codec.hpp"
#include "depth.hpp"

namespace py = pybind11;
using namespace interlock;

namespace {

template <class T>
using ArrayOf = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Array = ArrayOf<double>;
using Triple = std::array<float, 3>;

void require(bool condition, const char* what) {
  if (!condition) throw std::invalid_argument(what);
}

// Checks that an array is rows of `width` finite numbers, and returns how many.
int rows(const Array& a, int width) {
  require(a.ndim() == 2 && a.shape(1) == width && a.shape(0) > 0 && a.size() < 1 << 28,
          "wrong shape");
  const double* values = a.data();
  int wild = 0;
  for (py::ssize_t i = 0, n = a.size(); i < n; ++i) wild += !(std::abs(values[i]) <= 1e6);
  require(!wild, "a value is not finite, or is beyond 1e6");
  return int(a.shape(0));
}

Pose<double> pose(const Array& a) {
  require(rows(a, 4) == 4, "a pose is 4 x 4");
  const auto column = [&](int c) { return Vec{a.at(0, c), a.at(1, c), a.at(2, c)}; };
  return {column(0), column(1), column(2), column(3)};
}

Point point(const double* p) { return {float(p[0]), float(p[1]), float(p[2])}; }
Point point(Triple p) { return {p[0], p[1], p[2]}; }
py::tuple tuple(Point p) { return py::make_tuple(p.x, p.y, p.z); }

Box box(const double* p) {
  const auto cell = [&](int i) { return int(min(max(p[i], -1e6), 1e6)); };
  return {{cell(0), cell(1), cell(2)}, {cell(3), cell(4), cell(5)}};
}
Box box(const Array& a) { return rows(a, 6), box(a.data()); }

using Boxes = std::vector<std::array<double, 6>>;
std::vector<Box> boxes(const Boxes& list) {
  std::vector<Box> out;
  for (const auto& cells : list) out.push_back(box(cells.data()));
  return out;
}

bool small(const Array& a) {
  return std::all_of(a.data(), a.data() + a.size(), [](double v) { return v <= 1; });
}

// Lets other Python threads run, but not in the same tree.
struct Working {
  explicit Working(const Tree& tree) : lock(tree.mutex) {}
  py::gil_scoped_release release;
  std::lock_guard<std::mutex> lock;
};

py::object describe(const Finding& f) {
  if (f.reason == Reason::kNone) return py::none();
  return py::make_tuple(int(f.reason), f.safe, f.at, f.hull, f.other, f.witness.gap,
                        tuple(f.witness.on_hull), tuple(f.witness.on_other));
}

void bind_robot(py::module_& m) {
  py::class_<Body>(m, "Body").def(
      py::init([](int parent, const Array& origin, bool slides, int joint, double multiplier,
                  double offset, double stroke) {
        return Body{parent, pose(origin), slides, joint, multiplier, offset, stroke};
      }));

  py::class_<Chain>(m, "Chain")
      .def(py::init([](std::vector<Body> bodies, std::vector<double> lower,
                       std::vector<double> upper, const std::vector<std::pair<u32, Array>>& links) {
        require(!bodies.empty() && lower.size() == upper.size(), "malformed chain");
        for (int b = 1; b < int(bodies.size()); ++b)
          require(u32(bodies[b].parent) < u32(b) && u32(bodies[b].joint) < lower.size(),
                  "malformed chain");
        Chain chain{bodies, lower, upper, {}};
        for (const auto& [body, offset] : links) {
          require(body < bodies.size(), "no such body");
          chain.frames.emplace_back(body, pose(offset));
        }
        return chain;
      }))
      .def("poses",
           [](const Chain& chain, const Array& q) {
             const int count = rows(q, chain.joints());
             Array out({count, int(chain.frames.size()), 4, 4});
             double* at = out.mutable_data();
             for (int i = 0; i < count; ++i) {
               const auto poses = chain.poses(q.data() + i * chain.joints());
               for (const auto& [body, offset] : chain.frames) {
                 const Pose<double> p = poses[body] * offset;
                 for (int r = 0; r < 3; ++r)
                   for (double v : {p.x[r], p.y[r], p.z[r], p.origin[r]}) *at++ = v;
                 for (double v : {0, 0, 0, 1}) *at++ = v;
               }
             }
             return out;
           })
      .def("levers", [](const Chain& chain, u32 body, float radius) {
        require(body < chain.bodies.size(), "no such body");
        std::vector<double> out(chain.joints());
        for (const Lever& lever : chain.levers(int(body), radius, 0)) {
          const Body& b = chain.bodies[lever.body];
          out[b.joint] += lever.length * std::abs(b.multiplier);
        }
        return out;
      });

  py::class_<Hull>(m, "Hull").def(
      py::init([](int body, const Array& frame, const Array& vertices, const Array& planes) {
        Hull hull{body,
                  to_float(pose(frame)),
                  {},
                  0,
                  Quads(vertices.data(), rows(vertices, 3), 3),
                  Quads(planes.data(), rows(planes, 4), 4)};
        for (int i = 0; i < hull.vertices.size; ++i) {
          const Point v = abs(hull.vertices.vec(i));
          hull.half = {max(hull.half.x, v.x), max(hull.half.y, v.y), max(hull.half.z, v.z)};
          hull.radius = max(hull.radius, norm(v));
        }
        return hull;
      }));
}

void bind_tree(py::module_& m) {
  py::class_<Tree>(m, "Tree")
      .def(py::init([](const Array& cells) {
        const Box b = box(cells);
        const auto size = as<double>(b.upper - b.lower);
        require(min(size.x, min(size.y, size.z)) > 0 && size.x * size.y * size.z < 1e14,
                "the world is empty or too large");
        return std::make_unique<Tree>(b);
      }))
      .def("declare_box",
           [](Tree& tree, const Array& cells, float margin) {
             const BoxVolume volume{box(cells)};
             Working working(tree);
             declare_clear(tree, volume, margin);
           })
      .def("declare_hull",
           [](Tree& tree, const Hull& hull, float margin) {
             Working working(tree);
             declare_clear(tree, HullVolume{hull, hull.frame}, margin);
           })
      .def("set_boxes",
           [](Tree& tree, const Array& cells, Space space) {
             const int count = rows(cells, 6);
             Working working(tree);
             for (int i = 0; i < count; ++i) {
               const BoxVolume volume{box(cells.data() + 6 * i)};
               if (space == Space::kOccupied)
                 paint<Paint::kOccupy>(tree, volume);
               else
                 paint<Paint::kClear>(tree, volume);
               if (space == Space::kUnseen) paint<Paint::kHide>(tree, volume);
             }
           })
      .def("set_hull",
           [](Tree& tree, const Hull& hull, bool occupied) {
             Working working(tree);
             if (occupied)
               paint<Paint::kOccupy>(tree, HullVolume{hull, hull.frame});
             else
               paint<Paint::kClear>(tree, HullVolume{hull, hull.frame});
           })
      .def("states",
           [](const Tree& tree, const Array& points) {
             const int count = rows(points, 3);
             ArrayOf<std::uint8_t> out(count);
             std::uint8_t* states = out.mutable_data();
             Working working(tree);
             for (int i = 0; i < count; ++i) {
               const Index cell = cell_at(point(points.data() + 3 * i));
               tree.note_read(cell, u64{1} << child_at(cell, kTop));
               states[i] = std::uint8_t(tree.at(cell));
             }
             return out;
           })
      .def("corners",
           [](const Tree& tree, const Array& cells, int level, bool surfaces) {
             const Box within = box(cells);
             std::vector<Index> found;
             {
               Working working(tree);
               tree.each_child(within, level, surfaces, [&](Index corner) {
                 require(found.size() < 1 << 25, "too many cells: ask for less space");
                 found.push_back(corner);
               });
             }
             return ArrayOf<int>({int(found.size()), 3}, reinterpret_cast<int*>(found.data()));
           })
      .def("encode",
           [](Tree& tree, bool everything) {
             const std::vector<u64> words = (Working(tree), encode(tree, everything));
             return ArrayOf<u64>(py::ssize_t(words.size()), words.data());
           })
      .def("encode_used",
           [](Tree& tree, bool outline) {
             const std::vector<u64> words = (Working(tree), encode_used(tree, outline));
             return ArrayOf<u64>(py::ssize_t(words.size()), words.data());
           })
      .def("decode",
           [](Tree& tree, const ArrayOf<u64>& words) {
             Working working(tree);
             decode(tree, {words.data(), std::size_t(words.size())});
           })
      .def("forget", [](Tree& tree) { (Working(tree), tree.forget()); });
}

template <class T>
Marks integrate(Integrator& self, Tree& tree, const py::array_t<T, py::array::c_style>& depth,
                std::array<float, 7> lens, const Array& where, const Chain& chain, const Array& q,
                const std::vector<const Hull*>& known, const std::vector<const Hull*>& put_down,
                u32 solid, float margin, float padding, float blur, const Reach& reach) {
  require(depth.ndim() == 2 && depth.size() > 0 && max(depth.shape(0), depth.shape(1)) <= 1 << 14,
          "wrong shape");
  const auto [fx, fy, cx, cy, noise, position_error, angle_error] = lens;
  const int width = int(depth.shape(1)), height = int(depth.shape(0));
  const Pose<float> optical = to_float(pose(where));
  const Camera camera{fx, fy, cx, cy, noise, position_error, angle_error, width, height, optical};
  rows(q, chain.joints());
  const auto poses = chain.poses(q.data());
  std::vector<Placed> placed;
  for (const Hull* hull : known) {
    require(hull && u32(hull->body) < poses.size(), "no such body");
    placed.push_back(
        {hull, to_float(poses[hull->body]) * hull->frame, hull->body ? padding + blur : padding});
  }
  for (const Hull* hull : put_down) {
    require(hull && !hull->body, "no such body");
    placed.push_back({hull, hull->frame, 0});
  }
  Working working(tree);
  for (u32 i = 0; i < min(solid, u32(known.size())); ++i)
    sweep(tree, {*placed[i].hull, placed[i].pose}, margin);
  const float unit = std::is_integral_v<T> ? 0.001f : 1.f;
  return self.integrate(tree, depth.data(), unit, camera, placed, reach, margin);
}

void bind_depth(py::module_& m) {
  py::class_<Reach>(m, "Reach").def(py::init([](Triple centre, float robot, float payload) {
    return Reach{point(centre), robot, payload};
  }));
  py::class_<Marks>(m, "Marks").def("__len__", [](const Marks& k) {
    return k.surfaces.size() + k.balls.size();
  });
  py::class_<Integrator>(m, "Integrator")
      .def(py::init())
      .def("integrate", integrate<u16>)
      .def("integrate", integrate<float>)
      .def("apply", [](Integrator& self, Tree& tree, const Marks& marks, const Reach& reach) {
        Working working(tree);
        self.apply(tree, marks, reach);
      });
}

void bind_checker(py::module_& m) {
  py::class_<Checker>(m, "Checker")
      .def(py::init([](const Chain& chain, const std::vector<Hull>& hulls, u32 parts,
                       const std::vector<std::pair<int, int>>& pairs) {
        require(parts <= hulls.size(), "no such part");
        for (u32 h = 0; h < hulls.size(); ++h)
          require(u32(hulls[h].body) < (h < parts ? chain.bodies.size() : 1), "no such body");
        for (auto [a, b] : pairs) require(u32(a) < parts && u32(b) < hulls.size(), "no such part");
        return Checker(chain, hulls, int(parts), pairs);
      }))
      .def("check",
           [](Checker& self, const Tree& tree, const Array& waypoints, float surface_margin) {
             const Path path{waypoints.data(), rows(waypoints, self.joints())};
             const Finding found = (Working(tree), self.check(tree, path, surface_margin));
             return found.reason == Reason::kNone ? py::int_(path.count) : describe(found);
           })
      .def("check_margins",
           [](Checker& self, const Tree& tree, const Array& waypoints, float surface_margin,
              const Array& margins, const Array& self_margins, Triple shift, const Boxes& ignore) {
             const std::vector<Box> ignored = boxes(ignore);
             const Path path{waypoints.data(), rows(waypoints, self.joints()),
                             margins.data(),   self_margins.data(),
                             point(shift),     ignored};
             require(margins.size() == py::ssize_t(path.count) * self.parts() &&
                         self_margins.size() == path.count,
                     "wrong shape of margins");
             require(small(margins) && small(self_margins) && cube_reach(path.shift) <= 1,
                     "margins and shifts must be numbers of at most 1 m");
             const Finding found = (Working(tree), self.check(tree, path, surface_margin));
             return found.reason == Reason::kNone ? py::int_(path.count) : describe(found);
           })
      .def("try_shifts",
           [](Checker& self, const Tree& tree, const Array& q, const Array& margins,
              const Array& shifts, const Boxes& ignore) {
             const std::vector<Box> ignored = boxes(ignore);
             require(
                 rows(q, self.joints()) == 1 && margins.size() == self.parts() && small(margins),
                 "margins must be one number of at most 1 m for each part");
             ArrayOf<bool> out(rows(shifts, 3));
             bool* free = out.mutable_data();
             Working working(tree);
             self.try_shifts(tree, {q.data(), 1, margins.data(), nullptr, {}, ignored},
                             shifts.data(), int(out.size()), free);
             return out;
           })
      .def("gaps",
           [](Checker& self, const Tree& tree, const Array& waypoints, float limit, bool world) {
             const int count = rows(waypoints, self.joints());
             Array out({count, self.parts()});
             double* gaps = out.mutable_data();
             Working working(tree);
             std::fill_n(gaps, std::size_t(count) * self.parts(), limit);
             for (int r = 0; r < count; ++r, gaps += self.parts())
               self.measure(tree, waypoints.data() + r * self.joints(), limit, world, !world,
                            [&](const Finding& f) {
                              gaps[f.hull] = min(gaps[f.hull], double(f.witness.gap));
                            });
             return out;
           })
      .def("nearest", [](Checker& self, const Tree& tree, const Array& q, float limit, bool own) {
        rows(q, self.joints());
        Finding best;
        Working{tree}, self.measure(tree, q.data(), limit, true, own, [&](const Finding& f) {
          if (best.reason == Reason::kNone || f.witness.gap < best.witness.gap) best = f;
        });
        return describe(best);
      });
}

}  // namespace

PYBIND11_MODULE(_native, m) {
  // Whatever `require` refuses came from a caller's numbers.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::invalid_argument& error) {
      const py::object kind = py::module_::import("interlock.errors").attr("InputError");
      PyErr_SetString(kind.ptr(), error.what());
    }
  });
  m.attr("CELL") = 0.00125;
  py::enum_<Space>(m, "Space")
      .value("CLEAR", Space::kClear)
      .value("UNSEEN", Space::kUnseen)
      .value("OCCUPIED", Space::kOccupied);
  bind_robot(m);
  bind_tree(m);
  bind_depth(m);
  bind_checker(m);
}
