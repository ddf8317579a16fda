#include "sheaf/solvers/linear/detail/hierarchy.hpp"

#include <cmath>
#include <optional>

#include "sheaf/kernels/dense/detail/lapack.hpp"
#include "sheaf/kernels/detail/random.hpp"
#include "sheaf/solvers/linear/detail/built_in.hpp"
#include "sheaf/solvers/linear/detail/coarsening.hpp"
#include "sheaf/solvers/linear/detail/coupling.hpp"

namespace sheaf::detail {

constexpr std::int64_t largest_direct_solve = 400;
constexpr std::size_t most_levels = 25;

/// Whether a level waits longer for its messages than each rank would take over all of it, or
/// leaves the ranks too few nodes to aggregate. `entries` are this rank's.
inline bool worth_gathering(const Ghosts& nodes, int width, std::int64_t entries) {
  const Communicator& comm = nodes.communicator();
  return !nodes.alone() &&
         (reduced(comm, Reduce::sum, entries) <= 30000 || nodes.total() <= 8 * comm.size() ||
          nodes.total() * width <= largest_direct_solve);
}

/// Scales `a` and the modes in place, and returns the blocks S of S A S'.
template <int M, class Exec, int N>
Vector<Exec> equilibrate(const Exec& exec, const BlockMatrix<Exec, N, N>& a, const Ghosts& nodes,
                         const Vector<Exec>& modes, bool finest) {
  const int rows = a.graph.rows();
  Vector<Exec> scaling =
      allocate<double>(exec, "sheaf::Multigrid::scaling", std::int64_t{rows} * N * N);
  std::int64_t failed = 0;
  Kokkos::parallel_reduce(
      "sheaf::Multigrid::factor_diagonal", Range<Exec>(exec, 0, rows),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& least) {
        // A small aggregate cannot tell all the modes apart; its spare unknowns drop out here.
        const SmallCholesky<N> split(a[a.find(i, i)], finest ? 0 : 1e-10);
        if (finest ? split.dropped >= 0 : split.indefinite)
          least = Kokkos::min(least, i * N + split.dropped);
        split.inverse.store(scaling.data(), i);
        (split.factor.transposed() * Small<N, M>::load(modes.data(), i)).store(modes.data(), i);
      },
      Kokkos::Min<std::int64_t>(failed));
  agree_on_definiteness(nodes.communicator(), nodes.first() * N, [&] {
    if (failed >= std::int64_t{rows} * N) return;
    throw finest ? NotPositiveDefinite("the pivot", failed)
                 : NotPositiveDefinite("a coarse multigrid level", -1);
  });
  scaling = with_ghosts(exec, nodes, scaling, N * N);
  for_each_entry(
      "sheaf::Multigrid::equilibrate", exec, a.graph, KOKKOS_LAMBDA(int i, int k) {
        using Block = Small<N, N>;
        const int j = a.graph.columns(k);
        a.set(k, i == j ? Block::identity()
                        : Block::load(scaling.data(), i) * a[k] *
                              Block::load(scaling.data(), j).transposed());
      });
  return scaling;
}

/// Rounds to single precision, after multiplying by the next level's scaling if one is given.
template <class Exec, int Height, int Width>
CompactMatrix<Exec> compact(const Exec& exec, const BlockMatrix<Exec, Height, Width>& m,
                            const double* left = nullptr, const double* right = nullptr) {
  const auto values = allocate<float>(exec, "sheaf::Multigrid::values", m.values.size());
  for_each_entry(
      "sheaf::Multigrid::compact", exec, m.graph, KOKKOS_LAMBDA(int i, int k) {
        Small<Height, Width> block = m[k];
        if (left != nullptr) block = Small<Height, Height>::load(left, i) * block;
        if (right != nullptr)
          block = block * Small<Width, Width>::load(right, m.graph.columns(k)).transposed();
        block.store(values.data(), k);
      });
  return {m.graph, values, Height, Width};
}

