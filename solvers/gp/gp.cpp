#include "sheaf/solvers/gp/gp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/gp/detail/memory.hpp"
#include "sheaf/solvers/gp/detail/state.hpp"

namespace sheaf {
namespace {

constexpr double largest = std::numeric_limits<double>::max();

void require_finite(std::span<const double> values, const std::string& what) {
  if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
  throw GpNumericsError(what + " overflows; scale the data, and keep points within its reach");
}

double within_range(long double value) {
  return static_cast<double>(std::clamp<long double>(value, -largest, largest));
}

/// Rounding can leave a variance that should be zero just below it.
void append(GpPrediction& prediction, const detail::Scale& scale, double mean, double latent,
            double noise) {
  latent = std::max(latent, 0.0);
  prediction.mean.push_back(std::fma(scale.spread, mean, scale.centre));
  prediction.std.push_back(scale.spread * std::sqrt(latent + noise));
  prediction.latent_std.push_back(scale.spread * std::sqrt(latent));
}

}  // namespace

GpPoints make_gp_grid(const std::vector<std::array<double, 2>>& ranges,
                      const std::vector<std::int64_t>& counts) {
  detail::require(ranges.size() == counts.size(), "give a range and a count for each input");
  double wanted = 1;
  for (const std::int64_t count : counts) wanted *= static_cast<double>(count);
  // A grid is made to be predicted at, so that must fit too.
  detail::require_memory(Space::openmp,
                         wanted * sizeof(double) * static_cast<double>(2 * ranges.size() + 6),
                         "a grid of " + detail::with_digits(wanted, 6) + " points");
  std::int64_t total = 1;
  for (const std::int64_t count : counts) {
    detail::require(count >= 1 && count <= INT64_MAX / total,
                    "a grid's counts must be at least 1, and their product below 2^63");
    total *= count;
  }
  GpPoints points(ranges.size(), std::vector<double>(total));
  std::int64_t stride = 1;
  for (std::size_t d = 0; d < ranges.size(); stride *= counts[d++]) {
    const long double from = ranges[d][0];
    const long double step = (ranges[d][1] - from) / std::max<std::int64_t>(counts[d] - 1, 1);
    for (std::int64_t i = 0; i < total; ++i) {
      points[d][i] = static_cast<double>(from + step * (i / stride % counts[d]));
    }
  }
  return points;
}

GpData make_gp_data(Array<const double> inputs, Array<const double> target) {
  detail::require(target.columns() == 1, "the target must be one column");
  return {to_columns(inputs), to_vector(target), {}, {}};
}

std::vector<double> modelled_target(const GpModel& model, std::vector<double> target) {
  if (model.target_transform == GpTransform::log) {
    for (double& value : target) value = std::log(value);
  }
  return target;
}

GpScores score_gp(const GpPrediction& prediction, std::span<const double> observed) {
  if (observed.size() != prediction.mean.size() || observed.size() != prediction.std.size()) {
    throw std::invalid_argument("give an observation for each prediction");
  }
  constexpr double quantile = 1.959963984540054;
  // A long double has the range for any double's square.
  long double squares = 0;
  long double densities = 0;
  double inside = 0;
  double count = 0;
  for (std::size_t i = 0; i < observed.size(); ++i) {
    const double mean = prediction.mean[i];
    if (std::isnan(mean)) continue;
    ++count;
    const double deviation =
        std::max({prediction.std[i], std::numeric_limits<double>::epsilon() * std::abs(mean),
                  std::numeric_limits<double>::denorm_min()});
    const long double error = static_cast<long double>(observed[i]) - mean;
    const long double z = error / deviation;
    squares += error * error;
    densities -= (z * z + std::log(2 * std::numbers::pi)) / 2 + std::log(deviation);
    inside += std::abs(z) <= quantile ? 1 : 0;
  }
  return {within_range(std::sqrt(squares / count)), within_range(densities / count),
          inside / count};
}

GpPlan plan_gp(Space space, const GpData& data, const GpModel& model, const GpSampling& sampling,
               const GpOptions& options) {
  const detail::ScaledData scaled(data, model);
  const detail::ParameterSet parameters(model, scaled);
  const detail::GpSizes sizes{scaled.rows(), static_cast<int>(scaled.inputs.size()),
                              parameters.kernel().slots};
  const detail::GpMemory memory = detail::require_gp_memory(
      space, options.communicator, sizes, detail::check_mean(scaled, model.mean), sampling);
  return {memory.bytes, parameters.list(), memory.host_bytes};
}

GaussianProcess::GaussianProcess(Space space, const GpData& data, GpModel model,
                                 const GpOptions& options)
    : state_(std::make_unique<detail::GpState>(space, data, std::move(model), options)) {}
GaussianProcess::GaussianProcess(GaussianProcess&& other) noexcept = default;
GaussianProcess& GaussianProcess::operator=(GaussianProcess&& other) noexcept = default;
GaussianProcess::~GaussianProcess() = default;

GpModel GaussianProcess::model() const { return state_->parameters().model(); }

GpFactorization GaussianProcess::factorization() const { return state_->factorization(); }

const std::vector<GpParameterValue>& GaussianProcess::parameters() const {
  return state_->parameters().list();
}

void GaussianProcess::set_parameters(std::span<const double> values) {
  state_->set_parameters(values);
  rough_ = false;
}

GpTraining GaussianProcess::train(const GpTrainingOptions& options, const Monitor& monitor) {
  rough_ = false;
  return detail::train(*state_, options, monitor);
}

double GaussianProcess::log_marginal_likelihood(const Monitor& monitor) {
  return state_->fit(monitor).likelihood;
}

std::vector<double> GaussianProcess::log_gradient(const Monitor& monitor) {
  const std::vector<double>& gradient = state_->sensitivity(monitor).log_gradient;
  require_finite(gradient, "the likelihood's gradient");
  return gradient;
}

double GaussianProcess::jitter(const Monitor& monitor) { return state_->fit(monitor).jitter; }

Notes GaussianProcess::notes(const Monitor& monitor) {
  Notes all = state_->notes();
  std::string guessed;
  for (const GpParameterValue& parameter : parameters()) {
    if (rough_ && !parameter.given) guessed += (guessed.empty() ? "" : ", ") + parameter.name;
  }
  if (!guessed.empty()) {
    all.push_back(
        {"untrained", "without training, these keep rough values taken from the data: " + guessed});
  }
  if (const double added = jitter(monitor); added > 0) {
    all.push_back(
        {"jitter", "the covariance matrix could be factored only with jitter of " +
                       detail::with_digits(added, 3) +
                       " added to its diagonal; a larger noise_variance would avoid that"});
  }
  return all;
}

std::vector<double> GaussianProcess::mean_coefficients(const Monitor& monitor) {
  std::vector<double> coefficients = state_->fit(monitor).coefficients;
  for (std::size_t k = 1; k < coefficients.size(); ++k) {
    const detail::Scale& moments = state_->data().input_moments[k - 1];
    coefficients[k] /= moments.spread;
    coefficients[0] -= coefficients[k] * moments.centre;
  }
  require_finite(coefficients, "a coefficient of the mean");
  return coefficients;
}

GpPrediction GaussianProcess::predict(const GpPoints& points,
                                      std::span<const double> noise_variance,
                                      const Monitor& monitor) {
  const detail::ScaledData& data = state_->data();
  const GpPoints scaled = data.scale_points(points);
  const std::size_t count = scaled[0].size();
  const std::vector<double> noise = noise_variance.empty()
                                        ? std::vector(count, detail::moments_of(data.noise).centre)
                                        : data.scale_noise(noise_variance, count);
  const detail::GpState::Posterior posterior = state_->posterior(scaled, monitor);
  GpPrediction prediction;
  for (auto* column : {&prediction.mean, &prediction.std, &prediction.latent_std})
    column->reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    append(prediction, data.target_scale, posterior.mean[i], posterior.variance[i],
           noise[i] + state_->parameters().noise());
  }
  if (data.has_noise && noise_variance.empty()) {
    prediction.notes.push_back({"mean_noise",
                                "the noise in the predictions' std is the mean of the data's; "
                                "predict.noise_variance names a column for it"});
  }
  require_finite(prediction.mean, "a prediction");
  require_finite(prediction.std, "a prediction's variance");
  return prediction;
}

