#pragma once

// What is done with each row's block: its share of the likelihood and its derivatives, its share of
// the precision matrix, or a prediction.

#include "sheaf/solvers/gp/detail/vecchia_block.hpp"

namespace sheaf::detail {

/// A worker takes rows in turn, and gives each factored block to `Job`.
template <class Exec, class Job>
struct VecchiaPass {
  using Block = VecchiaBlock<Exec>;

  VecchiaLayout layout;
  VecchiaRows rows;
  double* scratch;
  std::int64_t workers;
  Job job;

  SHEAF_FLAT_FUNCTION void operator()(std::int64_t worker) const {
    const Block block(layout, rows, scratch, worker);
    for (std::int64_t row = worker * Block::width; row < rows.count;
         row += workers * Block::width) {
      block.gather(row);
      job(block.layout(), rows, block, block.factor(), row);
    }
  }
};

/// Adds to a worker's VecchiaSums (Guinness, 2021). A row's term is the likelihood of its block
/// less that of its neighbours. The two inverses differ by u u' / d, so a derivative needs only the
/// vector v that solves L v = C' u, for the block's derivative C'.
struct AddLikelihood {
  double noise;

  template <class Block>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const VecchiaLayout& at, const VecchiaRows& rows,
                                              const Block& block,
                                              const typename Block::Pivots& pivots,
                                              std::int64_t /*row*/) const {
    using Real = typename Block::Real;
    if (at.parameters > 0) {
      block.find_weights();
      block.differentiate(noise);
    }
    block.solve_sides();

    const int last = at.order - 1;
    const Real& d = pivots.left;
    const auto sum = [&](int index) -> Real& { return block[at.first_sum + index]; };
    sum(VecchiaSums::log_determinant) += Real::of([&](int w) { return Kokkos::log(d.lane[w]); });
    sum(VecchiaSums::variance) += pivots.variance * block[at.present + last];
    sum(VecchiaSums::lost_pivots) +=
        pivots.lost + Real::of([&](int w) {
          return d.lane[w] > rows.least_pivot * pivots.variance.lane[w] ? 0.0 : 1.0;
        });
    const Real inverse = Real::of([&](int w) { return 1 / d.lane[w]; });
    for (int a = 0; a < at.columns + at.parameters; ++a)
      block[at.first_slope + a] = block.side(a, last) * inverse;
    int next = VecchiaSums::first_product;
    for (int a = 0; a < at.columns; ++a) {
      for (int b = 0; b <= a; ++b) sum(next++) += block[at.first_slope + a] * block.side(b, last);
    }
    if (at.parameters == 0) return;

    const int slope_size = 1 + at.columns * at.columns;
    const int first_information = next + at.parameters * slope_size;
    block.side_products([&](int a, int b, const Real& product) {
      const int j = a - at.columns;
      const Real t = block[at.first_slope + a];
      const Real share = product + Real::all(0.5) * t * block.side(b, last);
      if (b >= at.columns) {
        sum(first_information + j * (j + 1) / 2 + b - at.columns) += share * inverse;
        return;
      }
      const int first = next + j * slope_size;
      if (b == 0) sum(first) += t;
      for (int c = 0; c < at.columns; ++c)
        sum(first + 1 + b * at.columns + c) += block[at.first_slope + c] * share;
    });
  }
};

/// The precision matrix is the sum of u u' / d. This adds up its products with the columns, and
/// then its diagonal, by the rows' given numbers.
struct AddPrecision {
  const int* given_rows;
  double* sums;

  template <class Block>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const VecchiaLayout& at, const VecchiaRows& /*rows*/,
                                              const Block& block,
                                              const typename Block::Pivots& pivots,
                                              std::int64_t row) const {
    block.find_weights();
    block.solve_sides();
    for (int w = 0; w < Block::width; ++w) {
      for (int k = 0; k < at.order; ++k) {
        const std::int64_t member = block.member(row + w, k);
        if (member < 0) continue;
        double* own = sums + std::int64_t{given_rows[member]} * (at.columns + 1);
        const double u = block[at.weights + k].lane[w];
        const double scaled = u / pivots.left.lane[w];
        for (int c = 0; c < at.columns; ++c)
          Kokkos::atomic_add(own + c, scaled * block.side(c, at.order - 1).lane[w]);
        Kokkos::atomic_add(own + at.columns, scaled * u);
      }
    }
  }
};

/// Writes a row's kriging of each column, its variance, and the weights of its last neighbours.
struct Krige {
  double* results;
  int weights;

  template <class Block>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const VecchiaLayout& at, const VecchiaRows& rows,
                                              const Block& block,
                                              const typename Block::Pivots& pivots,
                                              std::int64_t row) const {
    if (weights > 0) block.find_weights();
    block.solve_sides();
    const int last = at.order - 1;
    for (int w = 0; w < Block::width && row + w < rows.count; ++w) {
      double* out = results + (row + w) * (at.columns + 1 + weights);
      for (int c = 0; c < at.columns; ++c) *out++ = -block.side(c, last).lane[w];
      *out++ = pivots.left.lane[w];
      for (int k = last - weights; k < last; ++k) *out++ = -block[at.weights + k].lane[w];
    }
  }
};

}  // namespace sheaf::detail
