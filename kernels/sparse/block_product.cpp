#include "sheaf/kernels/sparse/detail/block_product.hpp"

#include <algorithm>
#include <stdexcept>

#include "sheaf/kernels/detail/device.hpp"
#include "sheaf/kernels/detail/parts.hpp"

namespace sheaf::detail {
namespace {

const std::string product_label = "sheaf::BlockMatrix::product";

struct Arguments {
  const int* offsets;
  const int* columns;
  const float* values;
  const double* x;
  double* y;
  Combination weights;
  int rows;
  int height;

  template <class Exec>
  Arguments(const CompactMatrix<Exec>& m, const double* in, double* out, const Combination& w)
      : offsets(m.graph.offsets.data()),
        columns(m.graph.columns.data()),
        values(m.values.data()),
        x(in),
        y(out),
        weights(w),
        rows(m.graph.rows()),
        height(m.height) {}

  /// The terms of entry i other than the product.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double rest(std::int64_t i) const {
    double sum = 0;
    if (weights.of_x != 0) sum += weights.of_x * x[i];
    if (weights.of_y != 0) sum += weights.of_y * y[i];
    if (weights.of_b != 0) sum += weights.of_b * weights.b[i];
    return sum;
  }
};

/// Adds each entry of a row's blocks, times its x, to a sum of its own. GCC widens floats only two
/// at a time unless the vectors are spelt out.
template <int Size, int Width>
[[gnu::always_inline]] inline void add_blocks(const Arguments& a, std::int64_t first,
                                              std::int64_t end, double (&sums)[Size]) {
  using Quad = double __attribute__((vector_size(32)));
  constexpr int quads = Size / 4;
  Quad wide[quads] = {};
  for (std::int64_t k = first; k < end; ++k) {
    const float* v = a.values + k * Size;
    const double* x = a.x + std::int64_t{a.columns[k]} * Width;
    for (int e = 0; e < 4 * quads; e += 4) {
      wide[e / 4] += Quad{v[e], v[e + 1], v[e + 2], v[e + 3]} *
                     Quad{x[e % Width], x[(e + 1) % Width], x[(e + 2) % Width], x[(e + 3) % Width]};
    }
    for (int e = 4 * quads; e < Size; ++e) sums[e] += v[e] * x[e % Width];
  }
  for (int e = 0; e < 4 * quads; ++e) sums[e] = wide[e / 4][e % 4];
}

template <int Height, int Width>
struct ThreadProduct {
  Arguments arguments;

  KOKKOS_FUNCTION void operator()(const ThreadPart& part) const {
    const Arguments a = arguments;  // a local copy, which stores to y cannot change
    const std::int64_t end = part.begin(a.rows, part.index + 1);
    for (std::int64_t i = part.begin(a.rows, part.index); i < end; ++i) {
      // One sum per entry of a block, so that no addition waits for another.
      constexpr int size = Height * Width;
      double sums[size] = {};
      std::int64_t k = a.offsets[i];
      const std::int64_t last = a.offsets[i + 1];
      if constexpr (size == 1) {
        double odd = 0;
        for (; k + 1 < last; k += 2) {
          sums[0] += a.values[k] * a.x[a.columns[k]];
          odd += a.values[k + 1] * a.x[a.columns[k + 1]];
        }
        sums[0] += odd + (k < last ? a.values[k] * a.x[a.columns[k]] : 0);
      } else {
        KOKKOS_IF_ON_HOST((add_blocks<size, Width>(a, k, last, sums);))
      }
      for (int r = 0; r < Height; ++r) {
        double sum = sums[r * Width];
        for (int c = 1; c < Width; ++c) sum += sums[r * Width + c];
        a.y[i * Height + r] = a.weights.of_product * sum + a.rest(i * Height + r);
      }
    }
  }
};

template <int Height, int Width>
struct WovenProduct {
  Arguments arguments;

  KOKKOS_FUNCTION void operator()(const ThreadPart& part) const {
    KOKKOS_IF_ON_HOST((multiply(part);))
  }

