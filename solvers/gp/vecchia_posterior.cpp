// The engine sums normal equations, which lose digits if their columns are alike. So the basis H is
// made orthonormal beforehand, H = Q R, and the target loses its ordinary least-squares fit.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sheaf/kernels/dense/detail/lapack.hpp"
#include "sheaf/solvers/gp/detail/chain.hpp"
#include "sheaf/solvers/gp/detail/jitter.hpp"
#include "sheaf/solvers/gp/detail/least_squares.hpp"
#include "sheaf/solvers/gp/detail/posterior.hpp"
#include "sheaf/solvers/gp/detail/repeats.hpp"

namespace sheaf::detail {
namespace {

class VecchiaPosterior final : public GpPosterior {
 public:
  explicit VecchiaPosterior(const GpSetting& setting)
      : data_(setting.data),
        basis_(setting.basis),
        parameters_(setting.parameters),
        m_(basis_.size()),
        columns_(basis_.columns(data_.inputs, 0, 1)),
        metric_(parameters_.kernel(), data_) {
    const std::int64_t n = data_.rows();
    r_ = orthonormalize({columns_.data(), n, static_cast<std::int64_t>(m_), n, false});
    const std::span<double> rest = std::span(columns_).last(n);
    std::ranges::copy(data_.target, rest.begin());
    ordinary_ = project_out(std::span(columns_).first(m_ * n), rest);
    const GpApproximation& asked = parameters_.model().approximation;
    engine_ = make_pooling_engine(
        setting.space,
        {data_.inputs, data_.has_noise ? data_.noise : std::span<const double>(), columns_,
         vecchia_counts(asked, n), asked.ordering, setting.options},
        parameters_.kernel());
  }

  void forget() override {
    fit_.reset();
    slopes_.reset();
  }

  bool adapt() override {
    Metric now(parameters_.kernel(), data_);
    if (now == metric_) return false;
    metric_ = std::move(now);
    arranged_ = false;
    forget();
    return true;
  }

  const Fit& fit(const Monitor& monitor, bool sloped) override {
    if (!fit_) evaluate(monitor, sloped);
    return *fit_;
  }

  const Slopes& slopes(const Monitor& monitor) override {
    if (!slopes_) evaluate(monitor, true);
    return *slopes_;
  }

  LeftOut left_out(const Monitor& monitor) override {
    std::vector<double> all = engine_->precision(noise(monitor), monitor);
    const std::int64_t n = data_.rows();
    LeftOut found{std::vector<double>(n), std::vector<double>(n)};
#pragma omp parallel for if (n > 65536)
    for (std::int64_t i = 0; i < n; ++i) {
      const std::span<double> row = std::span(all).subspan(i * (m_ + 2));
      found.alpha[i] = dot(residual_, row);
      solve_upper(root_, row.first(m_), true);
      found.precision[i] = precision_left(row[m_ + 1], dot(row.first(m_), row));
    }
    return found;
  }

  Moments predict(const GpPoints& points, const Monitor& monitor) override {
    const std::vector<double> all = engine_->krige(points, noise(monitor), monitor);
    const std::size_t count = points[0].size();
    Moments result{std::vector<double>(count), std::vector<double>(count),
                   std::vector<double>(count * m_)};
#pragma omp parallel for if (count > 65536)
    for (std::size_t i = 0; i < count; ++i) {
      const std::span<const double> kriged = std::span(all).subspan(i * (m_ + 2));
      const std::span<double> h = std::span(result.unexplained).subspan(i * m_, m_);
      for (std::size_t k = 0; k < m_; ++k) h[k] = basis_.at(points, i, k);
      result.mean[i] = dot(h, fit_->coefficients) + dot(residual_, kriged);
      solve_upper(r_, h, true);
      for (std::size_t k = 0; k < m_; ++k) h[k] -= kriged[k];
      solve_upper(root_, h, true);
      result.variance[i] = kriged[m_ + 1] + dot(h, h);
    }
    return result;
  }

  std::vector<double> mean(const GpPoints& points, const Monitor& monitor) override {
    return predict(points, monitor).mean;
  }

  std::vector<double> covariance(const GpPoints& points, const Moments& moments,
                                 const Monitor& monitor) override {
    return covariance_of(chain(points, moments, monitor));
  }

  GpSamples sample(const GpPoints& points, const Moments& moments, int count, std::uint64_t seed,
                   const Monitor& monitor) override {
    const Chain made = chain(points, moments, monitor);
    return {draw_from(made, moments.unexplained, count, seed), made.jitter};
  }

 private:
  double noise(const Monitor& monitor) { return parameters_.noise() + fit(monitor, false).jitter; }

