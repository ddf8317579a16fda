// The modes to which the rows climb.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "sheaf/kernels/sphere/detail/unit_vectors.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/kde/detail/climb.hpp"
#include "sheaf/solvers/kde/detail/ties.hpp"

namespace sheaf {
namespace {

using detail::Summit;
using detail::Triple;

/// Pairs within the kernel's reach: a climb takes about 20 passes over them.
constexpr double quick_pairs = 1.5e7;

/// Up to this, a climb is too quick to gain from merging paths.
constexpr double trivial_pairs = 2e5;

/// Weighted places.
struct Crowd {
  std::vector<Triple> places;
  std::vector<double> weights;
};

Crowd rows_of(const detail::KdeEngine& engine) {
  Crowd rows;
  for (const auto& [x, y, z, weight] : engine.directions()) {
    rows.places.push_back({x, y, z});
    rows.weights.push_back(weight);
  }
  return rows;
}

/// From the neighbours of a few places.
double pairs_in(const Crowd& crowd, const KdeKernel& kernel, bool axial) {
  const double square = kernel.type == KdeKernel::Type::von_mises_fisher
                            ? 104 / kernel.kappa
                            : std::pow(kernel.bandwidth * detail::radians_per_degree, 2);
  const std::size_t size = crowd.places.size();
  const std::size_t probes = std::min<std::size_t>(size, 61);
  std::int64_t found = 0;
  for (std::size_t k = 0; k < probes; ++k) {
    const Triple& a = crowd.places[k * size / probes];
    const Triple opposite{-a[0], -a[1], -a[2]};
    for (const Triple& b : crowd.places) {
      found += detail::squared_distance(a, b) <= square ? 1 : 0;
      found += axial && detail::squared_distance(opposite, b) <= square ? 1 : 0;
    }
  }
  return static_cast<double>(found) * static_cast<double>(size) / static_cast<double>(probes);
}

/// Replaces the places in each cube by their mean. `labels` point into the crowd, and then into the
/// result.
Crowd binned(const Crowd& crowd, double side, std::vector<std::int64_t>& labels) {
  std::map<std::array<std::int64_t, 3>, std::int64_t> cubes;
  std::vector<std::int64_t> bin_of(crowd.places.size());
  Crowd bins;
  for (std::size_t i = 0; i < bin_of.size(); ++i) {
    const Triple& p = crowd.places[i];
    const auto [cube, fresh] = cubes.try_emplace(detail::cube_of(p, side), cubes.size());
    const std::int64_t bin = bin_of[i] = cube->second;
    if (fresh) {
      bins.places.push_back(p);
      bins.weights.push_back(0);
    }
    if (crowd.weights[i] == 0) continue;
    const double share = crowd.weights[i] / (bins.weights[bin] += crowd.weights[i]);
    for (int d = 0; d < 3; ++d) bins.places[bin][d] += share * (p[d] - bins.places[bin][d]);
  }
  for (Triple& p : bins.places) p = detail::unit(p);
  for (std::int64_t& label : labels) label = bin_of[label];
  return bins;
}

std::unique_ptr<detail::KdeEngine> engine_of(const Crowd& crowd, const detail::KdeEngine& like) {
  const Array<const double> all(crowd.places[0].data(), {std::ssize(crowd.places), 3}, {3, 1});
  const std::vector<std::vector<double>> columns = to_columns(all);
  return detail::make_kde_engine(like.space,
                                 {{columns.begin(), columns.end()}, crowd.weights, like.axial});
}

/// Those that do not change where a row ends, unless it starts on the very border of two modes.
detail::Shortcuts safe_shortcuts(const Crowd& crowd, const KdeKernel& kernel) {
  if (kernel.type != KdeKernel::Type::von_mises_fisher) return {};
  // No path is lower than its own row's weight. All that is left out is below e^-7 of that.
  const double exponent = std::max(16.0, 7 - std::log(std::ranges::min(crowd.weights)));
  return {std::min(3.0, std::sqrt(2 * exponent / kernel.kappa)), 0.05};
}

/// Highest first, without those that had nothing to climb.
std::vector<std::int64_t> ranked(const std::vector<Summit>& summits) {
  std::vector<std::int64_t> order(summits.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::int64_t i) { return summits[i].value == 0; });
  detail::sort_highest_first(order, 1e-10, [&](std::int64_t i) { return summits[i].value; });
  return order;
}

/// Merges each summit into the nearest higher one that is close. `labels` point into the summits,
/// and then into the result.
std::vector<Summit> distinct(const std::vector<Summit>& summits, const KdeKernel& kernel,
                             bool axial, std::vector<std::int64_t>& labels) {
  // The kinks of Epanechnikov's density make many maxima about one peak.
  const double share = kernel.type == KdeKernel::Type::epanechnikov ? 0.75 : 0.01;
  constexpr Triple across{0.48, 0.6, 0.64};
  std::vector<Summit> kept;
  std::multimap<double, std::int64_t> along;
  std::vector<std::int64_t> merged(summits.size(), -1);
  for (const std::int64_t i : ranked(summits)) {
    const Triple& p = summits[i].place;
    const double position = axial ? std::abs(detail::dot(p, across)) : detail::dot(p, across);
    const double radius = share * summits[i].scale + 1e-14;
    double nearest = radius * radius;
    for (auto other = along.lower_bound(position - radius);
         other != along.end() && other->first <= position + radius; ++other) {
      const Triple& q = kept[other->second].place;
      double square = detail::squared_distance(p, q);
      if (axial) square = std::min(square, detail::squared_distance(p, {-q[0], -q[1], -q[2]}));
      if (square > nearest) continue;
      nearest = square;
      merged[i] = other->second;
    }
    if (merged[i] >= 0) continue;
    along.emplace(position, merged[i] = std::ssize(kept));
    kept.push_back(summits[i]);
  }
  for (std::int64_t& label : labels) label = label < 0 ? label : merged[label];
  return kept;
}

KdeMode mode_at(const Summit& summit, const KdeKernel& kernel, const detail::KdeEngine& engine) {
  Triple p = summit.place;
  // What only rounding takes off an axis is on it, and does not decide a side or a longitude.
  for (double& coordinate : p) {
    if (std::abs(coordinate) < 1e-10 * summit.scale) coordinate = 0;
  }
  if (engine.axial && (p[2] != 0 ? p[2] : p[1] != 0 ? p[1] : p[0]) < 0)
    p = {0 - p[0], 0 - p[1], 0 - p[2]};
  const auto [north, east] = detail::degrees_of_vector(p);
  return {north, engine.longitudes_from_zero && east < 0 ? east + 360 : east,
          summit.value * detail::kernel_height(kernel) / (engine.axial ? 2 : 1)};
}

KdeModes not_searched(const std::string& cause) {
  KdeModes none;
  none.notes.push_back({"modes_not_refined", "the modes are not refined, since " + cause});
  return none;
}

constexpr auto too_slow =
    "that would take long for so many rows; set refine_modes to auto to wait for it, or to off";

}  // namespace

