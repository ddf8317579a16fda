#pragma once

#include <cmath>
#include <memory>

#include "sheaf/solvers/gp/detail/mean_basis.hpp"
#include "sheaf/solvers/gp/detail/parameter_set.hpp"

namespace sheaf::detail {

/// These outlive a posterior.
struct GpSetting {
  Space space;
  const GpOptions& options;
  const ScaledData& data;
  const MeanBasis& basis;
  const ParameterSet& parameters;
};

/// A process given data, at the present parameters and in scaled units. Each result is computed
/// when it is first needed.
class GpPosterior {
 public:
  virtual ~GpPosterior() = default;

  /// The parameters have changed.
  virtual void forget() = 0;
  /// Lets an approximation adapt to the present parameters. Returns whether that changed it.
  virtual bool adapt() { return false; }

  struct Fit {
    double likelihood;
    double jitter;
    std::vector<double> coefficients;  ///< Of the basis.
  };
  /// `sloped` says that `slopes` will be wanted next.
  virtual const Fit& fit(const Monitor& monitor, bool sloped) = 0;

  struct Slopes {
    std::vector<double> log_gradient;
    std::vector<double> information;  ///< As in GpEvaluation.
  };
  virtual const Slopes& slopes(const Monitor& monitor) = 0;

  struct LeftOut {
    std::vector<double> alpha;      ///< K^-1 (z - mean)
    std::vector<double> precision;  ///< Of each row given the others; NaN if it settles the mean.
  };
  virtual LeftOut left_out(const Monitor& monitor) = 0;

  struct Moments {
    std::vector<double> mean;
    std::vector<double> variance;
    /// For each point, a vector whose square is what the fit of the mean adds to that.
    std::vector<double> unexplained;
  };
  // These take at least one point.
  virtual Moments predict(const GpPoints& points, const Monitor& monitor) = 0;
  virtual std::vector<double> mean(const GpPoints& points, const Monitor& monitor) = 0;
  /// The lower triangle, without what `unexplained` adds.
  virtual std::vector<double> covariance(const GpPoints& points, const Moments& moments,
                                         const Monitor& monitor) = 0;
  /// Draws with a mean of zero.
  virtual GpSamples sample(const GpPoints& points, const Moments& moments, int count,
                           std::uint64_t seed, const Monitor& monitor) = 0;
};

/// Leaving a row out also refits the mean. If only that row settled it, nothing is left.
inline double precision_left(double whole, double for_mean) {
  return whole - for_mean > 1e-9 * whole ? whole - for_mean : NAN;
}

std::unique_ptr<GpPosterior> make_exact_posterior(const GpSetting& setting);
std::unique_ptr<GpPosterior> make_vecchia_posterior(const GpSetting& setting);

}  // namespace sheaf::detail