/// By Lanczos, which unlike the power method soon finds an eigenvalue that one bad cell causes.
template <class Exec>
double largest_eigenvalue(const Exec& exec, const Level<Exec>& level) {
  const Range<Exec> all(exec, 0, level.unknowns());
  const std::int64_t size = std::int64_t{level.a.graph.column_count} * level.a.width;
  Vector<Exec> now = allocate<double>(exec, "sheaf::Multigrid::lanczos", size);
  Vector<Exec> next = allocate<double>(exec, "sheaf::Multigrid::lanczos", size);
  const Halo<Exec> halo(exec, level.nodes, level.a.width);
  const auto total = [&](double own) {
    return reduced(level.nodes.communicator(), Reduce::sum, own);
  };
  const std::int64_t first = level.nodes.first() * level.a.width;
  double norm = 0;
  Kokkos::parallel_reduce(
      "sheaf::Multigrid::lanczos_start", all,
      KOKKOS_LAMBDA(std::int64_t i, double& sum) {
        now(i) = keyed_uniform(0, 0, first + i) - 0.5;
        sum += now(i) * now(i);
      },
      norm);
  norm = std::sqrt(total(norm));
  // The vectors are left unnormalised: `now` has length `norm`, and `next` first holds the last
  // one.
  std::vector<double> diagonal;
  std::vector<double> beside;
  for (double last_norm = HUGE_VAL; diagonal.size() < 10;) {
    halo.fill(exec, now.data());
    block_product(exec, level.a, now.data(), next.data(), {1 / norm, 0, -norm / last_norm});
    double dot = 0;
    Kokkos::parallel_reduce(
        "sheaf::Multigrid::lanczos_dot", all,
        KOKKOS_LAMBDA(std::int64_t i, double& sum) { sum += now(i) * next(i); }, dot);
    const double weight = diagonal.emplace_back(total(dot) / norm) / norm;
    last_norm = norm;
    Kokkos::parallel_reduce(
        "sheaf::Multigrid::lanczos_step", all,
        KOKKOS_LAMBDA(std::int64_t i, double& sum) {
          next(i) -= weight * now(i);
          sum += next(i) * next(i);
        },
        norm);
    norm = beside.emplace_back(std::sqrt(total(norm)));
    if (!(norm > 1e-7)) break;
    std::swap(now, next);
  }
  return largest_tridiagonal_eigenvalue(diagonal, beside);
}

template <class Exec, int N>
Vector<Exec> dense_inverse(const Exec& exec, const BlockMatrix<Exec, N, N>& a, double shift) {
  const int size = a.graph.rows() * N;
  const auto dense = zeros<double>(exec, "sheaf::Multigrid::dense", size * size);
  for_each_entry(
      "sheaf::Multigrid::dense", exec, a.graph, KOKKOS_LAMBDA(int i, int k) {
        const Small<N, N> block = a[k];
        for (int e = 0; e < N * N; ++e) {
          dense((i * N + e / N) * size + a.graph.columns(k) * N + e % N) = block.data[e];
        }
      });
  std::vector<double> host = download(exec, dense);
  for (int i = 0; i < size; ++i) host[i * size + i] += shift;
  if (!invert_positive_definite(host, size))
    throw NotPositiveDefinite("a coarse multigrid level", -1);
  return upload(exec, "sheaf::Multigrid::inverse", host);
}

/// `m` followed by the rows of the ghosts among `rows`. `columns` gains those that they need.
template <class Exec, int Height, int Width>
BlockMatrix<Exec, Height, Width> extended(const Exec& exec,
                                          const BlockMatrix<Exec, Height, Width>& m,
                                          const Ghosts& rows, Ghosts& columns) {
  const SpreadRows<Exec> all =
      with_ghost_rows(exec, SpreadRows<Exec>{m.graph, m.values, Height * Width, columns}, rows);
  columns = all.columns;
  return {all.graph, all.values};
}