std::vector<double> GaussianProcess::predict_mean(const GpPoints& points, const Monitor& monitor) {
  const detail::Scale& scale = state_->data().target_scale;
  std::vector<double> means = state_->mean(state_->data().scale_points(points), monitor);
  for (double& mean : means) mean = std::fma(scale.spread, mean, scale.centre);
  require_finite(means, "a prediction");
  return means;
}

std::vector<double> GaussianProcess::covariance(const GpPoints& points, const Monitor& monitor) {
  const double spread = state_->data().target_scale.spread;
  std::vector<double> matrix = state_->covariance(state_->data().scale_points(points), monitor);
  for (double& entry : matrix) entry = entry * spread * spread;
  require_finite(matrix, "a covariance");
  return matrix;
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
    if (!std::isnan(found.precision[i]))
      require_finite(std::array{prediction.mean[i], prediction.std[i]}, "leave-one-out");
  }
  const auto unknown =
      std::ranges::count_if(found.precision, [](double p) { return std::isnan(p); });
  if (unknown > 0) {
    prediction.notes.push_back(
        {"unsettled_rows", "leave_one_out leaves out " + std::to_string(unknown) +
                               " of its rows, where the other rows cannot settle the mean"});
  }
  return prediction;
}

GpSamples GaussianProcess::sample(const GpPoints& points, int count, std::uint64_t seed,
                                  const Monitor& monitor) {
  detail::require(count >= 0, "the number of samples must be at least 0", count);
  const detail::Scale& scale = state_->data().target_scale;
  GpSamples samples = state_->sample(state_->data().scale_points(points), count, seed, monitor);
  for (std::vector<double>& draw : samples.draws) {
    for (double& value : draw) value = std::fma(scale.spread, value, scale.centre);
    require_finite(draw, "a sample");
  }
  samples.jitter = std::min(samples.jitter * scale.spread * scale.spread, largest);
  return samples;
}

}  // namespace sheaf
