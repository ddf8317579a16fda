#pragma once

// A von Mises-Fisher density as a series of spherical harmonics.
//
// The kernel is the sum over degrees l of (2 l + 1) / (4 pi) d_l P_l(x . p), where d_l is
// I_(l + 1/2)(kappa) / I_(1/2)(kappa). By the addition theorem, the density is the real part of
//
//   sum over m and l of gain_lm q_lm(z) (x + i y)^m conj(a_lm),
//   a_lm = sum over the samples of weight q_lm(z) (x + i y)^m.
//
// q_lm is the polynomial part of the associated Legendre function, scaled so that q_mm is 1 and
// q_(l + 1)m = 2 z q_lm - beta_lm q_(l - 1)m. The gains undo that scaling.

#include <cstdint>
#include <optional>
#include <vector>

#include "sheaf/solvers/space.hpp"

namespace sheaf::detail {

/// The degree beyond which the terms add up to less than 1e-15 of the kernel's height, unless it is
/// too high to be of use.
std::optional<int> series_degree(double kappa);

/// The sizes of a series' arrays. Each has a row of `width` for an order m, from the degree m.
struct SeriesLayout {
  static constexpr int block = 16;  ///< The degrees that are summed over the samples together.

  int orders;
  int width;
  std::int64_t run;   ///< The samples that one team sums.
  std::int64_t runs;  ///< In a set.
  std::int64_t sets;
  int rings;  ///< The rows of a grid; 0 for points.

  /// `usual_sets` decides the order of the sums, and `most_sets` the room.
  SeriesLayout(Space space, double kappa, std::int64_t samples, std::int64_t usual_sets,
               std::int64_t most_sets, int grid_rows);

  [[nodiscard]] std::int64_t terms() const { return std::int64_t{orders} * width; }
  /// The betas and gains; then for each set the runs' sums, their totals, and the sums on rings.
  [[nodiscard]] std::int64_t doubles() const {
    return 2 * terms() + 2 * sets * ((runs + 1) * terms() + std::int64_t{rings} * orders);
  }
};

/// The betas, and then the gains.
std::vector<double> series_tables(const SeriesLayout& layout, double kappa, bool axial);

}  // namespace sheaf::detail
