#pragma once

// Where the work on one row of Vecchia's approximation lies in a worker's scratch, and where the
// sums over rows do.

#include <cstdint>

namespace sheaf::detail {

/// With e a row's innovations in the data's columns, which are the mean's basis and the target,
/// and d their variance, these are summed over the rows.
struct VecchiaSums {
  int columns;
  int parameters;  ///< The kernel's slots and the noise; 0 without derivatives.

  static constexpr int log_determinant = 0;  ///< log d
  static constexpr int variance = 1;         ///< The prior's, with the noise.
  static constexpr int lost_pivots = 2;
  static constexpr int first_product = 3;  ///< e e' / d, the lower triangle by rows.
  [[nodiscard]] constexpr int first_slope() const {
    return first_product + columns * (columns + 1) / 2;
  }
  /// Each parameter has the derivative of log d, then a square M. The residual is the columns
  /// times some g, and g' M g is what its square adds to the likelihood's derivative.
  [[nodiscard]] constexpr int slope_size() const { return 1 + columns * columns; }
  /// Fisher's, the lower triangle by rows.
  [[nodiscard]] constexpr int first_information() const {
    return first_slope() + parameters * slope_size();
  }
  [[nodiscard]] constexpr int size() const {
    return first_information() + parameters * (parameters + 1) / 2;
  }
};

/// A row's block is the covariance matrix of its neighbours and then itself, padded in front to
/// whole tiles. Matrices are kept as panels of a tile's height, each column after column.
struct VecchiaLayout {
  static constexpr int tile = 4;

  VecchiaLayout(int neighbour_count, int input_count, const VecchiaSums& sums)
      : neighbours(neighbour_count),
        inputs(input_count),
        columns(sums.columns),
        parameters(sums.parameters),
        order((neighbours + tile) / tile * tile),
        sides((columns + parameters + tile - 1) / tile),
        present(inputs * order),
        noise(present + order),
        weights(noise + order),
        factor(weights + order),
        first_side(factor + order * (order + tile) / 2),
        first_slope(first_side + sides * tile * order),
        first_sum(first_slope + columns + parameters),
        size(first_sum + sums.size()) {}

  int neighbours;
  int inputs;
  int columns;
  int parameters;
  int order;  ///< Of the block.
  int sides;  ///< Panels of right-hand sides: the columns, then a vector for each parameter.

  // The coordinates come first, input after input.
  int present;  ///< 1, or 0 for padding.
  int noise;
  int weights;  ///< What the members' values are multiplied by, to give the innovation.
  int factor;
  int first_side;
  int first_slope;  ///< Each side's last entry, over d.
  int first_sum;
  int size;
};

/// The most scratch that all workers take together, unless a single group of them needs more.
inline constexpr std::int64_t most_vecchia_scratch = std::int64_t{1} << 27;

}  // namespace sheaf::detail
