// The rows are split along parallels and meridians that no kernel reaches, for as long as there are
// any.

#include "sheaf/solvers/kde/detail/supports.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/sphere/detail/unit_vectors.hpp"

namespace sheaf::detail {
namespace {

/// What a row's kernel reaches, and some more. Angles are degrees.
struct Cap {
  std::array<double, 2> north;  ///< From and to.
  std::array<double, 2> east;
  double deviation;

  Cap(double latitude, double longitude, double radius, double own_deviation)
      : north{latitude - radius, latitude + radius}, deviation(own_deviation) {
    const double sideways =
        std::abs(latitude) + radius >= 90
            ? 180
            : degrees_per_radian *
                  std::asin(std::min(1.0, std::sin(radius * radians_per_degree) /
                                              std::cos(latitude * radians_per_degree)));
    east = {longitude - sideways, longitude + sideways};
  }
};

using Side = std::array<double, 2> Cap::*;

/// Sorts the caps along one side, and gives the runs between the gaps.
std::vector<std::span<Cap>> runs_along(std::span<Cap> caps, Side side) {
  std::ranges::sort(caps, {}, [&](const Cap& cap) { return (cap.*side)[0]; });
  std::vector<std::span<Cap>> runs;
  std::size_t first = 0;
  double end = (caps[0].*side)[1];
  for (std::size_t i = 1; i <= caps.size(); ++i) {
    if (i == caps.size() || (caps[i].*side)[0] > end) {
      runs.push_back(caps.subspan(first, i - first));
      first = i;
    }
    if (i < caps.size()) end = std::max(end, (caps[i].*side)[1]);
  }
  return runs;
}

Support enclose(std::span<const Cap> caps) {
  Support all{{90, -90, HUGE_VAL, -HUGE_VAL}, HUGE_VAL};
  for (const Cap& cap : caps) {
    all = {{std::min(all.box.south, cap.north[0]), std::max(all.box.north, cap.north[1]),
            std::min(all.box.west, cap.east[0]), std::max(all.box.east, cap.east[1])},
           std::min(all.deviation, cap.deviation)};
  }
  return all;
}

/// The runs round the sphere. Those that meet the last one across longitude 180 are moved past it.
std::vector<std::span<Cap>> runs_around(std::span<Cap> caps) {
  const std::vector<std::span<Cap>> runs = runs_along(caps, &Cap::east);
  double end = enclose(runs.back()).box.east;
  std::size_t moved = 0;
  for (; moved + 1 < runs.size() && runs[moved][0].east[0] + 360 <= end; ++moved) {
    for (Cap& cap : runs[moved]) cap.east = {cap.east[0] + 360, cap.east[1] + 360};
    end = std::max(end, enclose(runs[moved]).box.east);
  }
  return moved == 0 ? runs : runs_along(caps, &Cap::east);
}

std::vector<Cap> caps_of(const KdeEngine& engine, const KdeKernel& kernel,
                         std::span<const double> factors) {
  std::vector<Cap> caps;
  const std::vector<std::array<double, 4>> rows = engine.directions();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [x, y, z, weight] = rows[i];
    const KdeKernel own{kernel.type, kernel.bandwidth * factors[i],
                        kernel.kappa / (factors[i] * factors[i])};
    const double deviation = degrees_per_radian * deviation_in_radians(own);
    const double reach =
        kernel.type == KdeKernel::Type::epanechnikov
            ? own.bandwidth
            : 2 * degrees_per_radian * std::asin(std::min(3.05 / std::sqrt(own.kappa), 1.0));
    for (int side = 0; weight > 0 && side < (engine.axial ? 2 : 1); ++side) {
      const double sign = side == 0 ? 1 : -1;
      const auto [north, east] = degrees_of_vector({sign * x, sign * y, sign * z});
      caps.emplace_back(north, east, reach + 2 * deviation, deviation);
    }
  }
  return caps;
}

}  // namespace

std::vector<Support> supports_of(const KdeEngine& engine, const KdeKernel& kernel,
                                 std::span<const double> factors) {
  std::vector<Cap> caps = caps_of(engine, kernel, factors);
  std::vector<Support> supports;
  for (std::vector<std::span<Cap>> open{caps}; !open.empty();) {
    const std::span<Cap> group = open.back();
    open.pop_back();
    std::vector<std::span<Cap>> runs = runs_along(group, &Cap::north);
    if (runs.size() == 1) runs = runs_around(group);
    if (runs.size() > 1) {
      open.insert(open.end(), runs.begin(), runs.end());
      continue;
    }
    Support& support = supports.emplace_back(enclose(group));
    KdeBounds& box = support.box;
    const double spare = 2 * support.deviation;
    box = {std::max(box.south + spare, -90.0), std::min(box.north - spare, 90.0), box.west,
           box.east};
    if (box.east - box.west >= 360) {
      box.west = -180, box.east = 180;
    } else {
      const double sideways =
          spare / std::cos(std::clamp(0.0, box.south, box.north) * radians_per_degree);
      box.west += sideways, box.east -= sideways;
    }
  }
  return supports;
}

}  // namespace sheaf::detail