template <class Exec, int Height, int Width>
BlockMatrix<Exec, Height, Width> first_rows(const Exec& exec,
                                            const BlockMatrix<Exec, Height, Width>& m, int rows) {
  if (rows == m.graph.rows()) return m;
  const auto first = [](const auto& view, std::size_t count) {
    return Kokkos::subview(view, std::pair<std::size_t, std::size_t>(0, count));
  };
  const std::size_t entries =
      download(exec, Vector<Exec, const int>(m.graph.offsets.data() + rows, 1))[0];
  return {Graph<Exec>{first(m.graph.offsets, rows + 1), first(m.graph.columns, entries),
                      m.graph.column_count},
          first(m.values, entries * Height * Width)};
}

/// Adds the level of the scaled matrix `a`, and those below it. Takes `a` to free it early. `wide`
/// says that the finest matrix is scalar, and joins more nodes than those along the axes.
template <int M, class Exec, int N>
void add_levels(const Exec& exec, std::optional<BlockMatrix<Exec, N, N>> a, const Ghosts& nodes,
                Vector<Exec> modes, bool wide, Aggregates<Exec>& known,
                Hierarchy<Exec>& hierarchy) {
  const Communicator& comm = nodes.communicator();
  const bool finest = hierarchy.levels.empty();
  Level<Exec>& level = hierarchy.levels.emplace_back();
  level.a = compact(exec, *a);
  level.nodes = nodes;
  if (worth_gathering(nodes, N, static_cast<std::int64_t>(a->values.size()))) {
    level.gathers = true;
    const SpreadRows<Exec> all =
        with_all_rows(exec, SpreadRows<Exec>{a->graph, a->values, N * N, nodes});
    a.emplace(all.graph, all.values);
    modes = upload(exec, "sheaf::Multigrid::modes", gathered(comm, download(exec, modes)));
    return agree_on_definiteness(
        comm, 0, [&] { add_levels<M>(exec, a, all.columns, modes, wide, known, hierarchy); });
  }
  if (nodes.total() * N <= largest_direct_solve) {
    hierarchy.coarse_inverse = dense_inverse(exec, *a, hierarchy.options.coarse_shift);
    return;
  }
  level.largest_eigenvalue = largest_eigenvalue(exec, level);
  if (hierarchy.levels.size() >= most_levels) return;

  std::optional<BlockMatrix<Exec, N, M>> p;
  {
    // A higher threshold follows stretched cells better. Solids whose nodes have few neighbours
    // cannot afford it: their aggregates get small, and the coarse levels dense.
    const std::int64_t neighbours =
        reduced<std::int64_t>(comm, Reduce::sum, a->graph.entries()) / nodes.total();
    const bool selective = N == 2 || (N == 3 && neighbours >= 20);
    // Across a stretched cell's corners, a wide stencil has a quarter of its strongest entry, and
    // more at a free side.
    const double threshold = wide ? 0.45 : !finest ? 0.1 : selective ? 0.5 : 0.25;
    const auto [entry, fresh] = known.try_emplace(hierarchy.levels.size());
    const WeightedGraph<Exec> strong =
        fresh || N == 1 ? without_weak(exec, *a, nodes, modes, threshold) : WeightedGraph<Exec>();
    if (fresh) entry->second = aggregate_nodes(exec, strong.graph, nodes.alone());
    const Graph<Exec> aggregates = entry->second;
    level.coarse_nodes = Ghosts(comm, aggregates.column_count, {});
    // Where most connections cross ranks, aggregates stay small and further levels only fill in.
    const std::int64_t kept = level.coarse_nodes.total();
    if (kept == 0 || (!nodes.alone() && 4 * kept > 3 * nodes.total())) return;
    const auto t = extended(exec, tentative_prolongator<N, M>(exec, aggregates, modes), nodes,
                            level.coarse_nodes);
    p = smoothed(exec, N == 1 ? BlockMatrix<Exec, N, N>(strong.graph, strong.weights) : *a, t,
                 4.0 / 3 / level.largest_eigenvalue);
  }
  // An aggregate's column of P reaches no further than its rank's ghosts, so with their rows of P
  // and A P, each rank forms its own rows of P' A P.
  Ghosts coarse_nodes = level.coarse_nodes;
  std::optional<BlockMatrix<Exec, M, M>> coarse;
  {
    std::optional spread = extended(exec, *p, nodes, coarse_nodes);
    BlockMatrix<Exec, N, M> ap = multiply(exec, *a, *spread);
    a.reset();
    const BlockMatrix<Exec, M, N> r =
        first_rows(exec, transpose(exec, *spread), static_cast<int>(coarse_nodes.own()));
    spread.reset();
    ap = extended(exec, ap, nodes, coarse_nodes);
    coarse = multiply(exec, r, ap);
    const Vector<Exec> scaling = equilibrate<M>(exec, *coarse, coarse_nodes, modes, false);
    level.restrict = compact(exec, r, scaling.data());
    const Vector<Exec> of_columns = with_ghosts(exec, level.coarse_nodes, scaling, M * M);
    level.prolong = compact(exec, *p, nullptr, of_columns.data());
    p.reset();
  }
  add_levels<M>(exec, std::exchange(coarse, std::nullopt), coarse_nodes, modes, wide, known,
                hierarchy);
}

