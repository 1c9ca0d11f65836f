// From a depth image to changes in the tree. docs/kernel.md argues for the margins.
#pragma once

#include "shadows.hpp"
#include "sheet_volume.hpp"

namespace interlock {

struct Placed {
  const Hull* hull;
  Pose<float> pose;
  float padding;  // how far outside the hull its image may be
};

// What a frame found in space that was thought clear.
struct Marks {
  struct Shadow {
    int x, y;
    u16 front;
  };
  Camera camera;
  std::vector<BallVolume> balls;  // readings that sit on something already known
  std::vector<Shadow> shadows;    // readings in the open, which hide all that is behind them
  std::vector<Index> surfaces;
};

class Integrator {
 public:
  // `unit` is metres for each count of depth. Readings on `known` hulls are not
  // obstacles, but the space before them is still seen empty.
  template <class T>
  Marks integrate(Tree& tree, const T* depth, float unit, const Camera& camera,
                  const std::vector<Placed>& known, Reach reach, float margin) {
    std::vector<HullVolume> moving;
    for (const Placed& placed : known)
      if (placed.hull->body) moving.push_back({*placed.hull, placed.pose});
    shadows_.lift(tree, moving, margin);
    read(depth, unit, camera);
    for (const Placed& placed : known) remove(placed, camera, placed.padding + kStep);
    smooth(camera);
    fill_specks();
    thicken(front_, camera, sheet_.reset(camera.width, camera.height, 0));
    std::vector<Box> close;
    for (const HullVolume& part : moving) close.push_back(part.bounds(kClose));
    paint<Paint::kClear>(tree, SheetVolume<true>(sheet_, camera, reach, close));
    Marks marks = find_surfaces(tree, camera, reach);
    apply(tree, marks, reach);
    shadows_.drop_threads(tree, moving);
    return marks;
  }

  void apply(Tree& tree, const Marks& marks, Reach reach) {
    const Camera& camera = marks.camera;
    for (const BallVolume& ball : marks.balls) paint<Paint::kHide>(tree, ball);
    if (!marks.shadows.empty()) {
      // The margin of a reading at the image's edge reaches outside the image.
      constexpr int kRim = 16;
      Camera wider = camera;
      wider.width += 2 * kRim, wider.height += 2 * kRim, wider.cx += kRim, wider.cy += kRim;
      hidden_.reset(wider.width, wider.height, kFar);
      for (const Marks::Shadow& s : marks.shadows) hidden_.row(s.y + kRim)[s.x + kRim] = s.front;
      thicken(hidden_, wider, shadow_.reset(wider.width, wider.height, kFar));
      for (const Marks::Shadow& s : marks.shadows) hidden_.row(s.y + kRim)[s.x + kRim] = kFar;
      shadows_.cast(tree, SheetVolume<false>(shadow_, wider, reach));
    }
    for (Index cell : marks.surfaces) {
      if (tree.at(cell) == Space::kClear)
        paint<Paint::kHide>(tree, BoxVolume{{cell, cell + all(1)}});
      if (tree.at(cell) == Space::kUnseen) tree.note_surface(cell, camera.pose.origin);
    }
  }

 private:
  static constexpr float kSigmas = 4;      // of the averaged reading, that are kept before it
  static constexpr float kGate = 5;        // sigmas within which a neighbour is on the same surface
  static constexpr float kStep = 0.0005f;  // m; drivers round to millimetres, even for floats
  static constexpr float kClose = 0.25f;   // m from the robot in which every millimetre counts
  static constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

  template <class T>
  void read(const T* depth, float unit, const Camera& camera) {
    raw_.reset(camera.width, camera.height, kNaN);
    for (int y = 0; y < camera.height; ++y) {
      const T* in = depth + std::ptrdiff_t(y) * camera.width;
      float* out = raw_.row(y);
      for (int x = 0, width = camera.width; x < width; ++x) {
        // A saturated integer is how some drivers say that there is no reading.
        const bool valid = (in[x] > 0) & (in[x] < std::numeric_limits<T>::max());
        out[x] = valid ? min(float(in[x]) * unit, 2 * kMaxDepth) : kNaN;
      }
    }
  }

