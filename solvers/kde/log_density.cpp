#include <algorithm>
#include <cmath>

#include "sheaf/kernels/sphere/detail/unit_vectors.hpp"
#include "sheaf/solvers/kde/detail/engine.hpp"

namespace sheaf {
namespace {

using detail::Triple;

/// The fast kernel drops terms below exp(-52) of its height. Above this share of the height they
/// change a density by less than 1e-11.
const double trusted_share = std::exp(-26.0);

/// One term of the density.
struct Sample {
  Triple direction;
  double kappa;
  double log_height;  ///< With its weight.
};

/// The logarithm of the sum of height exp(-kappa chord² / 2), taken about its largest term.
double log_sum(const std::vector<Sample>& samples, const Triple& at) {
  const auto exponent = [&](const Sample& sample) {
    return sample.log_height - sample.kappa * detail::squared_distance(sample.direction, at) / 2;
  };
  double largest = -HUGE_VAL;
  for (const Sample& sample : samples) largest = std::max(largest, exponent(sample));
  double sum = 0;
  for (const Sample& sample : samples) {
    if (const double below = exponent(sample) - largest; below > -700) sum += std::exp(below);
  }
  return largest + std::log(sum);
}

/// Those with weight, and for axial data their opposites.
std::vector<Sample> samples_of(const detail::KdeEngine& engine, const KdeKernel& kernel,
                               const std::vector<double>& factors) {
  const std::vector<std::array<double, 4>> rows = engine.directions();
  std::vector<Sample> samples;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto [x, y, z, weight] = rows[i];
    if (weight == 0) continue;
    const double kappa = kernel.kappa / (factors[i] * factors[i]);
    const double log_height =
        std::log(detail::kernel_height({kernel.type, 0, kappa}) / (engine.axial ? 2 : 1)) +
        std::log(weight);
    samples.push_back({{x, y, z}, kappa, log_height});
    if (engine.axial) samples.push_back({{-x, -y, -z}, kappa, log_height});
  }
  return samples;
}

}  // namespace

std::vector<double> SphericalKde::log_density(const KdeKernel& kernel, const KdeDirections& points,
                                              const Monitor& monitor) const {
  check_kde_data({points, {}, false});
  KdeOptions options;
  options.kernel = kernel;
  options.points = points;
  detail::require_estimate_memory(engine_->space, engine_->rows, options);
  std::vector<double> values = detail::analytic_density(*engine_, options, true, monitor);
  const double height = detail::kernel_height(kernel);
  std::vector<std::int64_t> remote;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (kernel.type == KdeKernel::Type::von_mises_fisher && values[i] < trusted_share * height)
      remote.push_back(i);
    values[i] = std::log(values[i]);
  }
  if (remote.empty()) return values;

  const std::vector<Sample> samples = samples_of(*engine_, kernel, width_factors(kernel, monitor));
  const std::int64_t count = std::ssize(remote);
  const std::int64_t batch = 64 + 20'000'000 / std::ssize(samples);
  for (std::int64_t first = 0; first < count; first += batch) {
    detail::report(monitor, "tails", static_cast<double>(first) / static_cast<double>(count));
    const std::int64_t end = std::min(count, first + batch);
#pragma omp parallel for
    for (std::int64_t k = first; k < end; ++k) {
      const std::array<double, 2> place = degrees_of(points, remote[k]);
      values[remote[k]] = log_sum(samples, detail::unit_vector(place[0], place[1]));
    }
  }
  return values;
}

}  // namespace sheaf
