#include <algorithm>
#include <cmath>

#include "sheaf/kernels/sphere/detail/angles.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf {
namespace {

using Direction = std::array<double, 4>;

/// The fast kernel drops terms below exp(-52) of its height. Above this share of the height they
/// change a density by less than 1e-11.
const double trusted_share = std::exp(-26.0);

Direction direction_of(const KdeDirections& points, std::int64_t row) {
  const auto [latitude, longitude] = degrees_of(points, row);
  const double north = latitude * detail::radians_per_degree;
  const double east = longitude * detail::radians_per_degree;
  return {std::cos(north) * std::cos(east), std::cos(north) * std::sin(east), std::sin(north), 0};
}

/// The logarithm of the sum of weight exp(-kappa chord² / 2), taken about its largest exponent.
double log_sum(const std::vector<Direction>& samples, const Direction& at, double kappa) {
  const auto exponent = [&](const Direction& sample) {
    double square = 0;
    for (int d = 0; d < 3; ++d) square += (sample[d] - at[d]) * (sample[d] - at[d]);
    return -kappa * square / 2;
  };
  double largest = -HUGE_VAL;
  for (const Direction& sample : samples) largest = std::max(largest, exponent(sample));
  double sum = 0;
  for (const Direction& sample : samples) {
    if (const double below = exponent(sample) - largest; below > -700)
      sum += sample[3] * std::exp(below);
  }
  return largest + std::log(sum);
}

/// Those with weight, and for axial data their opposites. The weights sum to 1.
std::vector<Direction> samples_of(const detail::KdeEngine& engine) {
  std::vector<Direction> samples = engine.directions();
  std::erase_if(samples, [](const Direction& sample) { return sample[3] == 0; });
  for (std::size_t i = 0, given = samples.size(); engine.axial && i < given; ++i)
    samples.push_back({-samples[i][0], -samples[i][1], -samples[i][2], samples[i][3]});
  double total = 0;
  for (const Direction& sample : samples) total += sample[3];
  for (Direction& sample : samples) sample[3] /= total;
  return samples;
}

}  // namespace

std::vector<double> SphericalKde::log_density(const KdeKernel& kernel, const KdeDirections& points,
                                              const Monitor& monitor) const {
  check_kde_data({points, {}, false});
  KdeOptions options;
  options.kernel = kernel;
  options.points = points;
  std::vector<double> values = estimate(options, monitor).density;
  const double height = detail::kernel_height(kernel);
  std::vector<std::int64_t> remote;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (kernel.type == KdeKernel::Type::von_mises_fisher && values[i] < trusted_share * height)
      remote.push_back(i);
    values[i] = std::log(values[i]);
  }
  if (remote.empty()) return values;

  const std::vector<Direction> samples = samples_of(*engine_);
  const std::int64_t count = std::ssize(remote);
  const std::int64_t batch = 64 + 20'000'000 / std::ssize(samples);
  for (std::int64_t first = 0; first < count; first += batch) {
    detail::report(monitor, "tails", static_cast<double>(first) / static_cast<double>(count));
    const std::int64_t end = std::min(count, first + batch);
#pragma omp parallel for
    for (std::int64_t k = first; k < end; ++k) {
      values[remote[k]] =
          std::log(height) + log_sum(samples, direction_of(points, remote[k]), kernel.kappa);
    }
  }
  return values;
}

}  // namespace sheaf
