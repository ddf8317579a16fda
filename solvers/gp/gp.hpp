#pragma once

// Gaussian-process regression (Rasmussen and Williams, 2006, chapters 2 and 5), exact or by
// Vecchia's approximation.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "sheaf/solvers/array.hpp"
#include "sheaf/solvers/gp/model.hpp"
#include "sheaf/solvers/note.hpp"
#include "sheaf/solvers/progress.hpp"
#include "sheaf/solvers/space.hpp"

namespace sheaf {

namespace detail {
class GpState;
}

/// `inputs` has a row for each point.
[[nodiscard]] GpData make_gp_data(Array<const double> inputs, Array<const double> target);

/// Evenly spaced points, the first input changing fastest. Throws std::length_error if
/// predictions at them would not fit.
[[nodiscard]] GpPoints make_gp_grid(const std::vector<std::array<double, 2>>& ranges,
                                    const std::vector<std::int64_t>& counts);

/// Whose Cholesky: sheaf's, or LAPACK's or cuSOLVER's. Several ranks always use ScaLAPACK's.
enum class GpFactorization { automatic, kokkos, vendor };

struct GpOptions {
  GpFactorization factorization = GpFactorization::automatic;
  /// The ranks that share the work. Each gives the same data and model, makes the same calls, and
  /// gets the whole of each result. If one's monitor cancels, all throw.
  Communicator communicator{};
  /// Add jitter only if a pivot is not positive, as scikit-learn would fail, and not also if it is
  /// lost in rounding.
  bool allow_small_pivots = false;
};

/// A covariance matrix that no allowed jitter makes positive definite, or a result that overflows.
class GpNumericsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct GpParameterValue {
  std::string name;
  double value = 0;
  bool fixed = false;
  bool given = false;  ///< Rather than taken from the data.
  std::array<double, 2> bounds{};
};

/// What a training found at one set of parameters.
struct GpEvaluation {
  std::vector<double> parameters;
  double log_likelihood = 0;         ///< Minus infinity where the numerics failed.
  std::vector<double> log_gradient;  ///< Empty where it was not needed.
  /// Fisher's, of the parameters' logarithms: a whole square beside a Vecchia gradient, else empty.
  std::vector<double> information{};
};

struct GpTrainingOptions {
  int max_iterations = 200;  ///< Of each start.
  /// Stop when a step raises the likelihood per row by less than this, relative to 1 or itself.
  double tolerance = 1e-9;
  int restarts = 0;  ///< Further starts, with each parameter moved by up to a factor of ten.
  std::uint64_t seed = 1;
  /// Called after each new evaluation, with all that were made so far.
  std::function<void(const std::vector<GpEvaluation>&)> on_evaluation{};
  /// What that was last given in an interrupted training, of the same data and model. They are not
  /// made again, and the result is that of an unbroken one. The first rank's list counts.
  std::vector<GpEvaluation> resume{};
};

struct GpTraining {
  bool converged = false;  ///< The likelihood is level where the best start ended.
  int iterations = 0;      ///< Of all starts.
  int evaluations = 0;
  std::vector<std::vector<double>> histories;  ///< Each start's likelihood, by iteration.
  int resumed_evaluations = 0;  ///< Those of `evaluations` that were taken from `resume`.
  /// Those that it added by itself, because the fit was like white noise or ended on a bound.
  int extra_starts = 0;
  Notes notes{};
};

/// In the units of the target, or of its logarithm.
struct GpPrediction {
  std::vector<double> mean;
  std::vector<double> std;         ///< Of a new observation.
  std::vector<double> latent_std;  ///< Of the function.
  Notes notes{};
};

struct GpSamples {
  std::vector<std::vector<double>> draws;  ///< Each has the function's value at every point.
  double jitter = 0;      ///< Added to their variances; at most the largest double.
  double jitter_std = 0;  ///< Its square root, which is in range for any target.
  Notes notes{};
};

struct GpScores {
  double rmse = 0;
  double log_predictive_density = 0;  ///< The mean over the points.
  double coverage = 0;                ///< The share inside the central 95% interval.
  double mae = 0;
  double crps = 0;            ///< The continuous ranked probability score.
  double interval_score = 0;  ///< Of the central 95% interval (Gneiting and Raftery, 2007).
};

/// How cross-validation parts the rows.
struct GpFolds {
  int count = 5;  ///< With fewer groups, or rows, each is a fold.
  std::uint64_t seed = 1;
  /// Optional, one for each row. Rows with the same number stay together.
  std::vector<std::int64_t> groups{};
};

struct GpCrossValidation {
  GpPrediction prediction;  ///< Of each row; NaN if the other folds cannot settle the mean.
  std::vector<int> fold;    ///< Of each row, from 0.
  int folds = 0;
};

/// What a coefficient of the mean multiplies.
struct GpMeanTerm {
  int input = -1;     ///< -1 for the constant.
  int category = -1;  ///< For a category, the one whose offset from the lowest this is.
};

/// Half the mean squared difference of the residuals about the mean, between pairs of rows that are
/// binned by distance. It is in a prediction's units squared.
struct GpVariogram {
  /// Distances are in metres for a place alone, in the inputs' own units if they are plain numbers
  /// that share their lengths, and otherwise in length scales.
  enum class Unit { metres, inputs, length_scales };

  static constexpr int usual_bins = 20;

