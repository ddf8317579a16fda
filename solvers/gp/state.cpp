#include "sheaf/solvers/gp/detail/state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/gp/detail/memory.hpp"

namespace sheaf::detail {

GpState::GpState(Space space, const GpData& data, GpModel model, const GpOptions& options)
    : space_(space),
      options_(options),
      data_(data, model),
      basis_(data_, model),
      parameters_(std::move(model), data_, basis_) {
  require_gp_memory({space_, options_, data_, basis_, parameters_}, {});
  posterior();
}

bool GpState::approximate() const {
  return parameters_.model().approximation.type != GpApproximation::Type::none;
}

GpFactorization GpState::factorization() const {
  const bool vendor = options_.factorization == GpFactorization::vendor || ranks().size() > 1;
  return vendor && !approximate() ? GpFactorization::vendor : GpFactorization::kokkos;
}

Notes GpState::notes() const {
  Notes all = data_.notes;
  const GpFactorization asked = options_.factorization;
  if (asked != GpFactorization::automatic && factorization() != asked) {
    all.push_back(
        {"other_factorization", (approximate() ? "Vecchia's approximation uses sheaf's"
                                               : "several ranks use ScaLAPACK's") +
                                    std::string(" Cholesky, whatever solver.factorization says")});
  }
  return all;
}

void GpState::set_parameters(std::span<const double> values) {
  parameters_.set(values);
  if (posterior_) posterior_->forget();
}

GpPosterior& GpState::posterior() {
  if (!posterior_) posterior_ = posterior_given(data_, basis_);
  return *posterior_;
}

std::unique_ptr<GpPosterior> GpState::posterior_given(const ScaledData& data,
                                                      const MeanBasis& basis) {
  posterior_.reset();
  const GpSetting setting{space_, options_, data, basis, parameters_};
  return approximate() ? make_vecchia_posterior(setting) : make_exact_posterior(setting);
}

std::vector<double> GpState::covariance(const GpPoints& points, const Monitor& monitor) {
  const std::size_t size = points[0].size();
  if (size == 0) return {};
  require_sample_memory({space_, options_, data_, basis_, parameters_}, {std::ssize(points[0]), 1});
  require_more_memory(Space::openmp, (approximate() ? 2 : 1) * sizeof(double) * std::pow(size, 2),
                      "the covariance of " + std::to_string(size) + " points", ranks());
  const std::size_t m = basis_.size();
  const GpPosterior::Moments moments = posterior().predict(points, monitor);
  std::vector<double> matrix = posterior().covariance(points, moments, monitor);
  const double* extra = moments.unexplained.data();
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = j; i < size; ++i) {
      matrix[j * size + i] +=
          std::inner_product(extra + i * m, extra + (i + 1) * m, extra + j * m, 0.0);
      matrix[i * size + j] = matrix[j * size + i];
    }
  }
  return matrix;
}

GpSamples GpState::sample(const GpPoints& points, int count, std::uint64_t seed,
                          const Monitor& monitor) {
  const std::int64_t size = std::ssize(points[0]);
  if (size == 0) return {std::vector<std::vector<double>>(count), 0};
  require_sample_memory({space_, options_, data_, basis_, parameters_}, {size, count});
  const GpPosterior::Moments centre = posterior().predict(points, monitor);
  GpSamples samples = posterior().sample(points, centre, count, seed, monitor);
  for (std::vector<double>& draw : samples.draws) {
    std::ranges::transform(draw, centre.mean, draw.begin(), std::plus());
  }
  samples.jitter_std = data_.target_scale.spread * std::sqrt(samples.jitter);
  if (samples.jitter > 0.01 * std::max(std::ranges::max(centre.variance), 0.0)) {
    samples.notes.push_back({"sample_jitter", "the samples needed jitter, which scatters them by " +
                                                  with_digits(samples.jitter_std, 3) +
                                                  "; scaling the target may avoid that"});
  }
  return samples;
}

// Rounding can leave a variance that should be zero just below it.
void append(GpPrediction& prediction, const Scale& scale, double mean, double latent,
            double noise) {
  latent = std::max(latent, 0.0);
  prediction.mean.push_back(std::fma(scale.spread, mean, scale.centre));
  prediction.std.push_back(scale.spread * std::sqrt(latent + noise));
  prediction.latent_std.push_back(scale.spread * std::sqrt(latent));
}

}  // namespace sheaf::detail
