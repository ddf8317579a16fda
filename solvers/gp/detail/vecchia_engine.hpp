#pragma once

#include <memory>

#include "sheaf/solvers/gp/detail/chain.hpp"
#include "sheaf/solvers/gp/detail/flat_kernel.hpp"
#include "sheaf/solvers/gp/detail/metric.hpp"
#include "sheaf/solvers/gp/detail/vecchia_layout.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::detail {

/// Of neighbours.
struct VecchiaCounts {
  int fitting;     ///< No more than the other rows.
  int predicting;  ///< No more than the rows.
  /// The nearest ones that a prediction starts with, and the earlier points of a joint sample.
  int nearest;
};

[[nodiscard]] VecchiaCounts vecchia_counts(const GpApproximation& asked, std::int64_t rows);

/// These outlive an engine.
struct VecchiaData {
  const GpPoints& inputs;
  std::span<const double> noise;    ///< Each row's own; may be empty.
  std::span<const double> columns;  ///< The mean's basis and the target, one after the other.
  VecchiaCounts counts;
  GpApproximation::Ordering ordering;
  GpOptions options;
  bool noise_scales = false;  ///< `noise` multiplies the shared noise, and is not added to it.
};

/// The work of Vecchia's approximation in the execution space. Each rank does a share of the rows
/// or points, and gets the whole result.
class VecchiaEngine {
 public:
  virtual ~VecchiaEngine() = default;

  /// Puts the rows in order. Their neighbours are found when they are first needed.
  virtual void arrange(const Metric& metric, const Monitor& monitor) = 0;
  virtual void set_kernel(const FlatKernel& kernel) = 0;

  // Below, `noise` is added to each row's own, and holds any jitter.

  /// `trained_noise` is the part of it that is a parameter.
  virtual std::vector<double> sum(const VecchiaSums& sums, double noise, double trained_noise,
                                  const Monitor& monitor) = 0;

  /// For each row, the precision matrix times each column, and then its diagonal.
  virtual std::vector<double> precision(double noise, const Monitor& monitor) = 0;

  /// For each point, each column as kriged there, and then the function's variance.
  virtual std::vector<double> krige(const GpPoints& points, double noise,
                                    const Monitor& monitor) = 0;

  /// The points in max-min order, each given the data and its nearest earlier points.
  /// `jitter` is added to the points' variances.
  virtual Chain chain(const GpPoints& points, double noise, double jitter,
                      const Monitor& monitor) = 0;
};

std::unique_ptr<VecchiaEngine> make_vecchia_engine(Space space, const VecchiaData& data);

template <class Exec>
std::unique_ptr<VecchiaEngine> make_vecchia_engine_on(const Exec& exec, const VecchiaData& data);

}  // namespace sheaf::detail