  Unit unit = Unit::inputs;
  std::vector<double> distance;  ///< The mean of each bin that has pairs.
  std::vector<double> pairs;
  std::vector<double> empirical;
  std::vector<double> model;  ///< What the kernel and the noise expect of the same pairs.
};

/// The target in a prediction's units: its logarithm, if that is what is modelled.
[[nodiscard]] std::vector<double> modelled_target(const GpModel& model, std::vector<double> target);

/// `observed` is in the prediction's units. Points whose mean is NaN are left out. A standard
/// deviation counts as at least the rounding of its mean, and no score passes the largest double.
[[nodiscard]] GpScores score_gp(const GpPrediction& prediction, std::span<const double> observed);

/// The most that will be asked of `sample` and `predict` at once.
struct GpSampling {
  std::int64_t points = 0;
  int count = 0;
  std::int64_t predicted = 0;
  double caller_bytes = 0;  ///< What the caller holds on the host beside the data, such as points.
};

struct GpPlan {
  double bytes = 0;  ///< In the space's memory; with several ranks, in the host memory of each.
  std::vector<GpParameterValue> parameters;
  double host_bytes = 0;  ///< What a run on a device needs on the host too; otherwise 0.
};

/// Validates, and throws std::length_error, with the most rows that fit, if the data do not.
[[nodiscard]] GpPlan plan_gp(Space space, const GpData& data, const GpModel& model,
                             const GpSampling& sampling = {}, const GpOptions& options = {});

/// A process conditioned on data. An exact one holds one matrix, which is the Cholesky factor for
/// predictions and the inverse for the gradient and leave-one-out. Each is computed when first
/// needed, so predict first. Members that take a Monitor may throw GpNumericsError and Cancelled.
/// Destroy it before Kokkos is finalised.
class GaussianProcess {
 public:
  /// Throws as plan_gp does, and allocates the matrix.
  GaussianProcess(Space space, const GpData& data, GpModel model, const GpOptions& options = {});
  GaussianProcess(GaussianProcess&& other) noexcept;
  GaussianProcess& operator=(GaussianProcess&& other) noexcept;
  ~GaussianProcess();

  /// With every value filled in; the same data and this model give the same process.
  [[nodiscard]] GpModel model() const;
  [[nodiscard]] GpFactorization factorization() const;

  /// Variance, lengths, then period, alpha or nu, term by term, and the noise last.
  [[nodiscard]] const std::vector<GpParameterValue>& parameters() const;
  void set_parameters(std::span<const double> values);

  /// Maximises the likelihood over the logarithms of the parameters that are not fixed: by
  /// L-BFGS-B, or under Vecchia's approximation by Fisher scoring. A fit that collapses to white
  /// noise or ends on a bound gets other starts.
  GpTraining train(const GpTrainingOptions& options = {}, const Monitor& monitor = {});

  /// Of the scaled target.
  [[nodiscard]] double log_marginal_likelihood(const Monitor& monitor = {});
  /// The likelihood's derivative by the logarithm of each parameter.
  [[nodiscard]] std::vector<double> log_gradient(const Monitor& monitor = {});
  /// Of each parameter, from Fisher's information; NaN for one that is fixed, or that the data do
  /// not settle, even as a logarithm to within 10. Empty for an exact process.
  [[nodiscard]] std::vector<double> standard_errors(const Monitor& monitor = {});
  /// What had to be added to the diagonal, in scaled units.
  [[nodiscard]] double jitter(const Monitor& monitor = {});
  /// On the data and the fit at the present parameters.
  [[nodiscard]] Notes notes(const Monitor& monitor = {});
  /// The constant, then a slope for each input of the trend, in scaled units.
  [[nodiscard]] std::vector<double> mean_coefficients(const Monitor& monitor = {});
  [[nodiscard]] std::vector<GpMeanTerm> mean_terms() const;

  /// `noise_variance` is as in GpData. If the data had it and the points do not, its mean is used.
  [[nodiscard]] GpPrediction predict(const GpPoints& points,
                                     std::span<const double> noise_variance = {},
                                     const Monitor& monitor = {});
  /// The mean alone. An exact one takes N operations at each point in place of N squared.
  [[nodiscard]] std::vector<double> predict_mean(const GpPoints& points,
                                                 const Monitor& monitor = {});
  /// Of the function among the points: a whole square matrix, in a prediction's units squared.
  [[nodiscard]] std::vector<double> covariance(const GpPoints& points, const Monitor& monitor = {});
  /// Each row of the data, predicted from all the others; NaN if they cannot settle the mean there.
  [[nodiscard]] GpPrediction leave_one_out(const Monitor& monitor = {});
  /// Each fold of the data, predicted from the others at the present parameters.
  [[nodiscard]] GpCrossValidation cross_validate(const GpFolds& folds = {},
                                                 const Monitor& monitor = {});
  /// From the pairs among at most 2,000 of the rows.
  [[nodiscard]] GpVariogram variogram(int bins = GpVariogram::usual_bins,
                                      const Monitor& monitor = {});
  /// Joint draws of the function. Exact ones need the points' whole covariance matrix.
  [[nodiscard]] GpSamples sample(const GpPoints& points, int count, std::uint64_t seed,
                                 const Monitor& monitor = {});

  // The same for an Array with a row for each point. As templates, they leave braced lists to
  // those.
  template <std::convertible_to<Array<const double>> Points>
  [[nodiscard]] GpPrediction predict(const Points& points, Array<const double> noise_variance = {},
                                     const Monitor& monitor = {}) {
    return predict(to_columns(points), to_vector(noise_variance), monitor);
  }
  template <std::convertible_to<Array<const double>> Points>
  [[nodiscard]] GpSamples sample(const Points& points, int count, std::uint64_t seed,
                                 const Monitor& monitor = {}) {
    return sample(to_columns(points), count, seed, monitor);
  }

 private:
  std::unique_ptr<detail::GpState> state_;
  bool rough_ = true;  ///< Parameters that were not given still have their starting values.
};

}  // namespace sheaf