KdeModes SphericalKde::modes(const KdeKernel& kernel, KdeModeSearch search,
                             const Monitor& monitor) const {
  detail::check_kernel(kernel);
  const detail::KdeEngine& engine = *engine_;
  if (search == KdeModeSearch::if_quick && engine.rows > detail::most_quick_rows)
    return not_searched(too_slow);
  if (detail::deviation_in_radians(kernel) < 1e-12)
    return not_searched("the kernel is too narrow for the rounding of a direction");
  KdeModes found;
  found.labels.assign(engine.rows, -1);
  if (kernel.type == KdeKernel::Type::von_mises_fisher && kernel.kappa < 1e-6) return found;
  detail::require_more_memory(Space::openmp, 12.0 * sizeof(double) * engine.rows,
                              "refining the modes");
  std::iota(found.labels.begin(), found.labels.end(), 0);

  Crowd crowd = rows_of(engine);
  double pairs = pairs_in(crowd, kernel, engine.axial);
  // Epanechnikov's kernel takes more steps, and more of a step is spent beyond its reach.
  const double few = quick_pairs / (kernel.type == KdeKernel::Type::epanechnikov ? 6 : 1);
  const bool merges = search != KdeModeSearch::exact && pairs > trivial_pairs;
  const double narrowest = merges ? std::ranges::min(width_factors(kernel, monitor)) *
                                        detail::deviation_in_radians(kernel)
                                  : 0;
  for (const double share : {0.25, 0.5}) {
    if (search == KdeModeSearch::exact || pairs <= few) break;
    const double side = std::max(share * narrowest, 1e-15);
    crowd = binned(crowd, side, found.labels);
    pairs = pairs_in(crowd, kernel, engine.axial);
    found.bin_width = side * detail::degrees_per_radian;
  }
  if (search == KdeModeSearch::if_quick && pairs > quick_pairs) return not_searched(too_slow);
  // The rough summits, which for bins are those of their own density, start the true climb.
  detail::Shortcuts shortcuts = safe_shortcuts(crowd, kernel);
  if (merges) shortcuts.meeting = std::max(narrowest / (found.bin_width > 0 ? 8 : 16), 1e-15);
  const auto of_bins = found.bin_width > 0 ? engine_of(crowd, engine) : nullptr;
  const std::vector<Summit> rough =
      distinct(detail::climb(of_bins ? *of_bins : engine, kernel, crowd.places, shortcuts, monitor),
               kernel, engine.axial, found.labels);
  crowd.places.resize(rough.size());
  std::ranges::transform(rough, crowd.places.begin(), &Summit::place);
  const std::vector<Summit> summits = distinct(
      detail::climb(engine, kernel, crowd.places, {}, monitor), kernel, engine.axial, found.labels);

  for (const Summit& summit : summits) found.modes.push_back(mode_at(summit, kernel, engine));
  for (const std::int64_t label : found.labels) {
    if (label >= 0) ++found.modes[label].points;
  }
  if (const auto short_of = std::ranges::count(summits, false, &Summit::reached); short_of > 0) {
    found.notes.push_back({"modes_not_reached",
                           "the climb to " + std::to_string(short_of) +
                               " of the modes did not end, so they may only be places on a ridge"});
  }
  if (const auto level = std::ranges::count(summits, true, &Summit::on_ridge); level > 0) {
    found.notes.push_back({"modes_on_ridge", std::to_string(level) +
                                                 " of the modes are only places on a level ridge, "
                                                 "such as an even girdle"});
  }
  return found;
}

}  // namespace sheaf
