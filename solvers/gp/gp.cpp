#include "sheaf/solvers/gp/gp.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sheaf/kernels/dense/detail/lapack.hpp"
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

/// Scaled, and known to the mean.
GpPoints accept_points(const detail::GpState& state, const GpPoints& points) {
  GpPoints scaled = state.data().scale_points(points);
  for (std::size_t i = 0; i < scaled[0].size(); ++i) {
    const int input = state.basis().unknown_category(scaled, i);
    if (input < 0) continue;
    throw std::invalid_argument("point " + std::to_string(i + 1) + " has a category of " +
                                state.data().names[input] +
                                " that the data lack, so the trend has no value there");
  }
  return scaled;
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

GpPlan plan_gp(Space space, const GpData& data, const GpModel& model, const GpSampling& sampling,
               const GpOptions& options) {
  const detail::ScaledData scaled(data, model);
  const detail::MeanBasis basis(scaled, model);
  const detail::ParameterSet parameters(model, scaled, basis);
  const detail::GpMemory memory =
      detail::require_gp_memory({space, options, scaled, basis, parameters}, sampling);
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
  state_->posterior().adapt();
  rough_ = false;
}

GpTraining GaussianProcess::train(const GpTrainingOptions& options, const Monitor& monitor) {
  rough_ = false;
  return detail::train(*state_, options, monitor);
}

double GaussianProcess::log_marginal_likelihood(const Monitor& monitor) {
  return state_->posterior().fit(monitor, false).likelihood;
}

std::vector<double> GaussianProcess::log_gradient(const Monitor& monitor) {
  const std::vector<double>& gradient = state_->posterior().slopes(monitor).log_gradient;
  require_finite(gradient, "the likelihood's gradient");
  return gradient;
}

std::vector<double> GaussianProcess::standard_errors(const Monitor& monitor) {
  if (!state_->approximate()) return {};
  const std::vector<double>& information = state_->posterior().slopes(monitor).information;
  const std::vector<GpParameterValue>& all = parameters();
  const auto at = [&](std::size_t i, std::size_t j) { return information[i * all.size() + j]; };
  std::vector<std::size_t> free;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].fixed && std::isnormal(at(i, i))) free.push_back(i);
  }
  // With a unit diagonal and a slight ridge, parameters that cannot be told apart stand out.
  constexpr double ridge = 1e-12;
  std::vector<double> inverse;
  for (const std::size_t i : free) {
    for (const std::size_t j : free)
      inverse.push_back(i == j ? 1 + ridge : at(i, j) / std::sqrt(at(i, i)) / std::sqrt(at(j, j)));
  }
  std::vector<double> errors(all.size(), NAN);
  if (free.empty() || !detail::invert_positive_definite(inverse, static_cast<int>(free.size())))
    return errors;
  for (std::size_t k = 0; k < free.size(); ++k) {
    const std::size_t i = free[k];
    const double inflation = inverse[k * free.size() + k];
    const double of_logarithm = std::sqrt(inflation / at(i, i));
    if (inflation < 0.01 / ridge && of_logarithm < 10) errors[i] = all[i].value * of_logarithm;
  }
  return errors;
}

double GaussianProcess::jitter(const Monitor& monitor) {
  return state_->posterior().fit(monitor, false).jitter;
}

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
  std::vector<double> coefficients = state_->posterior().fit(monitor, false).coefficients;
  for (std::size_t k = 1; k < coefficients.size(); ++k) {
    const detail::Scale& moments = state_->basis().moments(k);
    coefficients[k] /= moments.spread;
    coefficients[0] -= coefficients[k] * moments.centre;
  }
  require_finite(coefficients, "a coefficient of the mean");
  return coefficients;
}

std::vector<GpMeanTerm> GaussianProcess::mean_terms() const { return state_->basis().terms(); }

GpPrediction GaussianProcess::predict(const GpPoints& points,
                                      std::span<const double> noise_variance,
                                      const Monitor& monitor) {
  const detail::ScaledData& data = state_->data();
  const GpPoints scaled = accept_points(*state_, points);
  const std::size_t count = scaled[0].size();
  const std::vector<double> noise =
      noise_variance.empty()
          ? std::vector(count, data.has_noise ? detail::moments_of(data.noise).centre : 0)
          : data.scale_noise(noise_variance, count);
  const auto posterior =
      count == 0 ? detail::GpPosterior::Moments{} : state_->posterior().predict(scaled, monitor);
  GpPrediction prediction;
  for (auto* column : {&prediction.mean, &prediction.std, &prediction.latent_std})
    column->reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    detail::append(prediction, data.target_scale, posterior.mean[i], posterior.variance[i],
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
  const GpPoints scaled = accept_points(*state_, points);
  if (scaled[0].empty()) return {};
  std::vector<double> means = state_->posterior().mean(scaled, monitor);
  for (double& mean : means) mean = std::fma(scale.spread, mean, scale.centre);
  require_finite(means, "a prediction");
  return means;
}

std::vector<double> GaussianProcess::covariance(const GpPoints& points, const Monitor& monitor) {
  const double spread = state_->data().target_scale.spread;
  std::vector<double> matrix = state_->covariance(accept_points(*state_, points), monitor);
  for (double& entry : matrix) entry = entry * spread * spread;
  require_finite(matrix, "a covariance");
  return matrix;
}

// Rasmussen and Williams (2006), equation 5.12.
GpPrediction GaussianProcess::leave_one_out(const Monitor& monitor) {
  const detail::ScaledData& data = state_->data();
  const detail::GpPosterior::LeftOut found = state_->posterior().left_out(monitor);
  const double added = jitter(monitor);
  GpPrediction prediction;
  for (std::int64_t i = 0; i < data.rows(); ++i) {
    const double noise = data.noise[i] + state_->parameters().noise();
    detail::append(prediction, data.target_scale,
                   data.target[i] - found.alpha[i] / found.precision[i],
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

GpCrossValidation GaussianProcess::cross_validate(const GpFolds& folds, const Monitor& monitor) {
  return detail::cross_validate(*state_, folds, monitor);
}

GpVariogram GaussianProcess::variogram(int bins, const Monitor& monitor) {
  return detail::variogram(*state_, bins, monitor);
}

GpSamples GaussianProcess::sample(const GpPoints& points, int count, std::uint64_t seed,
                                  const Monitor& monitor) {
  detail::require(count >= 0, "the number of samples must be at least 0", count);
  const detail::Scale& scale = state_->data().target_scale;
  GpSamples samples = state_->sample(accept_points(*state_, points), count, seed, monitor);
  for (std::vector<double>& draw : samples.draws) {
    for (double& value : draw) value = std::fma(scale.spread, value, scale.centre);
    require_finite(draw, "a sample");
  }
  samples.jitter = std::min(samples.jitter * scale.spread * scale.spread, largest);
  return samples;
}

}  // namespace sheaf
