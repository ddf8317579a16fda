// Mean shift never descends, but is slow wherever the density is flat. So a step is as many of its
// steps as stay within a trust region, on the density's quadratic model. That keeps to the path of
// mean shift, and becomes Newton's step near a maximum.

#include "sheaf/solvers/kde/detail/climb.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sheaf/kernels/sphere/detail/angles.hpp"

namespace sheaf::detail {
namespace {

constexpr int most_steps = 1000;

Triple combine(double s, const Triple& a, double t, const Triple& b) {
  return {s * a[0] + t * b[0], s * a[1] + t * b[1], s * a[2] + t * b[2]};
}

Triple moved(const Triple& from, const Triple& step) { return unit(plus(from, step)); }

/// Mean shift about a place, along the principal axes of the density's curvature.
struct Model {
  std::array<Triple, 2> axes;
  std::array<double, 2> shift;  ///< One step.
  std::array<double, 2> ratio;  ///< Of each step to the last; the first is the greater.
  double scale;

  Model(const KdeKernel& kernel, const Triple& x, const Slope& slope) {
    const Triple u = unit(cross(x, std::abs(x[2]) < 0.9 ? Triple{0, 0, 1} : Triple{1, 0, 0}));
    const Triple v = cross(x, u);
    const auto& [xx, xy, xz, yy, yz, zz] = slope.spread;
    const std::array<Triple, 3> rows{{{xx, xy, xz}, {xy, yy, yz}, {xz, yz, zz}}};
    const bool fisher = kernel.type == KdeKernel::Type::von_mises_fisher;
    // Mean shift divides by the sum's part along x. Where that nears 0, a shorter step serves.
    const double along = slope.pull + (fisher ? dot(slope.shift, x) : 0);
    const double pull = std::max(along, slope.pull / 4);
    const auto form = [&](const Triple& a, const Triple& b) {
      return dot(a, {dot(rows[0], b), dot(rows[1], b), dot(rows[2], b)}) / pull;
    };
    double uu = form(u, u);
    double uv = form(u, v);
    double vv = form(v, v);
    double stiffness = kernel.kappa;
    if (fisher) {
      const double to_u = dot(slope.shift, u) / pull;
      const double to_v = dot(slope.shift, v) / pull;
      uu = kernel.kappa * (uu - to_u * to_u) + 1 - along / pull;
      uv = kernel.kappa * (uv - to_u * to_v);
      vv = kernel.kappa * (vv - to_v * to_v) + 1 - along / pull;
    } else {
      // The sphere flattens this kernel across the way to a sample, not along it.
      std::swap(uu, vv);
      uv = -uv;
      stiffness = 2 / std::pow(kernel.bandwidth * radians_per_degree, 2);
    }
    const double turn = std::atan2(2 * uv, uu - vv) / 2;
    const double apart = std::hypot((uu - vv) / 2, uv);
    axes = {combine(std::cos(turn), u, std::sin(turn), v),
            combine(-std::sin(turn), u, std::cos(turn), v)};
    shift = {dot(slope.shift, axes[0]) / pull, dot(slope.shift, axes[1]) / pull};
    ratio = {(uu + vv) / 2 + apart, (uu + vv) / 2 - apart};
    scale = std::min(1.0, std::sqrt(slope.value / slope.pull / stiffness));
  }

  /// The sum of 1, 2, 4 or more steps: as many as stay within `radius`, and at least one.
  [[nodiscard]] Triple steps_within(double radius) const {
    if (std::hypot(shift[0], shift[1]) > radius)
      return combine(shift[0], axes[0], shift[1], axes[1]);
    std::array<double, 2> sum = shift;
    std::array<double, 2> power = ratio;
    for (int doublings = 0; doublings < 30 && power[0] > 1e-16; ++doublings) {
      const std::array<double, 2> twice{sum[0] * (1 + power[0]), sum[1] * (1 + power[1])};
      if (!(twice[0] * twice[0] + twice[1] * twice[1] <= radius * radius)) break;
      sum = twice;
      power = {power[0] * power[0], power[1] * power[1]};
    }
    return combine(sum[0], axes[0], sum[1], axes[1]);
  }
};

struct Climber {
  Triple next{};      ///< Where the slope is wanted.
  Triple fallback{};  ///< One plain step from the last place that was higher.
  Triple last_step{};
  double trust = 0.25;  ///< In units of the scale.
  double stride = 1;
  bool bold = false;  ///< The last step may have descended.

