#pragma once

// The small dense algebra of one row of Vecchia's approximation. Rows are worked on side by side,
// in SIMD lanes on the host and in the threads of a warp on a device, and their scratch is
// interleaved. Products go by tiles that stay in registers. A compiler cannot move a load from the
// scratch above a store to it, so loads are written in batches, whose latencies overlap on a
// device.
//
// The block is factored as L L', but with 1 for the last pivot, whose square d is kept apart. So
// the last entry of a solve with L is a row's innovation, and d may be 0.

#include "sheaf/kernels/detail/pack.hpp"
#include "sheaf/solvers/gp/detail/covariance_functions.hpp"
#include "sheaf/solvers/gp/detail/vecchia_layout.hpp"

namespace sheaf::detail {

/// Points with their noise and columns, each quantity after the other.
struct VecchiaPoints {
  std::int64_t count;
  const double* inputs;
  const double* noise;    ///< Each one's own; may be null.
  const double* columns;  ///< May be null, for zeros.
  double shared_noise;
  bool noise_scales = false;  ///< As in VecchiaData.
};

/// What the blocks of a launch are made of. Points are numbered through the data and then `others`.
struct VecchiaRows {
  KernelArrays kernel;
  VecchiaPoints data;
  VecchiaPoints others;
  const int* neighbours;  ///< A list for each row; -1 is none.
  std::int64_t first;     ///< The number of the first row's own point.
  std::int64_t count;
  double least_pivot;  ///< As a share of its variance.
};

template <class Exec>
class VecchiaBlock {
 public:
  static constexpr int width = is_host<Exec> ? 4 : 1;
  /// The workers whose scratch is interleaved.
  static constexpr int group = is_host<Exec> ? 1 : 32;
  using Real = Pack<width>;  ///< A number of each of the rows that a worker has in hand.

  KOKKOS_FORCEINLINE_FUNCTION VecchiaBlock(const VecchiaLayout& layout, const VecchiaRows& rows,
                                           double* scratch, std::int64_t worker)
      : at_(layout),
        kernel_(rows.kernel),
        rows_(rows),
        scratch_(reinterpret_cast<Real*>(scratch) + worker / group * group * layout.size +
                 worker % group) {}

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION const VecchiaLayout& layout() const { return at_; }
  KOKKOS_FORCEINLINE_FUNCTION Real& operator[](int index) const { return scratch_[index * group]; }

  /// The point at a place in a row's block, or -1.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION std::int64_t member(std::int64_t row, int place) const {
    const int k = place - (at_.order - 1 - at_.neighbours);
    if (k < 0 || row >= rows_.count) return -1;
    return k == at_.neighbours ? rows_.first + row : rows_.neighbours[row * at_.neighbours + k];
  }