  static Vec<Floats> rays(const Camera& camera, int x, int y) {
    return {(to_floats(iota() + x) - camera.cx) * (1 / camera.fx),
            splat((float(y) - camera.cy) * (1 / camera.fy)), splat(1)};
  }

  // Negates each reading whose ray passes through the hull within the noise of that reading.
  void remove(const Placed& placed, const Camera& camera, float padding) {
    const Hull& hull = *placed.hull;
    const Pose<float> seen = between(camera.pose, placed.pose);
    const Point eye = placed.pose.to_local(camera.pose.origin);
    const float grow = padding + camera.doubt(norm(eye) + hull.radius);
    const Point half = hull.half + all(grow);
    float left = kInfinity, right = -kInfinity, top = kInfinity, bottom = -kInfinity;
    for (int i = 0; i < 8; ++i) {
      const Point p = seen.to_parent(
          Point{i & 1 ? half.x : -half.x, i & 2 ? half.y : -half.y, i & 4 ? half.z : -half.z});
      if (p.z < 1e-3f) left = top = -kInfinity, right = bottom = kInfinity;
      const float u = camera.fx * p.x / p.z + camera.cx, v = camera.fy * p.y / p.z + camera.cy;
      left = min(u, left), right = max(u, right), top = min(v, top), bottom = max(v, bottom);
    }
    const auto pixel = [](float v, int size) { return int(min(max(v, 0.f), float(size))); };
    const float nearest = seen.origin.z - seen.bound(half).z,
                furthest = 2 * seen.origin.z - nearest;
    if (furthest < 0) return;
    for (int y = pixel(top, camera.height); y < pixel(bottom + 1, camera.height); ++y) {
      for (int x = pixel(left, camera.width); x < pixel(right + 1, camera.width); x += kLanes) {
        const Floats z = load<Floats>(raw_.row(y) + x), spread_z = z * z * (5.5f * camera.noise);
        Floats enter = z - spread_z, leave = z + spread_z;
        u32 hits = below(enter, splat(furthest)) & below(splat(max(nearest, 0.f)), leave) &
                   below(Floats{}, z);
        if (!hits) continue;
        const Vec<Floats> ray = seen.turn_back(rays(camera, x, y));
        const auto clip = [&](Floats rate, float room) {
          const Floats t = room / rate;
          const Ints inwards = std::bit_cast<Ints>(rate) < 0;
          enter = inwards ? max(t, enter) : enter;
          leave = inwards ? leave : min(t, leave);
        };
        for (int a = 0; a < 3; ++a) clip(ray[a], half[a] - eye[a]), clip(-ray[a], half[a] + eye[a]);
        for (int i = 0; i < min(hull.planes.size, 96); ++i) {
          if (i % 8 == 0 && !(hits &= ~below(leave, enter))) break;
          const Point n = hull.planes.vec(i);
          clip(dot(ray, n), hull.planes.w(i) + grow - dot(n, eye));
        }
        store(raw_.row(y) + x, spread(hits & ~below(leave, enter)) ? -z : z);
      }
    }
  }

