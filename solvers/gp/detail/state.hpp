#pragma once

#include "sheaf/solvers/gp/detail/engine.hpp"
#include "sheaf/solvers/gp/detail/parameter_set.hpp"

namespace sheaf::detail {

/// The posterior at the current parameters. With H the mean's basis, L^-1 H = Q R, and the residual
/// is the part of L^-1 z that Q does not span.
class GpState {
 public:
  GpState(Space space, const GpData& data, GpModel model, const GpOptions& options);

  [[nodiscard]] const ScaledData& data() const { return data_; }
  [[nodiscard]] const ParameterSet& parameters() const { return parameters_; }
  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] GpFactorization factorization() const;
  /// On the data and the options.
  [[nodiscard]] Notes notes() const;
  void set_parameters(std::span<const double> values);

  struct Fit {
    double likelihood;
    double jitter;
    std::vector<double> columns;  ///< Q, then the residual.
    std::vector<double> r;
    std::vector<double> coefficients;  ///< Of the basis.
  };
  const Fit& fit(const Monitor& monitor);

  struct Sensitivity {
    std::vector<double> log_gradient;
    std::vector<double> alpha;      ///< K^-1 (z - mean)
    std::vector<double> precision;  ///< Of each row given the others.
  };
  const Sensitivity& sensitivity(const Monitor& monitor);

  /// In scaled units.
  struct Posterior {
    std::vector<double> mean;
    std::vector<double> variance;
    std::vector<double> unexplained;  ///< R^-T h - Q'v, whose square the mean's fit adds.
  };
  Posterior posterior(const GpPoints& points, const Monitor& monitor);
  std::vector<double> mean(const GpPoints& points, const Monitor& monitor);
  std::vector<double> covariance(const GpPoints& points, const Monitor& monitor);
  GpSamples sample(const GpPoints& points, int count, std::uint64_t seed, const Monitor& monitor);

 private:
  void factor(const Monitor& monitor);
  /// Inputs are standardised within the basis, which keeps it well conditioned.
  [[nodiscard]] double basis(const GpPoints& points, std::size_t row, std::size_t index) const;

  Space space_;
  Communicator ranks_;
  ScaledData data_;
  ParameterSet parameters_;
  std::size_t basis_size_;
  GpFactorization asked_;
  std::unique_ptr<GpEngine> engine_;
  bool holds_factor_ = false;
  std::optional<Fit> fit_;
  std::optional<Sensitivity> sensitivity_;
  std::vector<double> alpha_;  ///< As in Sensitivity; empty until a mean alone is wanted.
};

/// The number of the mean's coefficients. Throws GpModelError if the data cannot settle them.
std::size_t check_mean(const ScaledData& data, GpMean mean);

GpTraining train(GpState& state, const GpTrainingOptions& options, const Monitor& monitor);

}  // namespace sheaf::detail
