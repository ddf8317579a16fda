#include "sheaf/solvers/gp/detail/state.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sheaf/kernels/dense/detail/lapack.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/gp/detail/memory.hpp"
#include "sheaf/solvers/gp/detail/rank_engine.hpp"

namespace sheaf::detail {
namespace {

double dot(const double* a, const double* b, std::size_t count) {
  return std::inner_product(a, a + count, b, 0.0);
}

std::vector<double> orthonormalize(std::vector<double>& columns, std::int64_t rows,
                                   std::size_t count) {
  return detail::orthonormalize(
      {columns.data(), rows, static_cast<std::int64_t>(count), rows, false});
}

}  // namespace

std::size_t check_mean(const ScaledData& data, GpMean mean) {
  if (mean != GpMean::linear) return mean == GpMean::constant ? 1 : 0;
  const auto fail = [](const std::string& cause) {
    throw GpModelError(GpModelError::Part::mean, {}, cause);
  };
  const std::size_t count = data.inputs.size();
  if (data.target.size() <= count) fail("a linear mean needs more rows than inputs");
  std::vector<double> columns;
  for (std::size_t d = 0; d < count; ++d) {
    std::ranges::copy(data.input_moments[d].apply(data.inputs[d]), std::back_inserter(columns));
  }
  const std::vector<double> r = orthonormalize(columns, data.rows(), count);
  double rounding = 1e-9;  // inputs far from zero are combinations only as far as their digits go
  for (std::size_t d = 0; d < count; ++d) {
    rounding += data.input_moments[d].rounding / data.input_moments[d].spread / 8;
    if (std::abs(r[d * count + d]) > rounding * std::sqrt(data.rows())) continue;
    fail("a linear mean cannot be fitted, because the input " + data.names[d] +
         " is constant or a combination of earlier ones");
  }
  return count + 1;
}

GpState::GpState(Space space, const GpData& data, GpModel model, const GpOptions& options)
    : space_(space),
      ranks_(options.communicator),
      data_(data, model),
      parameters_(std::move(model), data_),
      basis_size_(check_mean(data_, parameters_.model().mean)),
      asked_(options.factorization) {
  const int slots = parameters_.kernel().slots;
  require_gp_memory(space, ranks_, {data_.rows(), static_cast<int>(data_.inputs.size()), slots},
                    basis_size_, {});
  engine_ = ranks_.size() == 1
                ? make_gp_engine(space, data_.inputs, data_.noise, slots, factorization())
                : make_gp_rank_engine(space, ranks_, data_.inputs, data_.noise, slots);
  engine_->allow_small_pivots = options.allow_small_pivots;
}

GpFactorization GpState::factorization() const {
  return asked_ == GpFactorization::vendor || ranks_.size() > 1 ? GpFactorization::vendor
                                                                : GpFactorization::kokkos;
}

Notes GpState::notes() const {
  Notes all = data_.notes;
  if (asked_ == GpFactorization::kokkos && factorization() != asked_) {
    all.push_back({"other_factorization",
                   "several ranks use ScaLAPACK's Cholesky, whatever solver.factorization says"});
  }
  return all;
}

void GpState::set_parameters(std::span<const double> values) {
  parameters_.set(values);
  holds_factor_ = false;
  fit_.reset();
  sensitivity_.reset();
  alpha_.clear();
}

double GpState::basis(const GpPoints& points, std::size_t row, std::size_t index) const {
  if (index == 0) return 1;
  return data_.input_moments[index - 1].apply(points[index - 1][row]);
}

void GpState::factor(const Monitor& monitor) {
  const auto [log_determinant, jitter] =
      engine_->factor(parameters_.kernel(), parameters_.noise(), monitor);
  const std::size_t n = data_.target.size();
  const std::size_t m = basis_size_;
  std::vector<double> columns(n * (m + 1));
  for (std::size_t k = 0; k < m; ++k) {
    for (std::size_t i = 0; i < n; ++i) columns[k * n + i] = basis(data_.inputs, i, k);
  }
  double* residual = &columns[m * n];
  std::ranges::copy(data_.target, residual);
  engine_->solve(columns, false);

  std::vector<double> r = orthonormalize(columns, data_.rows(), m);
  std::vector<double> coefficients(m);
  for (std::size_t k = m; k-- > 0;) {
    double share = dot(&columns[k * n], residual, n);
    for (std::size_t i = 0; i < n; ++i) residual[i] -= share * columns[k * n + i];
    for (std::size_t j = k + 1; j < m; ++j) share -= r[j * m + k] * coefficients[j];
    coefficients[k] = share / r[k * m + k];
  }
  const double likelihood = -(dot(residual, residual, n) + log_determinant +
                              static_cast<double>(n) * std::log(2 * std::numbers::pi)) /
                            2;
  if (!std::isfinite(likelihood)) throw GpNumericsError("the likelihood overflows; scale the data");
  fit_ = {likelihood, jitter, std::move(columns), std::move(r), std::move(coefficients)};
  holds_factor_ = true;
}

const GpState::Fit& GpState::fit(const Monitor& monitor) {
  if (!fit_) factor(monitor);
  return *fit_;
}

const GpState::Sensitivity& GpState::sensitivity(const Monitor& monitor) {
  if (sensitivity_) return *sensitivity_;
  if (!holds_factor_) factor(monitor);
  const std::size_t n = data_.target.size();
  std::vector<double> columns = fit_->columns;
  engine_->solve(columns, true);
  std::vector<double> alpha(columns.end() - data_.rows(), columns.end());
  holds_factor_ = false;
  auto [gradient, by_noise, precision, keeps_factor] = engine_->differentiate(alpha, monitor);
  holds_factor_ = keeps_factor;
  if (parameters_.model().noise_variance) gradient.push_back(parameters_.noise() * by_noise);
  // Leaving a row out also refits the mean. If only that row settled it, nothing is left.
  for (std::size_t i = 0; i < n; ++i) {
    double left = precision[i];
    for (std::size_t k = 0; k < basis_size_; ++k) left -= columns[k * n + i] * columns[k * n + i];
    precision[i] = left > 1e-9 * precision[i] ? left : NAN;
  }
  return sensitivity_.emplace(
      Sensitivity{std::move(gradient), std::move(alpha), std::move(precision)});
}

GpState::Posterior GpState::posterior(const GpPoints& points, const Monitor& monitor) {
  const std::size_t count = points[0].size();
  if (count == 0) return {};
  if (!holds_factor_) factor(monitor);
  const std::size_t m = basis_size_;
  auto [variance, products] = engine_->project(points, fit_->columns, monitor);
  Posterior result{std::vector<double>(count), std::move(variance), std::vector<double>(count * m)};
  std::vector<double> solved(m);
  for (std::size_t i = 0; i < count; ++i) {
    const double* product = &products[i * (m + 1)];
    result.mean[i] = product[m];
    for (std::size_t k = 0; k < m; ++k) {
      const double h = basis(points, i, k);
      solved[k] = (h - dot(&fit_->r[k * m], solved.data(), k)) / fit_->r[k * m + k];
      const double unexplained = result.unexplained[i * m + k] = solved[k] - product[k];
      result.mean[i] += h * fit_->coefficients[k];
      result.variance[i] += unexplained * unexplained;
    }
  }
  return result;
}

std::vector<double> GpState::mean(const GpPoints& points, const Monitor& monitor) {
  if (points[0].empty()) return {};
  if (alpha_.empty() && sensitivity_) alpha_ = sensitivity_->alpha;
  if (alpha_.empty()) {
    if (!holds_factor_) factor(monitor);
    std::vector<double> residual(fit_->columns.end() - data_.rows(), fit_->columns.end());
    engine_->solve(residual, true);
    alpha_ = std::move(residual);
  }
  std::vector<double> means = engine_->weigh_covariances(points, alpha_, monitor);
  for (std::size_t i = 0; i < means.size(); ++i) {
    for (std::size_t k = 0; k < basis_size_; ++k)
      means[i] += basis(points, i, k) * fit_->coefficients[k];
  }
  return means;
}

std::vector<double> GpState::covariance(const GpPoints& points, const Monitor& monitor) {
  const std::size_t size = points[0].size();
  if (size == 0) return {};
  require_sample_memory(space_, ranks_, data_.rows(), {std::ssize(points[0]), 1});
  require_more_memory(Space::openmp, sizeof(double) * std::pow(size, 2),
                      "the covariance of " + std::to_string(size) + " points", ranks_);
  const std::size_t m = basis_size_;
  const std::vector<double> unexplained = posterior(points, monitor).unexplained;
  std::vector<double> matrix = engine_->covariance(points);
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t i = j; i < size; ++i) {
      matrix[j * size + i] += dot(unexplained.data() + i * m, unexplained.data() + j * m, m);
      matrix[i * size + j] = matrix[j * size + i];
    }
  }
  return matrix;
}

GpSamples GpState::sample(const GpPoints& points, int count, std::uint64_t seed,
                          const Monitor& monitor) {
  const std::int64_t size = std::ssize(points[0]);
  if (size == 0) return {std::vector<std::vector<double>>(count), 0};
  require_sample_memory(space_, ranks_, data_.rows(), {size, count});
  const Posterior centre = posterior(points, monitor);
  GpSamples samples = engine_->sample(points, centre.unexplained, count, seed, monitor);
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

}  // namespace sheaf::detail
