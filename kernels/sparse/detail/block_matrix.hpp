#pragma once

// Sparse matrices of small dense blocks. Blocks are stored by rows, in the order of the graph.

#include "sheaf/kernels/csr_matrix.hpp"
#include "sheaf/kernels/dense/detail/small_matrix.hpp"
#include "sheaf/kernels/detail/lanes.hpp"
#include "sheaf/kernels/detail/parts.hpp"
#include "sheaf/kernels/detail/search.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/kernels/sparse/detail/graph.hpp"

namespace sheaf::detail {

template <class Exec, int Height, int Width>
struct BlockMatrix {
  using Block = Small<Height, Width>;

  Graph<Exec> graph;
  Vector<Exec> values;

  BlockMatrix(const Graph<Exec>& pattern, const Vector<Exec>& entries)
      : graph(pattern), values(entries) {}
  /// With values that are not yet set.
  BlockMatrix(const Exec& exec, const Graph<Exec>& pattern)
      : graph(pattern),
        values(allocate<double>(exec, "sheaf::BlockMatrix::values",
                                pattern.columns.size() * Block::size)) {}

  KOKKOS_FUNCTION Block operator[](int k) const { return Block::load(values.data(), k); }
  KOKKOS_FUNCTION void set(int k, const Block& block) const { block.store(values.data(), k); }
  [[nodiscard]] KOKKOS_FUNCTION int find(int row, int column) const {
    return find_entry(graph.offsets, graph.columns, row, column);
  }
};

/// Calls visit(row, k) for every entry of a graph, with as much parallelism as the space wants.
template <class Exec, class Visit>
struct EachEntry {
  Graph<Exec> graph;
  Visit visit;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const auto i = static_cast<int>(at);
    if constexpr (is_host<Exec>) {
      for (int k = graph.offsets(i); k < graph.offsets(i + 1); ++k) visit(i, k);
    } else {
      visit(last_at_most(graph.offsets.data(), 0, graph.rows(), i), i);
    }
  }
};

template <class Exec, class Visit>
void for_each_entry(const std::string& label, const Exec& exec, const Graph<Exec>& graph,
                    const Visit& visit) {
  Kokkos::parallel_for(label, Range<Exec>(exec, 0, is_host<Exec> ? graph.rows() : graph.entries()),
                       EachEntry<Exec, Visit>{graph, visit});
}

/// Walks N rows of a matrix together, one block of columns at a time.
template <int N, class Exec, class Visit>
KOKKOS_FUNCTION void for_each_block(const CsrMatrix<Exec>& a, std::int64_t block_row,
                                    Visit&& visit) {
  int next[N];
  for (int r = 0; r < N; ++r) next[r] = a.row_offsets(block_row * N + r);
  while (true) {
    int column = INT_MAX;
    for (int r = 0; r < N; ++r) {
      if (next[r] < a.row_offsets(block_row * N + r + 1))
        column = Kokkos::min(column, a.columns(next[r]) / N);
    }
    if (column == INT_MAX) return;
    Small<N, N> block;
    for (int r = 0; r < N; ++r) {
      for (int c = 0; c < N; ++c) {
        if (next[r] < a.row_offsets(block_row * N + r + 1) &&
            a.columns(next[r]) == column * N + c) {
          block(r, c) = a.values(next[r]++);
        }
      }
    }
    visit(column, block);
  }
}

/// A copy of the values in blocks of N x N; with N = 1 the pattern is shared.
template <int N, class Exec>
static BlockMatrix<Exec, N, N> to_blocks(const Exec& exec, const CsrMatrix<Exec>& a) {
  const auto rows = static_cast<int>(a.rows() / N);
  if (N == 1) {
    const BlockMatrix<Exec, N, N> blocks(exec, Graph<Exec>{a.row_offsets, a.columns, rows});
    Kokkos::deep_copy(exec, blocks.values, a.values);
    return blocks;
  }
  const auto offsets = allocate<int>(exec, "sheaf::BlockMatrix::offsets", rows + 1);
  Kokkos::parallel_for(
      "sheaf::to_blocks::count", Range<Exec>(exec, 0, rows), KOKKOS_LAMBDA(std::int64_t i) {
        int count = 0;
        for_each_block<N>(a, i, [&](int, const Small<N, N>&) { ++count; });
        offsets(i) = count;
      });
  const auto columns =
      allocate<int>(exec, "sheaf::BlockMatrix::columns", counts_to_offsets(exec, offsets));
  const BlockMatrix<Exec, N, N> blocks(exec, Graph<Exec>{offsets, columns, rows});
  Kokkos::parallel_for(
      "sheaf::to_blocks::fill", Range<Exec>(exec, 0, rows), KOKKOS_LAMBDA(std::int64_t i) {
        int k = offsets(i);
        for_each_block<N>(a, i, [&](int column, const Small<N, N>& block) {
          columns(k) = column;
          blocks.set(k++, block);
        });
      });
  return blocks;
}

/// c += a b from column First on, in strips that fill a SIMD register. Left to vectorise whole
/// blocks, GCC takes seven times as long.
template <int First, int Width, int Height, int Inner>
KOKKOS_FORCEINLINE_FUNCTION void add_product_in_place(const Small<Height, Inner>& a,
                                                      const double* b, double* c) {
  constexpr int lanes = Width - First >= 4 ? 4 : Width - First >= 2 ? 2 : 1;
  double strip[Inner][lanes];
  for (int k = 0; k < Inner; ++k) {
    for (int l = 0; l < lanes; ++l) strip[k][l] = b[k * Width + First + l];
  }
  for (int i = 0; i < Height; ++i) {
    for_lanes<lanes>([&](int l) {
      double sum = c[i * Width + First + l];
      for (int k = 0; k < Inner; ++k) sum += a(i, k) * strip[k][l];
      c[i * Width + First + l] = sum;
    });
  }
  if constexpr (First + lanes < Width) add_product_in_place<First + lanes, Width>(a, b, c);
}