  /// Without jitter, close points of a smooth function get weights so large that the
  /// approximation's errors grow along the chain.
  Chain chain(const GpPoints& points, const Moments& moments, const Monitor& monitor) {
    const double usual = std::accumulate(moments.variance.begin(), moments.variance.end(), 0.0) /
                         static_cast<double>(moments.variance.size());
    if (!std::isfinite(usual)) throw GpNumericsError("a prediction's variance overflows");
    const double jitter = usual > 0 ? std::pow(10.0, std::floor(std::log10(usual)) - 5) : 0;
    return engine_->chain(points, noise(monitor), jitter, monitor);
  }

  void evaluate(const Monitor& monitor, bool sloped) {
    engine_->set_kernel(parameters_.kernel());
    if (!arranged_) engine_->arrange(metric_, monitor);
    arranged_ = true;
    const VecchiaSums layout{static_cast<int>(m_) + 1, sloped ? parameters_.kernel().slots + 1 : 0};
    const auto n = static_cast<double>(data_.rows());
    std::vector<double> sums;
    double variance = 0;
    const double jitter = least_data_jitter({&variance, 1}, [&](double added) {
      sums = engine_->sum(layout, parameters_.noise() + added, parameters_.noise(), monitor);
      variance = sums[VecchiaSums::variance] / n;
      return sums[VecchiaSums::lost_pivots] == 0;
    });
    const double squares = fit_mean(&sums[VecchiaSums::first_product]);
    const double likelihood =
        -(squares + sums[VecchiaSums::log_determinant] + n * std::log(2 * std::numbers::pi)) / 2;
    if (!std::isfinite(likelihood))
      throw GpNumericsError("the likelihood overflows; scale the data");
    std::vector<double> coefficients = ordinary_;
    for (std::size_t k = 0; k < m_; ++k) coefficients[k] -= residual_[k];
    solve_upper(r_, coefficients, false);
    fit_ = {likelihood, jitter, std::move(coefficients)};
    if (sloped) slopes_ = slopes_from(layout, sums);
  }

  /// From the lower triangle of the columns' products, by rows. Returns the residual's square.
  double fit_mean(const double* products) {
    root_.assign(m_ * m_, 0);
    std::vector<double> row;
    double left = 0;
    for (std::size_t a = 0; a <= m_; products += ++a) {
      row.assign(products, products + a);
      for (std::size_t k = 0; k < a; ++k)
        row[k] = (row[k] - dot({&root_[k * m_], k}, row)) / root_[k * m_ + k];
      left = products[a] - dot(row, row);
      if (a == m_) break;
      if (left <= 1e-13 * products[a])
        throw GpNumericsError("the mean cannot be told from the kernel; give it fewer terms");
      std::ranges::copy(row, &root_[a * m_]);
      root_[a * m_ + a] = std::sqrt(left);
    }
    solve_upper(root_, row, false);
    for (double& value : row) value = -value;
    row.push_back(1);
    residual_ = std::move(row);
    return left;
  }

  [[nodiscard]] Slopes slopes_from(const VecchiaSums& layout,
                                   const std::vector<double>& sums) const {
    const std::size_t count = parameters_.list().size();  // perhaps without the noise
    Slopes found{std::vector<double>(count), std::vector<double>(count * count)};
    const double* information = &sums[layout.first_information()];
    for (std::size_t j = 0; j < count; ++j) {
      const double* own = &sums[layout.first_slope() + j * layout.slope_size()];
      found.log_gradient[j] = -own[0] / 2;
      for (std::size_t a = 0; a <= m_; ++a)
        found.log_gradient[j] += residual_[a] * dot(residual_, {own + 1 + a * (m_ + 1), m_ + 1});
      for (std::size_t k = 0; k <= j; ++k)
        found.information[j * count + k] = found.information[k * count + j] = *information++;
    }
    return found;
  }

  const ScaledData& data_;
  const MeanBasis& basis_;
  const ParameterSet& parameters_;
  std::size_t m_;
  std::vector<double> columns_;  ///< Q, then the rest of the target.
  std::vector<double> r_;
  std::vector<double> ordinary_;  ///< The target's share of each column of Q.
  Metric metric_;
  bool arranged_ = false;
  std::unique_ptr<VecchiaEngine> engine_;

  std::optional<Fit> fit_;
  std::vector<double> root_;      ///< The upper Cholesky factor of Q' K^-1 Q.
  std::vector<double> residual_;  ///< The combination of the columns that is left about the mean.
  std::optional<Slopes> slopes_;
};

}  // namespace

VecchiaCounts vecchia_counts(const GpApproximation& asked, std::int64_t rows) {
  const auto within = [](int count, std::int64_t most) {
    return static_cast<int>(std::min<std::int64_t>(count, most));
  };
  return {within(asked.neighbors, rows - 1), within(asked.neighbors_to_predict(), rows),
          asked.neighbors};
}

std::unique_ptr<GpPosterior> make_vecchia_posterior(const GpSetting& setting) {
  return std::make_unique<VecchiaPosterior>(setting);
}

}  // namespace sheaf::detail