  /// Entry k of a right-hand side.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Real& side(int which, int k) const {
    return (*this)[side_panel(which / tile) + k * tile + which % tile];
  }

  /// Takes in the rows from `row`. Lanes past the last row get an identity matrix.
  KOKKOS_FORCEINLINE_FUNCTION void gather(std::int64_t row) const {
    for (int k = 0; k < at_.order; k += tile) gather_tile(row, k);
    for (int c = at_.columns; c < at_.sides * tile; ++c) {
      for (int k = 0; k < at_.order; ++k) side(c, k) = Real::all(0);
    }
  }

  struct Pivots {
    Real variance;  ///< Of the row itself.
    Real left;      ///< The same, given its neighbours: d.
    Real lost;      ///< Neighbours that the earlier ones settle to rounding, and are left out.
  };

  KOKKOS_FORCEINLINE_FUNCTION Pivots factor() const {
    Pivots pivots{Real::all(0), Real::all(0), Real::all(0)};
    for (int i = 0; i < at_.order; i += tile) {
      const int panel = factor_panel(i);
      for (int j = 0; j <= i; j += tile) fill_tile(i, j);
      for (int j = 0; j < i; j += tile) solve_tile(panel, j);
      factor_tile(i, pivots);
    }
    return pivots;
  }

  /// Replaces the sides by their solutions with L.
  KOKKOS_FORCEINLINE_FUNCTION void solve_sides() const {
    for (int p = 0; p < at_.sides; ++p) {
      for (int j = 0; j < at_.order; j += tile) solve_tile(side_panel(p), j);
    }
  }

  /// The weights u are the last row of the inverse of L.
  KOKKOS_FORCEINLINE_FUNCTION void find_weights() const {
    const Block& block = *this;
    for (int j = at_.order - tile; j >= 0; j -= tile) {
      Real sums[tile];
      unrolled([&](int s) { sums[s] = Real::all(j + s == at_.order - 1 ? 1 : 0); });
      for (int i = j + tile; i < at_.order; i += tile) {
        const int corner = factor_panel(i) + j * tile;
        unrolled([&](int r) {
          const Real u = block[at_.weights + i + r];
          unrolled([&](int s) { sums[s] -= block[corner + s * tile + r] * u; });
        });
      }
      const int corner = factor_panel(j) + j * tile;
      unrolled([&](int back) {
        const int r = tile - 1 - back;
        const Real u = sums[r] = sums[r] * block[corner + r * tile + r];
        unrolled([&](int s) {
          if (s < r) sums[s] -= block[corner + s * tile + r] * u;
        });
      });
      unrolled([&](int s) { block[at_.weights + j + s] = sums[s]; });
    }
  }

  /// Makes each parameter's side the block's derivative by its logarithm, times the weights.
  KOKKOS_FORCEINLINE_FUNCTION void differentiate(double noise) const {
    const Block& block = *this;
    for (int i = 0; i < at_.order; i += strip) {
      for (int j = 0; j <= i; j += tile) {
        Kernel(kernel_, Pairs{block, i, j}).differentiate([&](int slot, const Entries& d) {
          add_product(at_.columns + slot, i, j, d);
        });
      }
    }
    const int last = at_.columns + at_.parameters - 1;
    for (int k = 0; k < at_.order; k += tile) {
      Real weights[tile];
      Real all_present = Real::all(1);
      unrolled([&](int s) {
        weights[s] = block[at_.weights + k + s];
        all_present = all_present * block[at_.present + k + s];
      });
      if (rows_.data.noise_scales && noise > 0) {
        const Real inverse = Real::all(1 / rows_.data.shared_noise);
        unrolled([&](int s) { weights[s] = weights[s] * block[at_.noise + k + s] * inverse; });
      }
      unrolled([&](int s) { side(last, k + s) = Real::all(noise) * weights[s]; });
      if (!any_lane<width>([&](int w) { return all_present.lane[w] == 0; })) continue;
      for (int which = at_.columns; which <= last; ++which) {
        unrolled([&](int s) { weights[s] = side(which, k + s) * block[at_.present + k + s]; });
        unrolled([&](int s) { side(which, k + s) = weights[s]; });
      }
    }
  }

  /// Calls take(a, b, product) for each parameter's side a and each side b up to it, with their
  /// inner product over the neighbours.
  template <class Take>
  KOKKOS_FORCEINLINE_FUNCTION void side_products(const Take& take) const {
    const int end = at_.columns + at_.parameters;
    for (int p = at_.columns / tile; p < at_.sides; ++p) {
      for (int q = 0; q <= p; ++q) {
        Tile sums;
        each_entry([&](int r, int s) { sums[r][s] = Real::all(0); });
        subtract_products(sums, side_panel(p), side_panel(q), at_.order - 1);
        each_entry([&](int r, int s) {
          const int a = p * tile + r;
          const int b = q * tile + s;
          if (a >= at_.columns && a < end && b <= a) take(a, b, Real::all(0) - sums[r][s]);
        });
      }
    }
  }

 private:
  using Block = VecchiaBlock;
  static constexpr int tile = VecchiaLayout::tile;
  /// The rows of a tile whose covariances are computed at once; a device's registers hold fewer.
  static constexpr int strip = is_host<Exec> ? tile : 2;
  using Tile = Real[tile][tile];

  /// The pairs of a strip of a tile, for each row in hand.
  struct Pairs {
    static constexpr int lanes = strip * tile * width;
    const Block& block;
    int i;
    int j;

    template <class Body>
    KOKKOS_FORCEINLINE_FUNCTION void visit(int input, const Body& body) const {
      const int first = input * block.at_.order;
      alignas(32) double x[lanes];
      alignas(32) double y[lanes];
      unrolled<strip>([&](int r) {
        unrolled([&](int s) {
          block[first + i + r].store(x + (r * tile + s) * width);
          block[first + j + s].store(y + (r * tile + s) * width);
        });
      });
      for_lanes<lanes>([&](int l) { body(l, x[l], y[l]); });
    }
  };
  using Kernel = KernelOn<Pairs>;
  using Entries = double[Pairs::lanes];

  template <int Count = tile, class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void unrolled(const Body& body) {
    if constexpr (Count > 1) unrolled<Count - 1>(body);
    body(Count - 1);
  }
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each_entry(const Body& body) {
    unrolled([&](int s) { unrolled([&](int r) { body(r, s); }); });
  }

  /// The panel of L that has row i.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int factor_panel(int i) const {
    return at_.factor + i * (i + tile) / 2;
  }
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION int side_panel(int p) const {
    return at_.first_side + p * tile * at_.order;
  }

  KOKKOS_FORCEINLINE_FUNCTION void gather_tile(std::int64_t row, int k) const {
    std::int64_t found[tile][width];
    unrolled([&](int s) { unrolled<width>([&](int w) { found[s][w] = member(row + w, k + s); }); });
    // Stores value(points, index, present) of each member, `step` apart.
    const auto take = [&](int first, int step, const auto& value) {
      Real values[tile];
      unrolled([&](int s) {
        values[s] = Real::of([&](int w) {
          const std::int64_t point = found[s][w] < 0 ? rows_.first + row : found[s][w];
          return point < rows_.data.count
                     ? value(rows_.data, point, found[s][w] >= 0)
                     : value(rows_.others, point - rows_.data.count, found[s][w] >= 0);
        });
      });
      unrolled([&](int s) { (*this)[first + s * step] = values[s]; });
    };
    for (int d = 0; d < at_.inputs; ++d) {
      take(d * at_.order + k, 1, [&](const VecchiaPoints& from, std::int64_t i, bool) {
        return from.inputs[d * from.count + i];
      });
    }
    take(at_.present + k, 1,
         [](const VecchiaPoints&, std::int64_t, bool present) { return present ? 1.0 : 0.0; });
    take(at_.noise + k, 1, [](const VecchiaPoints& from, std::int64_t i, bool present) {
      if (!present) return 1.0;
      if (from.noise == nullptr) return from.shared_noise;
      return from.noise_scales ? from.shared_noise * from.noise[i]
                               : from.shared_noise + from.noise[i];
    });
    for (int c = 0; c < at_.columns; ++c) {
      take(side_panel(c / tile) + k * tile + c % tile, tile,
           [&](const VecchiaPoints& from, std::int64_t i, bool present) {
             return present && from.columns != nullptr ? from.columns[c * from.count + i] : 0.0;
           });
    }
  }

  /// Adds to a side the product of the weights with a strip of a symmetric matrix, and its mirror.
  KOKKOS_FORCEINLINE_FUNCTION void add_product(int which, int i, int j,
                                               const Entries& entries) const {
    Real down[strip];
    Real across[tile];
    unrolled<strip>([&](int r) { down[r] = side(which, i + r); });
    unrolled([&](int s) { across[s] = side(which, j + s); });
    unrolled([&](int s) {
      unrolled<strip>([&](int r) {
        const Real entry = Real::from(entries + (r * tile + s) * width);
        down[r] += entry * (*this)[at_.weights + j + s];
        across[s] += entry * (*this)[at_.weights + i + r];
      });
    });
    unrolled<strip>([&](int r) { side(which, i + r) = down[r]; });
    // A tile on the diagonal has both of its halves.
    if (j + tile <= i) unrolled([&](int s) { side(which, j + s) = across[s]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION void fill_tile(int i, int j) const {
    const Block& block = *this;
    const int corner = factor_panel(i) + j * tile;
    for (int top = 0; top < tile; top += strip) {
      Entries values;
      Kernel(kernel_, Pairs{block, i + top, j}).evaluate(values);
      Real masked[strip][tile];
      unrolled<strip>([&](int r) {
        unrolled([&](int s) {
          masked[r][s] = Real::from(values + (r * tile + s) * width) *
                         block[at_.present + i + top + r] * block[at_.present + j + s];
        });
      });
      unrolled<strip>([&](int r) {
        unrolled([&](int s) { block[corner + s * tile + top + r] = masked[r][s]; });
      });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void subtract_products(Tile& sums, int one, int other,
                                                     int depth) const {
    // The host has too few registers for a whole tile of sums.
    constexpr int part = is_host<Exec> ? 2 : tile;
    unrolled<tile / part>([&](int pass) {
      for (int k = 0; k < depth; ++k) {
        unrolled<part>([&](int within) {
          const int s = pass * part + within;
          const Real b = (*this)[other + k * tile + s];
          unrolled([&](int r) { sums[r][s] -= (*this)[one + k * tile + r] * b; });
        });
      }
    });
  }

  /// One step of a forward solve, for columns j onwards of a panel. L has its pivots inverted.
  KOKKOS_FORCEINLINE_FUNCTION void solve_tile(int panel, int j) const {
    const Block& block = *this;
    const int own = panel + j * tile;
    const int corner = factor_panel(j) + j * tile;
    Tile sums;
    each_entry([&](int r, int s) { sums[r][s] = block[own + s * tile + r]; });
    subtract_products(sums, panel, factor_panel(j), j);
    unrolled([&](int s) {
      unrolled([&](int t) {
        if (t > s) return;
        const Real entry = block[corner + t * tile + s];
        unrolled([&](int r) {
          sums[r][s] = t < s ? sums[r][s] - sums[r][t] * entry : sums[r][s] * entry;
        });
      });
    });
    each_entry([&](int r, int s) { block[own + s * tile + r] = sums[r][s]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION void factor_tile(int i, Pivots& pivots) const {
    const Block& block = *this;
    const int corner = factor_panel(i) + i * tile;
    Tile sums;
    Real variances[tile];
    each_entry([&](int r, int s) { sums[r][s] = block[corner + s * tile + r]; });
    unrolled([&](int s) { variances[s] = sums[s][s] = sums[s][s] + block[at_.noise + i + s]; });
    subtract_products(sums, factor_panel(i), factor_panel(i), i);
    unrolled([&](int s) {
      Real inverse = Real::all(1);
      if (i + s == at_.order - 1) {
        pivots.variance = variances[s];
        pivots.left = sums[s][s];
      } else {
        const Real stands = Real::of([&](int w) {
          return sums[s][s].lane[w] > rows_.least_pivot * variances[s].lane[w] ? 1.0 : 0.0;
        });
        const Real lost = inverse - stands;
        const Real square = sums[s][s] * stands + lost;
        pivots.lost += lost;
        inverse = Real::of([&](int w) { return stands.lane[w] / Kokkos::sqrt(square.lane[w]); });
      }
      block[corner + s * tile + s] = inverse;
      unrolled([&](int r) {
        if (r > s) block[corner + s * tile + r] = sums[r][s] = sums[r][s] * inverse;
      });
      each_entry([&](int r, int t) {
        if (t > s && r >= t) sums[r][t] -= sums[r][s] * sums[t][s];
      });
    });
  }

  // Copies, which no store to the scratch can be taken to change.
  VecchiaLayout at_;
  KernelArrays kernel_;

  const VecchiaRows& rows_;
  Real* scratch_;
};

}  // namespace sheaf::detail
