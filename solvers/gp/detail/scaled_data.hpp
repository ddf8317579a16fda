#pragma once

#include <cstdint>
#include <span>

#include "sheaf/solvers/gp/detail/places.hpp"

namespace sheaf::detail {

/// scaled = (value - centre) / spread
struct Scale {
  double centre = 0;
  double spread = 1;
  double rounding = 0;    ///< The values' own.
  bool constant = false;  ///< If so, those within `rounding` of the centre are scaled to zero.

  [[nodiscard]] double mean_square() const { return centre * centre + spread * spread; }
  [[nodiscard]] double apply(double value) const;
  [[nodiscard]] std::vector<double> apply(std::span<const double> values) const;
};

/// The mean and standard deviation; for values that are constant up to rounding, the mean and 1.
/// They are taken to be rounded as numbers of at least `least_size` are.
[[nodiscard]] Scale moments_of(std::span<const double> values, double least_size = 0);

/// Validated data in the model's units. A place's three coordinates follow the given inputs.
struct ScaledData {
  ScaledData(const GpData& data, const GpModel& model);

  [[nodiscard]] std::int64_t rows() const { return std::ssize(target); }
  [[nodiscard]] GpInputKind kind(int input) const {
    return input < std::ssize(kinds) ? kinds[input] : GpInputKind::number;
  }
  [[nodiscard]] bool is_place(int input) const {
    return kind(input) == GpInputKind::latitude || kind(input) == GpInputKind::longitude;
  }
  /// The columns that a kernel reads for a given input.
  [[nodiscard]] std::vector<int> columns_of(int input) const;
  /// Some of the rows, with the scales and moments of all.
  [[nodiscard]] ScaledData only(std::span<const std::int64_t> rows) const;
  /// Throws std::invalid_argument unless the points are finite and have the data's inputs.
  [[nodiscard]] GpPoints scale_points(const GpPoints& points) const;
  /// Throws std::invalid_argument unless there are `count`, finite and not negative.
  [[nodiscard]] std::vector<double> scale_noise(std::span<const double> variances,
                                                std::size_t count) const;

  std::vector<std::string> names;  ///< Of the given inputs.
  std::vector<GpInputKind> kinds;
  std::optional<PlaceColumns> place;
  std::vector<Scale> input_scales;
  Scale target_scale;
  GpPoints inputs;
  std::vector<Scale> input_moments;  ///< The mean and standard deviation of each scaled input.
  std::vector<double> target;
  Scale target_moments;
  std::vector<double> noise;  ///< Zeros if the data have none.
  bool has_noise = false;
  Notes notes;

 private:
  ScaledData() = default;
};

}  // namespace sheaf::detail
