#include "sheaf/solvers/gp/gp.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/gp/detail/memory.hpp"
#include "sheaf/solvers/gp/detail/state.hpp"

namespace sheaf {
namespace {

/// Rounding can leave a variance that should be zero just below it.
void append(GpPrediction& prediction, const detail::Scale& scale, double mean, double latent,
            double noise) {
  latent = std::max(latent, 0.0);
  prediction.mean.push_back(scale.centre + scale.spread * mean);
  prediction.std.push_back(scale.spread * std::sqrt(latent + noise));
  prediction.latent_std.push_back(scale.spread * std::sqrt(latent));
}

}  // namespace

GpScores score_gp(const GpPrediction& prediction, std::span<const double> observed) {
  if (observed.size() != prediction.mean.size() || observed.size() != prediction.std.size()) {
    throw std::invalid_argument("give an observation for each prediction");
  }
  constexpr double quantile = 1.959963984540054;
  GpScores sums;
  double count = 0;
  for (std::size_t i = 0; i < observed.size(); ++i) {
    if (std::isnan(prediction.mean[i])) continue;
    ++count;
    const double error = observed[i] - prediction.mean[i];
    const double z = error / prediction.std[i];
    sums.rmse += error * error;
    sums.log_predictive_density -=
        (z * z + std::log(2 * std::numbers::pi)) / 2 + std::log(prediction.std[i]);
    sums.coverage += std::abs(error) <= quantile * prediction.std[i] ? 1 : 0;
  }
  return {std::sqrt(sums.rmse / count), sums.log_predictive_density / count, sums.coverage / count};
}

GpPlan plan_gp(Space space, const GpData& data, const GpModel& model, const GpSampling& sampling,
               const GpOptions& options) {
  const detail::ScaledData scaled(data, model);
  const detail::ParameterSet parameters(model, scaled);
  detail::check_mean(scaled, model.mean);
  const detail::GpSizes sizes{scaled.rows(), static_cast<int>(scaled.inputs.size()),
                              parameters.kernel().slots};
  return {detail::require_gp_memory(space, options.communicator, sizes, sampling),
          parameters.list()};
}

GaussianProcess::GaussianProcess(Space space, const GpData& data, GpModel model,
                                 const GpOptions& options)
    : state_(std::make_unique<detail::GpState>(space, data, std::move(model), options)) {}
GaussianProcess::GaussianProcess(GaussianProcess&& other) noexcept = default;
GaussianProcess& GaussianProcess::operator=(GaussianProcess&& other) noexcept = default;
GaussianProcess::~GaussianProcess() = default;

GpModel GaussianProcess::model() const { return state_->parameters().model(); }

GpFactorization GaussianProcess::factorization() const {
  return state_->uses_vendor() ? GpFactorization::vendor : GpFactorization::kokkos;
}

const std::vector<GpParameterValue>& GaussianProcess::parameters() const {
  return state_->parameters().list();
}

void GaussianProcess::set_parameters(std::span<const double> values) {
  state_->set_parameters(values);
}

GpTraining GaussianProcess::train(const GpTrainingOptions& options, const Monitor& monitor) {
  return detail::train(*state_, options, monitor);
}

double GaussianProcess::log_marginal_likelihood(const Monitor& monitor) {
  return state_->fit(monitor).likelihood;
}

std::vector<double> GaussianProcess::log_gradient(const Monitor& monitor) {
  return state_->sensitivity(monitor).log_gradient;
}

double GaussianProcess::jitter(const Monitor& monitor) { return state_->fit(monitor).jitter; }

std::vector<double> GaussianProcess::mean_coefficients(const Monitor& monitor) {
  std::vector<double> coefficients = state_->fit(monitor).coefficients;
  for (std::size_t k = 1; k < coefficients.size(); ++k) {
    const detail::Scale& moments = state_->data().input_moments[k - 1];
    coefficients[k] /= moments.spread;
    coefficients[0] -= coefficients[k] * moments.centre;
  }
  return coefficients;
}

GpPrediction GaussianProcess::predict(const GpPoints& points,
                                      std::span<const double> noise_variance,
                                      const Monitor& monitor) {
  const detail::ScaledData& data = state_->data();
  const GpPoints scaled = data.scale_points(points);
  const std::size_t count = scaled[0].size();
  const std::vector<double> noise =
      noise_variance.empty()
          ? std::vector(count, detail::find_scale(data.noise, GpScaling::center).centre)
          : data.scale_noise(noise_variance, count);
  const detail::GpState::Posterior posterior = state_->posterior(scaled, monitor);
  GpPrediction prediction;
  for (std::size_t i = 0; i < count; ++i) {
    append(prediction, data.target_scale, posterior.mean[i], posterior.variance[i],
           noise[i] + state_->parameters().noise());
  }
  return prediction;
}

// Rasmussen and Williams (2006), equation 5.12.
GpPrediction GaussianProcess::leave_one_out(const Monitor& monitor) {
  const detail::ScaledData& data = state_->data();
  const detail::GpState::Sensitivity& found = state_->sensitivity(monitor);
  const double added = jitter(monitor);
  GpPrediction prediction;
  for (std::int64_t i = 0; i < data.rows(); ++i) {
    const double noise = data.noise[i] + state_->parameters().noise();
    append(prediction, data.target_scale, data.target[i] - found.alpha[i] / found.precision[i],
           1 / found.precision[i] - noise - added, noise);
  }
  return prediction;
}

GpSamples GaussianProcess::sample(const GpPoints& points, int count, std::uint64_t seed,
                                  const Monitor& monitor) {
  detail::require(count >= 0, "the number of samples must be at least 0", count);
  const detail::Scale& scale = state_->data().target_scale;
  GpSamples samples = state_->sample(state_->data().scale_points(points), count, seed, monitor);
  for (std::vector<double>& draw : samples.draws) {
    for (double& value : draw) value = scale.centre + scale.spread * value;
  }
  samples.jitter *= scale.spread * scale.spread;
  return samples;
}

}  // namespace sheaf
