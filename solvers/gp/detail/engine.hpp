#pragma once

#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "sheaf/solvers/gp/detail/flat_kernel.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::detail {

/// The work of an exact Gaussian process that grows faster than its data, in scaled units. An
/// engine holds the data's covariance K = L L', whole or spread over ranks. Thin matrices come and
/// go as host arrays, column after column.
class GpEngine {
 public:
  virtual ~GpEngine() = default;

  bool allow_small_pivots = false;  ///< As in GpOptions.

  struct Factor {
    double log_determinant;
    double jitter;
  };
  /// Finds L, with `noise` added to each row's own.
  virtual Factor factor(const FlatKernel& kernel, double noise, const Monitor& monitor) = 0;

  /// Replaces columns by their solutions with L, or with its transpose.
  virtual void solve(std::span<double> columns, bool transposed) = 0;

  struct Slopes {
    std::vector<double> log_gradient;  ///< Of the likelihood, by the kernel's slots.
    double by_noise;                   ///< Its derivative by the noise variance itself.
    std::vector<double> precision;     ///< The diagonal of the inverse of K.
  };
  /// `alpha` is the inverse of K times the residual. L is then gone until `factor` is called again.
  virtual Slopes differentiate(std::span<const double> alpha, const Monitor& monitor) = 0;

  /// With v the solution of L v = k for each point's covariances k with the data:
  struct Projection {
    std::vector<double> variance;  ///< The prior variance less v'v.
    std::vector<double> products;  ///< v' times each given column, point after point.
  };
  virtual Projection project(const GpPoints& points, std::span<const double> columns,
                             const Monitor& monitor) = 0;

  /// k' times a column, for each point's covariances k with the data. It needs no factor.
  virtual std::vector<double> weigh_covariances(const GpPoints& points,
                                                std::span<const double> weights,
                                                const Monitor& monitor) = 0;

  /// k - V'V among the points. Only the lower triangle counts.
  virtual std::vector<double> covariance(const GpPoints& points) = 0;

  /// Draws with mean zero and covariance k - V'V + S'S, where S has a column for each point.
  virtual GpSamples sample(const GpPoints& points, std::span<const double> s, int count,
                           std::uint64_t seed, const Monitor& monitor) = 0;
};

/// `diagonal` is that of the inverse of K.
inline GpEngine::Slopes slopes_from_inverse(std::vector<double> log_gradient,
                                            std::vector<double> diagonal,
                                            std::span<const double> alpha) {
  const double squares = std::inner_product(alpha.begin(), alpha.end(), alpha.begin(), 0.0);
  const double trace = std::accumulate(diagonal.begin(), diagonal.end(), 0.0);
  return {std::move(log_gradient), (squares - trace) / 2, std::move(diagonal)};
}

struct GpSizes {
  std::int64_t rows;
  int inputs;
  int slots;
};

/// `noise` has an entry for each row.
std::unique_ptr<GpEngine> make_gp_engine(Space space, const GpPoints& points,
                                         std::span<const double> noise, int slots,
                                         GpFactorization factorization);
double gp_engine_bytes(Space space, const GpSizes& sizes);

template <class Exec>
std::unique_ptr<GpEngine> make_gp_engine_on(const Exec& exec, const GpPoints& points,
                                            std::span<const double> noise, int slots,
                                            GpFactorization factorization);
template <class Exec>
double gp_engine_bytes_on(const Exec& exec, const GpSizes& sizes);

}  // namespace sheaf::detail