  // Averages each reading with its neighbours on the same surface. The front is the nearest that
  // the surface can be along that ray.
  void smooth(const Camera& camera) {
    mean_.reset(camera.width, camera.height, kNaN);
    sigma_.reset(camera.width, camera.height, 0);
    front_.reset(camera.width, camera.height, 0);
    const int steps[4] = {1, raw_.stride - 1, raw_.stride, raw_.stride + 1};
    for (int y = 0; y < camera.height; ++y) {
      for (int x = 0; x < camera.width; x += kLanes) {
        const float* at = raw_.row(y) + x;
        const Floats z = load<Floats>(at), noise = z * z * camera.noise;
        const Floats gate = min(noise * kGate, abs(z));
        Floats pull{}, count = splat(1);
#pragma GCC unroll 4
        for (int s : steps) {
          const Floats a = load<Floats>(at - s) - z, b = load<Floats>(at + s) - z;
          pull = abs(a) < gate ? pull + a : pull, count = abs(a) < gate ? count + 1.f : count;
          pull = abs(b) < gate ? pull + b : pull, count = abs(b) < gate ? count + 1.f : count;
        }
        const Floats mean = z + pull / count, sigma = noise / sqrt(count);
        // Averaging rounds off a corner, by no more than the noise let it reach.
        const Floats rounding = min(noise * 2.f, abs(z) * (camera.pixel_angle() * 0.5f));
        // Noise dithers the rounding to millimetres, so the two errors add as variances do.
        const Floats error = sqrt(sigma * sigma * (kSigmas * kSigmas) + kStep * kStep);
        const Floats front = abs(mean) - error - rounding;
        store(mean_.row(y) + x, mean);
        store(sigma_.row(y) + x, sigma);
        const Floats units =
            min(max(front, splat(kDepthUnit)), splat(kMaxDepth)) * (1 / kDepthUnit);
        store(front_.row(y) + x, to_shorts(z == z ? max(units, splat(1)) : Floats{}));
      }
    }
  }

  // A lone pixel with no reading takes the nearest of its neighbours'. Nothing as thick as two
  // pixels fits there unseen.
  void fill_specks() {
    specks_.clear();
    for (int y = 0; y < front_.height; ++y) {
      for (int x = 0; x < front_.width; x += 2 * kLanes) {
        u16* at = front_.row(y) + x;
        const u64 holes = below(load<Shorts>(at), Shorts{} + 1);
        if (!holes) continue;
        Shorts readings{}, nearest = Shorts{} + kFar;
#pragma GCC unroll 9
        for (int i = 0; i < 9; ++i) {
          const Shorts v = load<Shorts>(at + (i / 3 - 1) * front_.stride + i % 3 - 1);
          readings += min(v, Shorts{} + 1);
          nearest = min(nearest, v - 1);  // no reading wraps round to the far end
        }
        for (int i : Bits{holes & below(Shorts{} + 4, readings)})
          specks_.push_back({at + i, u16(nearest[i] + 1)});
      }
    }
    for (auto [at, depth] : specks_) *at = depth;
  }

  // An edge may lie anywhere short of the next ray, so each reading also claims its neighbours.
  // A corner may stand out between the rays, but by no more than the surface bulges there.
  static void thicken(const Image<u16>& in, const Camera& camera, Image<u16>& out) {
    // Half of three quarters of a pixel's width, in 2^-14 of the depth.
    const u16 tip = u16(min(0.375f * 16384 * camera.pixel_angle(), 127.f));
    for (int y = 0; y < in.height; ++y) {
      for (int x = 0; x < in.width; x += 2 * kLanes) {
        const u16* at = in.row(y) + x;
        const Shorts own = load<Shorts>(at), half = own / 2;
        Shorts beside = own, chord = half * 2;
#pragma GCC unroll 2
        for (int step : {1, in.stride}) {
          const Shorts a = load<Shorts>(at - step), b = load<Shorts>(at + step);
          beside = min(beside, min(a, b)), chord = max(chord, a / 2 + b / 2);
        }
        const Shorts bulge = min(chord - half * 2, own / 128 * tip / 128) * 2;
        store(out.row(y) + x, min(own == kFar ? own : own - bulge, beside));
      }
      out.end_row(y);
    }
  }

