// With H the mean's basis, L^-1 H = Q R, and the residual is the part of L^-1 z that Q does not
// span.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sheaf/kernels/dense/detail/lapack.hpp"
#include "sheaf/solvers/gp/detail/least_squares.hpp"
#include "sheaf/solvers/gp/detail/posterior.hpp"
#include "sheaf/solvers/gp/detail/rank_engine.hpp"

namespace sheaf::detail {
namespace {

class ExactPosterior final : public GpPosterior {
 public:
  explicit ExactPosterior(const GpSetting& setting)
      : setting_(setting), data_(setting.data), basis_(setting.basis) {
    const int slots = setting.parameters.kernel().slots;
    const GpOptions& options = setting.options;
    const bool vendor = options.factorization == GpFactorization::vendor;
    engine_ = options.communicator.size() == 1
                  ? make_gp_engine(setting.space, data_.inputs, data_.noise, slots,
                                   vendor ? GpFactorization::vendor : GpFactorization::kokkos)
                  : make_gp_rank_engine(setting.space, options.communicator, data_.inputs,
                                        data_.noise, slots);
    engine_->allow_small_pivots = options.allow_small_pivots;
  }

  void forget() override {
    holds_factor_ = false;
    fit_.reset();
    slopes_.reset();
    left_out_ = {};
  }

  const Fit& fit(const Monitor& monitor, bool /*sloped*/) override {
    if (!fit_) factor(monitor);
    return *fit_;
  }

  const Slopes& slopes(const Monitor& monitor) override {
    if (slopes_) return *slopes_;
    if (!holds_factor_) factor(monitor);
    const std::size_t n = data_.target.size();
    std::vector<double> columns = columns_;
    engine_->solve(columns, true);
    std::vector<double> alpha(columns.end() - data_.rows(), columns.end());
    holds_factor_ = false;
    auto [gradient, by_noise, precision] = engine_->differentiate(alpha, monitor);
    if (setting_.parameters.model().noise_variance)
      gradient.push_back(setting_.parameters.noise() * by_noise);
    for (std::size_t i = 0; i < n; ++i) {
      double for_mean = 0;
      for (std::size_t k = 0; k < basis_.size(); ++k)
        for_mean += columns[k * n + i] * columns[k * n + i];
      precision[i] = precision_left(precision[i], for_mean);
    }
    left_out_ = {std::move(alpha), std::move(precision)};
    return slopes_.emplace(Slopes{std::move(gradient), {}});
  }

  LeftOut left_out(const Monitor& monitor) override {
    slopes(monitor);
    return left_out_;
  }

  Moments predict(const GpPoints& points, const Monitor& monitor) override {
    const std::size_t count = points[0].size();
    if (!holds_factor_) factor(monitor);
    const std::size_t m = basis_.size();
    auto [variance, products] = engine_->project(points, columns_, monitor);
    Moments result{std::vector<double>(count), std::move(variance), std::vector<double>(count * m)};
    for (std::size_t i = 0; i < count; ++i) {
      const double* product = &products[i * (m + 1)];
      const std::span<double> h = std::span(result.unexplained).subspan(i * m, m);
      for (std::size_t k = 0; k < m; ++k) h[k] = basis_.at(points, i, k);
      result.mean[i] = product[m] + dot(h, fit_->coefficients);
      solve_upper(r_, h, true);
      for (std::size_t k = 0; k < m; ++k) h[k] -= product[k];
      result.variance[i] += dot(h, h);
    }
    return result;
  }

  std::vector<double> mean(const GpPoints& points, const Monitor& monitor) override {
    if (left_out_.alpha.empty()) {
      if (!holds_factor_) factor(monitor);
      std::vector<double> residual(columns_.end() - data_.rows(), columns_.end());
      engine_->solve(residual, true);
      left_out_.alpha = std::move(residual);
    }
    std::vector<double> means = engine_->weigh_covariances(points, left_out_.alpha, monitor);
    for (std::size_t i = 0; i < means.size(); ++i) {
      for (std::size_t k = 0; k < basis_.size(); ++k)
        means[i] += basis_.at(points, i, k) * fit_->coefficients[k];
    }
    return means;
  }

  std::vector<double> covariance(const GpPoints& points, const Moments& /*moments*/,
                                 const Monitor& /*monitor*/) override {
    return engine_->covariance(points);
  }

  GpSamples sample(const GpPoints& points, const Moments& moments, int count, std::uint64_t seed,
                   const Monitor& monitor) override {
    return engine_->sample(points, moments.unexplained, count, seed, monitor);
  }

 private:
  void factor(const Monitor& monitor) {
    const auto [log_determinant, jitter] =
        engine_->factor(setting_.parameters.kernel(), setting_.parameters.noise(), monitor);
    const std::size_t n = data_.target.size();
    const std::size_t m = basis_.size();
    std::vector<double> columns = basis_.columns(data_.inputs, 0, 1);
    const std::span<double> residual = std::span(columns).last(n);
    std::ranges::copy(data_.target, residual.begin());
    engine_->solve(columns, false);

    std::vector<double> r = orthonormalize(
        {columns.data(), data_.rows(), static_cast<std::int64_t>(m), data_.rows(), false});
    std::vector<double> coefficients = project_out(std::span(columns).first(m * n), residual);
    solve_upper(r, coefficients, false);
    const double likelihood = -(dot(residual, residual) + log_determinant +
                                static_cast<double>(n) * std::log(2 * std::numbers::pi)) /
                              2;
    if (!std::isfinite(likelihood))
      throw GpNumericsError("the likelihood overflows; scale the data");
    fit_ = {likelihood, jitter, std::move(coefficients)};
    columns_ = std::move(columns);
    r_ = std::move(r);
    holds_factor_ = true;
  }

  GpSetting setting_;
  const ScaledData& data_;
  const MeanBasis& basis_;
  std::unique_ptr<GpEngine> engine_;
  bool holds_factor_ = false;
  std::optional<Fit> fit_;
  std::vector<double> columns_;  ///< Q, then the residual.
  std::vector<double> r_;
  std::optional<Slopes> slopes_;
  LeftOut left_out_;  ///< Its alpha may come first, for a mean alone.
};

}  // namespace

std::unique_ptr<GpPosterior> make_exact_posterior(const GpSetting& setting) {
  return std::make_unique<ExactPosterior>(setting);
}

}  // namespace sheaf::detail
