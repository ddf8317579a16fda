#pragma once

// Whether two samples of directions have the same density, by a permutation test.

#include "sheaf/solvers/kde/kde.hpp"

namespace sheaf {

/// Arrays have an entry for each cell or point, as in a KdeResult.
struct KdeDifference {
  std::vector<double> first;  ///< The samples' densities.
  std::vector<double> second;
  std::int64_t greatest = 0;  ///< Where they differ most.

  // A p-value is (1 + replicates that reach the absolute difference) / (1 + replicates).
  std::vector<double> p_cell;       ///< Reach it in that cell.
  std::vector<double> p_global;     ///< Reach it anywhere. The test's own is that at `greatest`.
  std::vector<double> null_maxima;  ///< One for each replicate.

  bool longitudes_from_zero = true;  ///< As a KdeMode of the first sample would have them.
};

/// The latitude and longitude of a cell or point. On the whole sphere, the longitude is in the
/// range of the first sample's.
[[nodiscard]] std::array<double, 2> degrees_of(const KdeOptions& options,
                                               const KdeDifference& difference, std::int64_t place);

/// Two samples, pooled in the space's memory. Each one's weights are scaled to a mean of 1, and
/// rows without weight are left out.
class KdeComparison {
 public:
  /// Copies the data. Throws as check_kde_data does, or if only one sample is axial.
  KdeComparison(Space space, const KdeData& first, const KdeData& second);

  /// A width that is chosen from this favours neither sample, and so keeps the test exact.
  [[nodiscard]] const SphericalKde& pooled() const { return pooled_; }

  /// Each replicate deals the rows, with their weights, to two samples of the same sizes. An
  /// adaptive kernel's widths are those of the pooled rows. Without `significance`, its defaults
  /// apply. Throws std::invalid_argument for an effective size, or grid normalisation.
  [[nodiscard]] KdeDifference test(const KdeOptions& options, const Monitor& monitor = {}) const;

 private:
  SphericalKde pooled_;
  std::int64_t first_rows_;
  bool longitudes_from_zero_;
};

/// Throws as KdeComparison::test does for these options.
void check_comparison(const KdeOptions& options);

}  // namespace sheaf