  /// Takes the slope at `next`. Returns whether there is further to go.
  bool advance(const KdeKernel& kernel, const Slope& slope, int steps, double near, Summit& best) {
    if (bold && !(slope.value >= best.value * (1 - 1e-13))) {
      next = fallback;
      trust /= 2;
      stride = 1;
      bold = false;
      return true;
    }
    if (!(slope.value > 0)) {
      best.reached = true;
      return false;
    }
    const Model model(kernel, next, slope);
    best = {next, slope.value, model.scale, false};
    if (std::hypot(model.shift[0], model.shift[1]) <= 1e-12 * model.scale + 1e-15) {
      // Symmetry can hold mean shift on a saddle, or in a hollow.
      best.reached = model.ratio[0] < 1 + 1e-6;
      best.on_ridge = std::abs(1 - model.ratio[0]) < 1e-6 * (1 - model.ratio[1]);
      const double side = std::copysign(0.01, dot(model.axes[0], {0.48, 0.6, 0.64}));
      next = unit(plus(next, model.axes[0], side * model.scale));
      bold = false;
      return !best.reached;
    }
    if (model.ratio[0] < 0.99 &&
        std::hypot(model.shift[0] / (1 - model.ratio[0]), model.shift[1] / (1 - model.ratio[1])) <
            near * model.scale * (1 - model.ratio[0])) {
      best.place = moved(next, model.steps_within(model.scale));
      return false;
    }
    // Where paths part, a small error of the model can lead to another mode.
    const double radius = trust * model.scale / (model.ratio[0] > 1 ? 3 : 1);
    const Triple step = model.steps_within(radius);
    // The model of Epanechnikov's density misses the samples that its edge passes, so it
    // underrates a long slope.
    if (kernel.type == KdeKernel::Type::epanechnikov && steps >= 8) {
      stride =
          dot(step, last_step) > 0 ? std::max(1.0, std::min(2 * stride, radius / length(step))) : 1;
    }
    last_step = step;
    fallback = moved(next, model.steps_within(0));
    next = unit(plus(next, step, stride));
    trust = std::min(0.25, 1.5 * trust);
    bold = true;
    return true;
  }
};

/// Of the climbers in each cube, only the first stays active. The rest join `followers`, with it.
void merge_paths(const std::vector<Climber>& climbers, double side,
                 std::vector<std::int64_t>& active,
                 std::vector<std::array<std::int64_t, 2>>& followers) {
  std::vector<std::pair<std::array<std::int64_t, 3>, std::int64_t>> cubes;
  cubes.reserve(active.size());
  for (const std::int64_t i : active) cubes.emplace_back(cube_of(climbers[i].next, side), i);
  std::ranges::sort(cubes);
  active.clear();
  for (std::size_t k = 0; k < cubes.size(); ++k) {
    if (k > 0 && cubes[k].first == cubes[k - 1].first) {
      followers.push_back({cubes[k].second, active.back()});
    } else {
      active.push_back(cubes[k].second);
    }
  }
}

}  // namespace

std::vector<Summit> climb(const KdeEngine& engine, const KdeKernel& kernel,
                          std::span<const Triple> starts, const Shortcuts& shortcuts,
                          const Monitor& monitor) {
  std::vector<Summit> summits(starts.size());
  std::vector<Climber> climbers(starts.size());
  for (std::size_t i = 0; i < starts.size(); ++i) climbers[i].next = starts[i];
  std::vector<std::int64_t> active(starts.size());
  std::iota(active.begin(), active.end(), 0);
  std::vector<std::array<std::int64_t, 2>> followers;
  for (int steps = 0; steps < most_steps && !active.empty(); ++steps) {
    std::array<std::vector<double>, 3> places;
    for (const std::int64_t i : active) {
      for (int d = 0; d < 3; ++d) places[d].push_back(climbers[i].next[d]);
    }
    const double done = 1 - static_cast<double>(active.size()) / static_cast<double>(starts.size());
    const std::vector<Slope> slopes = engine.slopes(
        kernel, {places.begin(), places.end()}, shortcuts.reach, [&](const Progress& progress) {
          return !monitor ||
                 monitor(progress.phase == "modes" ? Progress{"modes", done} : progress);
        });
    const std::int64_t count = std::ssize(active);
#pragma omp parallel for if (count > 1000)
    for (std::int64_t k = 0; k < count; ++k) {
      const std::int64_t i = active[k];
      if (!climbers[i].advance(kernel, slopes[k], steps, shortcuts.near, summits[i]))
        active[k] = -1;
    }
    std::erase(active, -1);
    if (shortcuts.meeting > 0) merge_paths(climbers, shortcuts.meeting, active, followers);
  }
  // A leader may since have followed another.
  for (std::size_t k = followers.size(); k-- > 0;)
    summits[followers[k][0]] = summits[followers[k][1]];
  return summits;
}

}  // namespace sheaf::detail