  // Notes where surfaces are, and returns the readings that lie in clear space.
  Marks find_surfaces(Tree& tree, const Camera& camera, Reach reach) {
    Marks marks{camera, {}, {}, {}};
    const Point eye = camera.pose.origin;
    for (int y = 0; y < camera.height; ++y) {
      for (int x = 0; x < camera.width; x += kLanes) {
        const Floats z = load<Floats>(mean_.row(y) + x);
        const Vec<Floats> ray = camera.pose.turn(rays(camera, x, y)), point = ray * z + eye;
        const Vec<Floats> from = point - reach.centre;
        const u32 near = below(Floats{}, z) & below(z, splat(kMaxDepth)) &
                         below(dot(from, from), splat(reach.payload * reach.payload));
        if (!near) continue;
        const Vec<Ints> cells = each(point, [&](Floats v) {
          v = spread(near) ? v * (1 / kCell) : Floats{};
          return to_ints(v) + (v < to_floats(to_ints(v)));
        });
        const Floats sigma = load<Floats>(sigma_.row(y) + x);
        // A lone noisy reading would smear the surface.
        const u32 steady = below(sigma, max(z * z * (0.5f * camera.noise), splat(0.002f)));
        const auto [solid, surface] = tree.at(cells, near);
        const auto cell = [&](int i) { return Index{cells.x[i], cells.y[i], cells.z[i]}; };
        for (int i : Bits{solid & ~surface & steady})
          if (tree.holds(cell(i))) tree.note_surface(cell(i), eye);
        for (int i : Bits{near & ~solid})
          mark(tree, marks, x + i, y, lane(ray, i), z[i], sigma[i], cell(i));
      }
    }
    return marks;
  }

  // A pixel on the robot's outline can read any depth. Taken for a surface, it would be one that
  // the robot itself keeps every camera from seeing through. A real thing shows in the next pixel
  // too.
  bool flies_off_robot(const Camera& camera, int x, int y) const {
    const float z = raw_.row(y)[x], alike = kGate * camera.sigma(z) + 3 * z * camera.pixel_angle();
    bool beside = false, behind = false, alone = true;
    for (int i = 0; i < 9; ++i) {
      const float other = raw_.row(y + i / 3 - 1)[x + i % 3 - 1];
      beside |= other < 0, behind |= other < 0 && z > alike - other;
      alone &= i == 4 || !(abs(other - z) < alike);
    }
    return behind || (beside && alone);
  }

  void mark(const Tree& tree, Marks& marks, int x, int y, Point ray, float z, float sigma,
            Index cell) const {
    const Camera& camera = marks.camera;
    const auto at = [&](float depth) { return camera.pose.origin + ray * depth; };
    const auto clear = [&](float depth) { return tree.at(cell_at(at(depth))) == Space::kClear; };
    // A known surface has a margin before it. A reading is news only if noise cannot have
    // carried it across that, or else every frame would plant specks in clear space.
    const float excuse = max(5 * sigma - 0.004f, 0.f);
    if (!clear(z + excuse) || !clear(z + excuse / 2) || flies_off_robot(camera, x, y)) return;
    const u16 front = front_.row(y)[x];
    const float doubt = camera.doubt(z * norm(ray));
    // A sharper camera leaves a thinner margin than this one's pose error, which can then carry a
    // reading out of it. That reading is covered, but it is no new surface to keep a margin from.
    for (int i = 0; i < 6; ++i) {
      Point aside = at(z + excuse);
      (i < 2 ? aside.x : i < 4 ? aside.y : aside.z) += i % 2 ? doubt : -doubt;
      if (tree.at(cell_at(aside)) == Space::kOccupied) return marks.balls.push_back({at(z), kCell});
    }
    const float radius =
        (z - float(front) * kDepthUnit) * norm(ray) + 1.6f * z * camera.pixel_angle();
    const bool in_the_open = clear(z + (radius + doubt) / norm(ray));
    if (in_the_open) marks.shadows.push_back({x, y, front});
    // A shadow cannot be projected right up against the lens.
    if (!in_the_open || z - radius - doubt < 3 * kMinDepth)
      marks.balls.push_back({at(z), radius + doubt});
    marks.surfaces.push_back(cell);
  }

  Image<float> raw_, mean_, sigma_;
  Image<u16> front_, hidden_;
  std::vector<std::pair<u16*, u16>> specks_;
  Sheet sheet_, shadow_;
  Shadows shadows_;
};

}  // namespace interlock
