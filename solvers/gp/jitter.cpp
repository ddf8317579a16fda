#include "sheaf/solvers/gp/detail/jitter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::detail {
namespace {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Jitter is a power of ten, so that it stays put under a small change of the parameters, as the
/// gradient assumes.
double climb(double scale, int first_power, const std::string& what, const JitterAttempt& attempt) {
  if (!std::isfinite(scale)) throw GpNumericsError(what + " overflows; scale the data");
  for (int power = first_power; power <= -4; ++power) {
    const double jitter = std::pow(10.0, std::floor(std::log10(scale)) + power);
    if (attempt(jitter)) return jitter;
  }
  throw GpNumericsError(what + " is not positive definite, even with jitter");
}

}  // namespace

double least_data_jitter(std::span<const double> variances, const JitterAttempt& attempt) {
  if (attempt(0)) return 0;
  return climb(mean_of(variances), -10, "the covariance matrix", attempt);
}

double least_sample_jitter(std::span<const double> prior, const JitterAttempt& attempt) {
  if (attempt(0)) return 0;
  return climb(std::max(mean_of(prior), 1e-100), -15, "the samples' covariance matrix", attempt);
}

bool pivots_stand(std::span<const double> roots, std::span<const double> variances,
                  bool if_positive) {
  const double rounding =
      if_positive ? 0 : 4 * std::numeric_limits<double>::epsilon() * std::sqrt(roots.size());
  return std::ranges::equal(roots, variances, [&](double root, double variance) {
    return root * root > rounding * variance;
  });
}

double log_determinant_of(std::span<const double> roots) {
  double sum = 0;
  for (const double root : roots) sum += 2 * std::log(root);
  return sum;
}

}  // namespace sheaf::detail
