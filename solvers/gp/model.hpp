#pragma once

// What a Gaussian process is made from. Parameters are in scaled units.

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "sheaf/solvers/data_error.hpp"

namespace sheaf {

/// One column for each input, all equally long.
using GpPoints = std::vector<std::vector<double>>;

/// What an input's numbers mean.
enum class GpInputKind {
  number,
  /// Degrees. A latitude and a longitude make one input, `place`, whose distances are chords in
  /// metres and are never scaled. A kernel names it by either column.
  latitude,
  longitude,
  /// A whole number from 0 that stands for a label. Two different ones are a distance of 1 apart.
  category,
  /// A number in a unit of its own, so that it never shares a guessed length with other inputs.
  date
};

struct GpData {
  GpPoints inputs;
  std::vector<double> target;
  /// Optional: each row's known noise variance, in the units of the target or of its logarithm.
  std::vector<double> noise_variance;
  std::vector<std::string> input_names;    ///< Optional; they name the lengths.
  std::vector<GpInputKind> input_kinds{};  ///< Optional; all are numbers if it is empty.
};

/// A positive number that training may change.
struct GpParameter {
  std::optional<double> value;  ///< Taken from the data if left out.
  bool fixed = false;
  std::optional<std::array<double, 2>>
      bounds;  ///< Far either side of the data's scale if left out.
};

/// A covariance function: one term, or a sum or product of `terms`.
struct GpKernel {
  enum class Type {
    sum,
    product,
    squared_exponential,
    matern12,
    matern32,
    matern52,
    rational_quadratic,
    periodic,
    linear,
    constant,
    matern
  };

  Type type = Type::squared_exponential;
  std::string name;         ///< Starts its parameters' names; the type's name if empty.
  std::vector<int> inputs;  ///< Those that it acts on, from 0; all if empty.
  /// Each term of a sum has one, given or not. A product has one, on itself or on a term.
  std::optional<GpParameter> variance;
  std::vector<GpParameter> length_scale;  ///< One, or one for each input.
  bool ard = false;                       ///< Makes one length, or none, into one for each input.
  std::vector<GpParameter> period;        ///< Periodic only: one, or one for each input.
  std::optional<GpParameter> alpha;       ///< Rational quadratic only.
  std::vector<GpKernel> terms;
  std::optional<GpParameter> nu{};  ///< The smoothness of `matern`, from 0.01 to 1000.
};

/// The name of a type in inputs and in parameters' names.
[[nodiscard]] std::string to_string(GpKernel::Type type);

/// A standard deviation has the divisor n. A column that is constant up to rounding becomes zeros.
enum class GpScaling { none, center, standardize };

/// The coefficients are fitted by generalised least squares, and their uncertainty is part of a
/// prediction's.
enum class GpMean { zero, constant, linear };

/// What is modelled, and predicted: the target, or its natural logarithm.
enum class GpTransform { none, log };

/// Vecchia's (1988) approximation puts the rows in order, and conditions each on its nearest
/// earlier ones alone.
struct GpApproximation {
  enum class Type { none, vecchia };
  /// With `maxmin`, each row is the farthest from all earlier ones.
  enum class Ordering { maxmin, given };
  static constexpr int most_neighbors = 2000;

  Type type = Type::none;
  int neighbors = 30;
  Ordering ordering = Ordering::maxmin;
  /// The rows that a prediction uses; 0 for four times `neighbors`, up to the limit. The first
  /// `neighbors` are the nearest, and the rest thin out with distance, so that they surround a gap.
  int prediction_neighbors = 0;

  /// The same, with the default filled in.
  [[nodiscard]] int neighbors_to_predict() const {
    return prediction_neighbors > 0 ? prediction_neighbors
                                    : std::min(4 * neighbors, most_neighbors);
  }
};

struct GpModel {
  GpKernel kernel;
  /// On top of the data's own. Without either, one is taken from the data. Zero is held fixed.
  std::optional<GpParameter> noise_variance;
  GpMean mean = GpMean::zero;
  GpScaling input_scaling = GpScaling::none;
  GpScaling target_scaling = GpScaling::none;
  GpTransform target_transform = GpTransform::none;
  /// The inputs of a linear mean, from 0; all if empty. To keep one out of the kernel, list the
  /// others in the kernel's `inputs`.
  std::vector<int> trend{};
  GpApproximation approximation{};
};

/// A fault in a model.
class GpModelError : public DataError {
 public:
  enum class Part { kernel, noise_variance, mean, approximation };

  GpModelError(Part part, std::vector<int> path, const std::string& cause)
      : DataError(subjects.at(static_cast<int>(part)), {path.begin(), path.end()}, cause),
        part_(part),
        path_(std::move(path)) {}

  [[nodiscard]] Part part() const { return part_; }
  /// The positions in `terms` that lead to the kernel at fault.
  [[nodiscard]] const std::vector<int>& path() const { return path_; }

 private:
  static constexpr std::array subjects{"kernel", "noise_variance", "mean", "approximation"};
  Part part_;
  std::vector<int> path_;
};

}  // namespace sheaf
