#pragma once

#include "sheaf/solvers/gp/detail/scaled_data.hpp"
#include "sheaf/solvers/gp/gp.hpp"

namespace sheaf::detail {

/// The functions that the mean is a combination of. All but the constant are standardised, which
/// keeps them well conditioned.
class MeanBasis {
 public:
  static constexpr int most_categories = 200;

  /// Throws GpModelError if the data cannot settle the coefficients.
  MeanBasis(const ScaledData& data, const GpModel& model);

  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  [[nodiscard]] const std::vector<GpMeanTerm>& terms() const { return terms_; }
  [[nodiscard]] const Scale& moments(std::size_t index) const { return moments_[index]; }

  [[nodiscard]] double at(const GpPoints& points, std::size_t row, std::size_t index) const;
  /// The functions from `first` at the points, one after the other, and then `spare` empty columns.
  [[nodiscard]] std::vector<double> columns(const GpPoints& points, std::size_t first = 0,
                                            std::size_t spare = 0) const;

  /// The input in which a point has a category that the data lack, and so no mean; or -1.
  [[nodiscard]] int unknown_category(const GpPoints& points, std::size_t row) const;

 private:
  void add_input(const ScaledData& data, int input);
  void require_independent(const ScaledData& data) const;

  std::vector<GpMeanTerm> terms_;
  std::vector<Scale> moments_;
  std::vector<std::pair<int, std::vector<double>>> categories_;  ///< An input's, in order.
};

}  // namespace sheaf::detail
