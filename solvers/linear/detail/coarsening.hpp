#pragma once

// From one level's matrix and modes to the prolongator. N unknowns per node, M modes.

#include "sheaf/kernels/ranks/detail/halo.hpp"
#include "sheaf/kernels/sparse/detail/block_matrix.hpp"

namespace sheaf::detail {

/// Marks the connections that are not much weaker than the strongest at one of their ends. The
/// marks are symmetric even where the values are so only to rounding: aggregation relies on it.
template <class Exec, int N>
static Vector<Exec, bool> strong_connections(const Exec& exec, const BlockMatrix<Exec, N, N>& a,
                                             const Ghosts& nodes, double threshold) {
  Vector<Exec> strongest = allocate<double>(exec, "sheaf::Multigrid::strongest", a.graph.rows());
  // Between scalars, only a negative entry says that the error is alike at both ends.
  const auto strength = KOKKOS_LAMBDA(int k) {
    return N == 1 && a.values(k) > 0 ? 0 : a[k].squared_norm();
  };
  Kokkos::parallel_for(
      "sheaf::Multigrid::strongest", Range<Exec>(exec, 0, a.graph.rows()),
      KOKKOS_LAMBDA(std::int64_t i) {
        double most = 0;
        for (int k = a.graph.offsets(i); k < a.graph.offsets(i + 1); ++k) {
          if (a.graph.columns(k) != i) most = Kokkos::max(most, strength(k));
        }
        strongest(i) = most;
      });
  strongest = with_ghosts(exec, nodes, strongest, 1);
  const auto strong = zeros<bool>(exec, "sheaf::Multigrid::strong", a.graph.entries());
  for_each_entry(
      "sheaf::Multigrid::strong", exec, a.graph, KOKKOS_LAMBDA(int i, int k) {
        const int j = a.graph.columns(k);
        if (j <= i) return;
        if (!(strength(k) > threshold * threshold * Kokkos::min(strongest(i), strongest(j))))
          return;
        const int mirror = j < a.graph.rows() ? a.find(j, i) : k;
        if (mirror >= 0) strong(k) = strong(mirror) = true;
      });
  return strong;
}

/// The diagonal and the strong entries of a scalar matrix. The weak ones are added to the diagonal
/// so that the product with the mode stays the same. Of a block matrix, only the pattern is kept.
template <class Exec, int N>
static WeightedGraph<Exec> without_weak(const Exec& exec, const BlockMatrix<Exec, N, N>& a,
                                        const Ghosts& nodes, const Vector<Exec>& modes,
                                        double threshold) {
  const Vector<Exec, bool> strong = strong_connections(exec, a, nodes, threshold);
  const Vector<Exec> mode = N == 1 ? with_ghosts(exec, nodes, modes, 1) : modes;
  const Range<Exec> rows(exec, 0, a.graph.rows());
  const auto offsets = allocate<int>(exec, "sheaf::Multigrid::offsets", a.graph.rows() + 1);
  Kokkos::parallel_for(
      "sheaf::Multigrid::count_strong", rows, KOKKOS_LAMBDA(std::int64_t i) {
        int count = 1;
        for (int k = a.graph.offsets(i); k < a.graph.offsets(i + 1); ++k)
          count += strong(k) ? 1 : 0;
        offsets(i) = count;
      });
  const int entries = counts_to_offsets(exec, offsets);
  const auto columns = allocate<int>(exec, "sheaf::Multigrid::columns", entries);
  const auto values = allocate<double>(exec, "sheaf::Multigrid::filtered", N == 1 ? entries : 0);
  Kokkos::parallel_for(
      "sheaf::Multigrid::filter", rows, KOKKOS_LAMBDA(std::int64_t i) {
        int next = offsets(i);
        int diagonal = next;
        double weak = 0;
        for (int k = a.graph.offsets(i); k < a.graph.offsets(i + 1); ++k) {
          const int j = a.graph.columns(k);
          if (j == i) diagonal = next;
          if (j == i || strong(k)) {
            if (N == 1) values(next) = a.values(k);
            columns(next++) = j;
          } else if (N == 1) {
            weak += a.values(k) * mode(j);
          }
        }
        if (N == 1 && mode(i) != 0) values(diagonal) += weak / mode(i);
      });
  return {{offsets, columns, a.graph.column_count}, values};
}

/// The connections among a rank's own nodes, which come first in each row.
template <class Exec>
static Graph<Exec> without_ghosts(const Exec& exec, const Graph<Exec>& graph) {
  if (graph.column_count == graph.rows()) return graph;
  const Range<Exec> rows(exec, 0, graph.rows());
  const auto offsets = allocate<int>(exec, "sheaf::Multigrid::offsets", graph.rows() + 1);
  Kokkos::parallel_for(
      "sheaf::Multigrid::count_own", rows, KOKKOS_LAMBDA(std::int64_t i) {
        int end = graph.offsets(i + 1);
        while (graph.columns(end - 1) >= graph.rows()) --end;
        offsets(i) = end - graph.offsets(i);
      });
  const auto columns =
      allocate<int>(exec, "sheaf::Multigrid::columns", counts_to_offsets(exec, offsets));
  Kokkos::parallel_for(
      "sheaf::Multigrid::list_own", rows, KOKKOS_LAMBDA(std::int64_t i) {
        for (int k = 0; k < offsets(i + 1) - offsets(i); ++k)
          columns(offsets(i) + k) = graph.columns(graph.offsets(i) + k);
      });
  return {offsets, columns, graph.rows()};
}

/// The pattern of the tentative prolongator: each node's aggregate. A node without strong
/// connections, such as a fixed one, joins none; the smoother settles it. No aggregate spans two
/// ranks. Where there are several, each one's first node joins one, so that none is left empty.
template <class Exec>
static Graph<Exec> aggregate_nodes(const Exec& exec, const Graph<Exec>& strong, bool alone) {
  int count = 0;
  const Vector<Exec, int> group = aggregate(exec, without_ghosts(exec, strong), count);
  const Range<Exec> nodes(exec, 0, strong.rows());
  const auto offsets = allocate<int>(exec, "sheaf::Multigrid::offsets", strong.rows() + 1);
  const auto first = allocate<int>(exec, "sheaf::Multigrid::first", count);
  fill(exec, first, INT_MAX);
  Kokkos::parallel_for(
      "sheaf::Multigrid::members", nodes, KOKKOS_LAMBDA(std::int64_t i) {
        const bool joins = strong.offsets(i + 1) - strong.offsets(i) > 1 || (i == 0 && !alone);
        offsets(i) = joins && group(i) >= 0 ? 1 : 0;
        if (offsets(i) != 0) Kokkos::atomic_min(&first(group(i)), static_cast<int>(i));
      });
  // Aggregates are numbered by their first node, so that the next level keeps this one's locality.
  const auto number = allocate<int>(exec, "sheaf::Multigrid::number", strong.rows() + 1);
  Kokkos::parallel_for(
      "sheaf::Multigrid::leaders", nodes, KOKKOS_LAMBDA(std::int64_t i) {
        number(i) = offsets(i) != 0 && first(group(i)) == i ? 1 : 0;
      });
  const int kept = counts_to_offsets(exec, number);
  const auto columns =
      allocate<int>(exec, "sheaf::Multigrid::aggregates", counts_to_offsets(exec, offsets));
  Kokkos::parallel_for(
      "sheaf::Multigrid::renumber", nodes, KOKKOS_LAMBDA(std::int64_t i) {
        if (offsets(i) < offsets(i + 1)) columns(offsets(i)) = number(first(group(i)));
      });
  return {offsets, columns, kept};
}

/// Splits the modes as T R, with T orthonormal on each aggregate, and replaces them by R.
template <int N, int M, class Exec>
static BlockMatrix<Exec, N, M> tentative_prolongator(const Exec& exec,
                                                     const Graph<Exec>& aggregates,
                                                     Vector<Exec>& modes) {
  const Vector<Exec> fine = modes;
  const std::int64_t size = std::int64_t{aggregates.column_count} * M * M;
  const auto gram = zeros<double>(exec, "sheaf::Multigrid::gram", size);
  const auto coarse = allocate<double>(exec, "sheaf::Multigrid::modes", size);
  for_each_entry(
      "sheaf::Multigrid::gram", exec, aggregates, KOKKOS_LAMBDA(int i, int k) {
        const auto own = Small<N, M>::load(fine.data(), i);
        const Small<M, M> product = own.transposed() * own;
        double* sum = &gram(std::int64_t{aggregates.columns(k)} * M * M);
        for (int r = 0; r < M; ++r) {
          for (int c = 0; c <= r; ++c) Kokkos::atomic_add(sum + r * M + c, product(r, c));
        }
      });
  Kokkos::parallel_for(
      "sheaf::Multigrid::orthogonalise", Range<Exec>(exec, 0, aggregates.column_count),
      KOKKOS_LAMBDA(std::int64_t g) {
        const SmallCholesky<M> split(Small<M, M>::load(gram.data(), g), 1e-12);
        split.factor.transposed().store(coarse.data(), g);
        split.inverse.transposed().store(gram.data(), g);
      });
  const BlockMatrix<Exec, N, M> t(exec, aggregates);
  for_each_entry(
      "sheaf::Multigrid::tentative", exec, aggregates, KOKKOS_LAMBDA(int i, int k) {
        t.set(k, Small<N, M>::load(fine.data(), i) *
                     Small<M, M>::load(gram.data(), aggregates.columns(k)));
      });
  modes = coarse;
  return t;
}

/// P = (I - omega A) T.
template <class Exec, int N, int M>
static BlockMatrix<Exec, N, M> smoothed(const Exec& exec, const BlockMatrix<Exec, N, N>& a,
                                        const BlockMatrix<Exec, N, M>& t, double omega) {
  const BlockMatrix<Exec, N, M> p = multiply(exec, a, t);
  for_each_entry(
      "sheaf::Multigrid::smooth", exec, p.graph, KOKKOS_LAMBDA(int i, int k) {
        const int own = t.find(i, p.graph.columns(k));
        Small<N, M> block = own < 0 ? Small<N, M>{} : t[own];
        const Small<N, M> product = p[k];
        for (int e = 0; e < N * M; ++e) block.data[e] -= omega * product.data[e];
        p.set(k, block);
      });
  return p;
}

}  // namespace sheaf::detail