/// The values of c = a b, whose pattern is known. A thread notes where each column of its row lies.
template <class Exec, int Height, int Inner, int Width>
static void multiply_on_threads(const Exec& exec, const BlockMatrix<Exec, Height, Inner>& a,
                                const BlockMatrix<Exec, Inner, Width>& b,
                                const BlockMatrix<Exec, Height, Width>& c) {
  const int parts = count_parts(exec, c.graph.entries(), Height * Inner * Width);
  const auto places =
      allocate<int>(exec, "sheaf::BlockMatrix::places", c.graph.column_count, parts);
  launch_threads(
      "sheaf::BlockMatrix::multiply", exec, parts, KOKKOS_LAMBDA(const ThreadPart& part) {
        int* place = places.data() + part.index * places.stride(1);
        const std::int64_t end = part.begin(c.graph.rows(), part.index + 1);
        for (std::int64_t i = part.begin(c.graph.rows(), part.index); i < end; ++i) {
          for (int ij = c.graph.offsets(i); ij < c.graph.offsets(i + 1); ++ij) {
            place[c.graph.columns(ij)] = ij;
            c.set(ij, {});
          }
          for (int ik = a.graph.offsets(i); ik < a.graph.offsets(i + 1); ++ik) {
            const int k = a.graph.columns(ik);
            const Small<Height, Inner> left = a[ik];
            for (int kj = b.graph.offsets(k); kj < b.graph.offsets(k + 1); ++kj) {
              add_product_in_place<0, Width>(
                  left, b.values.data() + std::int64_t{kj} * Inner * Width,
                  c.values.data() + std::int64_t{place[b.graph.columns(kj)]} * Height * Width);
            }
          }
        }
      });
}

/// The same where a table for each thread would not fit.
template <class Exec, int Height, int Inner, int Width>
static void multiply_on_teams(const Exec& exec, const BlockMatrix<Exec, Height, Inner>& a,
                              const BlockMatrix<Exec, Inner, Width>& b,
                              const BlockMatrix<Exec, Height, Width>& c) {
  fill(exec, c.values, 0);
  const int rows = c.graph.rows();
  constexpr int team_size = is_host<Exec> ? 1 : 8;
  Kokkos::parallel_for(
      "sheaf::BlockMatrix::multiply",
      Teams<Exec>(exec, ceil_div(rows, team_size), team_size, is_host<Exec> ? 1 : 8),
      KOKKOS_LAMBDA(const Team<Exec>& team) {
        const int i = team.league_rank() * team_size + team.team_rank();
        if (i >= rows) return;
        for (int ik = a.graph.offsets(i); ik < a.graph.offsets(i + 1); ++ik) {
          const int k = a.graph.columns(ik);
          const Small<Height, Inner> left = a[ik];
          // The lanes take different columns, so they never meet at one block.
          Kokkos::parallel_for(
              Kokkos::ThreadVectorRange(team, b.graph.offsets(k), b.graph.offsets(k + 1)),
              [&](int kj) {
                const int ij = c.find(i, b.graph.columns(kj));
                Small<Height, Width> sum = c[ij];
                sum.add_product(left, b[kj]);
                c.set(ij, sum);
              });
        }
      });
}

/// For true blocks, the product of the graphs gives only the pattern, for a small share of the
/// work.
template <class Exec, int Height, int Inner, int Width>
BlockMatrix<Exec, Height, Width> multiply(const Exec& exec,
                                          const BlockMatrix<Exec, Height, Inner>& a,
                                          const BlockMatrix<Exec, Inner, Width>& b) {
  const auto weighted = [](const auto& m) {
    return WeightedGraph<Exec>{m.graph, Vector<Exec>(m.values.data(), m.graph.columns.size())};
  };
  const WeightedGraph<Exec> product = multiply(exec, weighted(a), weighted(b));
  if constexpr (Height * Inner * Width == 1) {
    return {product.graph, product.weights};
  } else {
    const BlockMatrix<Exec, Height, Width> c(exec, product.graph);
    if constexpr (is_host<Exec>) {
      multiply_on_threads(exec, a, b, c);
    } else {
      multiply_on_teams(exec, a, b, c);
    }
    return c;
  }
}

/// Its rows are not sorted.
template <class Exec, int Height, int Width>
static BlockMatrix<Exec, Width, Height> transpose(const Exec& exec,
                                                  const BlockMatrix<Exec, Height, Width>& a) {
  if (Height * Width == 1) {
    const WeightedGraph<Exec> t = transpose(exec, WeightedGraph<Exec>{a.graph, a.values});
    return {t.graph, t.weights};
  }
  const auto places = allocate<double>(exec, "sheaf::transpose::places", a.graph.entries());
  Kokkos::parallel_for(
      "sheaf::transpose::number", Range<Exec>(exec, 0, places.size()),
      KOKKOS_LAMBDA(std::int64_t k) { places(k) = static_cast<double>(k); });
  const WeightedGraph<Exec> moved = transpose(exec, WeightedGraph<Exec>{a.graph, places});
  const BlockMatrix<Exec, Width, Height> t(exec, moved.graph);
  Kokkos::parallel_for(
      "sheaf::transpose::gather", Range<Exec>(exec, 0, places.size()),
      KOKKOS_LAMBDA(std::int64_t k) {
        t.set(static_cast<int>(k), a[static_cast<int>(moved.weights(k))].transposed());
      });
  return t;
}

}  // namespace sheaf::detail
