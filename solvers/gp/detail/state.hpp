#pragma once

#include "sheaf/solvers/gp/detail/posterior.hpp"

namespace sheaf::detail {

/// The data, the parameters, and the posterior that they give.
class GpState {
 public:
  GpState(Space space, const GpData& data, GpModel model, const GpOptions& options);

  [[nodiscard]] const ScaledData& data() const { return data_; }
  [[nodiscard]] const MeanBasis& basis() const { return basis_; }
  [[nodiscard]] const ParameterSet& parameters() const { return parameters_; }
  [[nodiscard]] const Communicator& ranks() const { return options_.communicator; }
  [[nodiscard]] bool approximate() const;
  [[nodiscard]] GpFactorization factorization() const;
  /// On the data and the options.
  [[nodiscard]] Notes notes() const;

  /// An approximation stays as it is until the posterior is told to adapt.
  void set_parameters(std::span<const double> values);
  GpPosterior& posterior();
  /// A posterior given other rows. The state's own is freed, to make room.
  std::unique_ptr<GpPosterior> posterior_given(const ScaledData& data, const MeanBasis& basis);

  std::vector<double> covariance(const GpPoints& points, const Monitor& monitor);
  GpSamples sample(const GpPoints& points, int count, std::uint64_t seed, const Monitor& monitor);

 private:
  Space space_;
  GpOptions options_;
  ScaledData data_;
  MeanBasis basis_;
  ParameterSet parameters_;
  std::unique_ptr<GpPosterior> posterior_;
};

GpTraining train(GpState& state, const GpTrainingOptions& options, const Monitor& monitor);

/// Adds a point's prediction, from its scaled mean and variances.
void append(GpPrediction& prediction, const Scale& scale, double mean, double latent, double noise);

GpCrossValidation cross_validate(GpState& state, const GpFolds& folds, const Monitor& monitor);
GpVariogram variogram(GpState& state, int bins, const Monitor& monitor);

}  // namespace sheaf::detail
