#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sheaf/solvers/gp/detail/flat_kernel.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::detail {

/// The work of a Gaussian process that grows faster than its data, in scaled units. The matrix K
/// stays where the engine keeps it. Thin matrices come and go as host arrays, column after column.
class GpEngine {
 public:
  virtual ~GpEngine() = default;

  struct Factor {
    double log_determinant;
    double jitter;
  };
  /// Forms K, with `noise` added to each row's own, and replaces it by L.
  virtual Factor factor(const FlatKernel& kernel, double noise, bool vendor,
                        const Monitor& monitor) = 0;

  /// Replaces columns by their solutions with L, or with its transpose.
  virtual void solve(std::span<double> columns, bool transposed) = 0;

  struct Inverse {
    std::vector<double> log_gradient;  ///< Of the kernel's slots.
    std::vector<double> diagonal;
  };
  /// Replaces L by the inverse of K.
  virtual Inverse invert(std::span<const double> alpha, const Monitor& monitor) = 0;

  /// With v the solution of L v = k for each point's covariances k with the data:
  struct Projection {
    std::vector<double> variance;  ///< The prior variance less v'v.
    std::vector<double> products;  ///< v' times each given column, point after point.
  };
  virtual Projection project(const GpPoints& points, std::span<const double> columns,
                             const Monitor& monitor) = 0;

  /// Draws with mean zero and covariance k - V'V + S'S, where S has a column for each point.
  virtual GpSamples sample(const GpPoints& points, std::span<const double> s, int count,
                           std::uint64_t seed, const Monitor& monitor) = 0;
};

struct GpSizes {
  std::int64_t rows;
  int inputs;
  int slots;
};

/// `noise` has an entry for each row.
std::unique_ptr<GpEngine> make_gp_engine(Space space, const GpPoints& points,
                                         std::span<const double> noise, int slots);
double gp_engine_bytes(Space space, const GpSizes& sizes);

template <class Exec>
std::unique_ptr<GpEngine> make_gp_engine_on(const Exec& exec, const GpPoints& points,
                                            std::span<const double> noise, int slots);
template <class Exec>
double gp_engine_bytes_on(const Exec& exec, const GpSizes& sizes);

}  // namespace sheaf::detail
