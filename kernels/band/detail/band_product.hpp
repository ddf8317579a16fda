#pragma once

// y = A x for a BandMatrix or a SingleBand, with the dot products x·y of each column as a
// by-product. The matrix crosses the memory bus once, however many columns there are.

#include "sheaf/kernels/band/detail/single_band.hpp"
#include "sheaf/kernels/detail/parts.hpp"

namespace sheaf::detail {

/// How a team product is cut up.
struct BandTeams {
  int team_size;  ///< A power of two.
  int groups;     ///< Threads that share one row's diagonals; divides team_size.
  int teams;
};

/// For teams of light threads: each takes one row, or a share of its diagonals.
template <class Exec, class Matrix>
void band_product_teams(const Exec& exec, const Matrix& a, Columns<const double> x,
                        Columns<double> y, PartialSums& dots, const BandTeams& shape);

/// For teams, on one column that starts at a multiple of 16 bytes, and a band with every diagonal.
template <class Exec>
void band_product_quads(const Exec& exec, const SingleBand<Exec>& a, const double* x, double* y,
                        PartialSums& dots);

/// Picks the kernel and shape that suit the space. `dots.data` may be null.
template <class Exec, class Matrix>
void band_product(const Exec& exec, const Matrix& a, Columns<const double> x, Columns<double> y,
                  PartialSums& dots);

}  // namespace sheaf::detail