template <int N, int M, class Exec>
Hierarchy<Exec> build(const Exec& exec, const CsrMatrix<Exec>& a, const Ghosts& nodes,
                      const MultiVector<Exec, const double>& given, const CycleOptions& options,
                      Aggregates<Exec>& known) {
  const auto modes = allocate<double>(exec, "sheaf::Multigrid::modes", a.rows() * M);
  Kokkos::parallel_for(
      "sheaf::Multigrid::copy_modes", Range<Exec>(exec, 0, a.rows()),
      KOKKOS_LAMBDA(std::int64_t i) {
        for (int m = 0; m < M; ++m) modes(i * M + m) = given.size() == 0 ? 1 : given(i, m);
      });
  std::optional blocks = to_blocks<N>(exec, a);
  blocks->graph.column_count += static_cast<int>(nodes.count());
  Hierarchy<Exec> hierarchy;
  hierarchy.options = options;
  hierarchy.scaling = equilibrate<M>(exec, *blocks, nodes, modes, true);
  const bool wide = N == 1 && reduced<std::int64_t>(nodes.communicator(), Reduce::sum,
                                                    blocks->graph.entries()) >= 8 * nodes.total();
  add_levels<M>(exec, std::exchange(blocks, std::nullopt), nodes, modes, wide, known, hierarchy);
  return hierarchy;
}

template <class Exec>
Hierarchy<Exec> build_hierarchy(const Exec& exec, const CsrMatrix<Exec>& a, const Ghosts& nodes,
                                const NearNullSpace<Exec>& near_null_space,
                                const CycleOptions& options, Aggregates<Exec>* kept) {
  Aggregates<Exec> passing;
  Aggregates<Exec>& known = kept != nullptr ? *kept : passing;
  const Kokkos::Profiling::ScopedRegion region("sheaf::Multigrid::setup");
  const int n = near_null_space.block_size;
  const auto& modes = near_null_space.modes;
  const bool constant = n == 1 && modes.size() == 0;
  if (n < 1 || n > 3 || a.rows() % n != 0 ||
      (!constant && (modes.extent_int(0) != a.rows() || modes.extent_int(1) != n * (n + 1) / 2))) {
    throw std::invalid_argument("multigrid: blocks of 1, 2 or 3 unknowns need 1, 3 or 6 modes of " +
                                std::to_string(a.rows()) + " rows, but blocks of " +
                                std::to_string(n) + " have " + std::to_string(modes.extent(1)) +
                                " of " + std::to_string(modes.extent(0)));
  }
  agree_on_definiteness(nodes.communicator(), nodes.first() * n,
                        [&] { positive_diagonal(exec, a); });
  if (n == 1) return build<1, 1>(exec, a, nodes, modes, options, known);
  return n == 2 ? build<2, 3>(exec, a, nodes, modes, options, known)
                : build<3, 6>(exec, a, nodes, modes, options, known);
}

template Hierarchy<Instance> build_hierarchy(const Instance&, const CsrMatrix<Instance>&,
                                             const Ghosts&, const NearNullSpace<Instance>&,
                                             const CycleOptions&, Aggregates<Instance>*);

}  // namespace sheaf::detail