  void multiply(const ThreadPart& part) const {
    // GCC keeps a vector that is wider than a register in memory.
    using Quad = double __attribute__((vector_size(32), aligned(8)));
    constexpr int quads = woven_vectors / 4;
    constexpr int ahead = 8;  // blocks; x is too large for the nearer caches
    const Arguments a = arguments;
    const auto* x = reinterpret_cast<const Quad*>(a.x);
    const auto* b = reinterpret_cast<const Quad*>(a.weights.b);
    auto* y = reinterpret_cast<Quad*>(a.y);
    const std::int64_t last_block = a.offsets[a.rows] - 1;
    const std::int64_t end = part.begin(a.rows, part.index + 1);
    for (std::int64_t i = part.begin(a.rows, part.index); i < end; ++i) {
      Quad sums[Height * quads] = {};
      for (std::int64_t k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        const Quad* own = x + std::int64_t{a.columns[k]} * Width * quads;
        const Quad* later =
            x + std::int64_t{a.columns[std::min(k + ahead, last_block)]} * Width * quads;
        for (int c = 0; c < Width; ++c) {
          __builtin_prefetch(later + c * quads);
          for (int r = 0; r < Height; ++r) {
            const double value = a.values[(k * Height + r) * Width + c];
            for (int q = 0; q < quads; ++q) sums[r * quads + q] += value * own[c * quads + q];
          }
        }
      }
      for (int e = 0; e < Height * quads; ++e) {
        const std::int64_t at = i * Height * quads + e;
        Quad sum = a.weights.of_product * sums[e];
        if (a.weights.of_x != 0) sum += a.weights.of_x * x[at];
        if (a.weights.of_y != 0) sum += a.weights.of_y * y[at];
        if (a.weights.of_b != 0) sum += a.weights.of_b * b[at];
        y[at] = sum;
      }
    }
  }
};

template <class Exec, int Width>
struct TeamBlockProduct {
  Arguments a;

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    const std::int64_t row = std::int64_t{team.league_rank()} * team.team_size() + team.team_rank();
    if (row >= std::int64_t{a.rows} * a.height) return;
    const int i = Width == 1 ? static_cast<int>(row) : static_cast<int>(row) / a.height;
    const int r = static_cast<int>(row) - i * a.height;
    const double rest = a.rest(row);
    double sum = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, load_constant(a.offsets + i),
                                  load_constant(a.offsets + i + 1)),
        [&](int k, double& share) {
          const float* values = a.values + (std::int64_t{k} * a.height + r) * Width;
          const double* x = a.x + std::int64_t{load_constant(a.columns + k)} * Width;
          for (int c = 0; c < Width; ++c) share += load_constant(values + c) * load_constant(x + c);
        },
        sum);
    Kokkos::single(Kokkos::PerThread(team), [&] { a.y[row] = a.weights.of_product * sum + rest; });
  }
};

[[noreturn]] void unknown_shape() { throw std::logic_error("no product for this block size"); }

}  // namespace

/// For threads: each takes whole blocks.
template <template <int, int> class Product, class Exec>
void block_product_threads(const Exec& exec, const CompactMatrix<Exec>& m, const double* x,
                           double* y, const Combination& weights) {
  const Arguments a(m, x, y, weights);
  const int parts = count_parts(exec, static_cast<std::int64_t>(m.values.size()), 4);
  switch (10 * m.height + m.width) {
    case 11:
      return launch_threads(product_label, exec, parts, Product<1, 1>{a});
    case 22:
      return launch_threads(product_label, exec, parts, Product<2, 2>{a});
    case 23:
      return launch_threads(product_label, exec, parts, Product<2, 3>{a});
    case 32:
      return launch_threads(product_label, exec, parts, Product<3, 2>{a});
    case 33:
      return launch_threads(product_label, exec, parts, Product<3, 3>{a});
    case 36:
      return launch_threads(product_label, exec, parts, Product<3, 6>{a});
    case 63:
      return launch_threads(product_label, exec, parts, Product<6, 3>{a});
    case 66:
      return launch_threads(product_label, exec, parts, Product<6, 6>{a});
    default:
      unknown_shape();
  }
}

template <class Exec>
void block_product_woven(const Exec& exec, const CompactMatrix<Exec>& m, const double* x, double* y,
                         const Combination& weights) {
  if constexpr (is_host<Exec>) {
    block_product_threads<WovenProduct>(exec, m, x, y, weights);
  } else {
    throw std::logic_error("vectors are woven only on the host");
  }
}

template <class Exec>
void block_product_teams(const Exec& exec, const CompactMatrix<Exec>& m, const double* x, double* y,
                         const Combination& weights, int team_size, int lanes) {
  const Arguments a(m, x, y, weights);
  const Teams<Exec> teams(exec, ceil_div(std::int64_t{a.rows} * a.height, team_size), team_size,
                          lanes);
  switch (m.width) {
    case 1:
      return Kokkos::parallel_for(product_label, teams, TeamBlockProduct<Exec, 1>{a});
    case 2:
      return Kokkos::parallel_for(product_label, teams, TeamBlockProduct<Exec, 2>{a});
    case 3:
      return Kokkos::parallel_for(product_label, teams, TeamBlockProduct<Exec, 3>{a});
    case 6:
      return Kokkos::parallel_for(product_label, teams, TeamBlockProduct<Exec, 6>{a});
    default:
      unknown_shape();
  }
}

template <class Exec>
void block_product(const Exec& exec, const CompactMatrix<Exec>& m, const double* x, double* y,
                   const Combination& weights) {
  if constexpr (is_host<Exec>) {
    block_product_threads<ThreadProduct>(exec, m, x, y, weights);
  } else {
    // About four blocks for each lane.
    int lanes = 1;
    while (lanes < 32 && std::int64_t{5} * lanes * m.graph.rows() < m.graph.entries()) lanes *= 2;
    block_product_teams(exec, m, x, y, weights, team_threads / lanes, lanes);
  }
}

template void block_product(const Instance&, const CompactMatrix<Instance>&, const double*, double*,
                            const Combination&);
template void block_product_woven(const Instance&, const CompactMatrix<Instance>&, const double*,
                                  double*, const Combination&);
template void block_product_teams(const Instance&, const CompactMatrix<Instance>&, const double*,
                                  double*, const Combination&, int, int);

}  // namespace sheaf::detail
