#include "sheaf/solvers/linear/detail/layout.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include <KokkosGraph_RCM.hpp>

#include "sheaf/kernels/dense/detail/lapack.hpp"
#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/detail/arrays.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/linear/detail/ordering.hpp"
#include "sheaf/solvers/linear/detail/outcome.hpp"
#include "sheaf/solvers/linear/detail/partition.hpp"

namespace sheaf::detail {

CsrMatrix<Host> permuted(const CsrMatrix<Host>& a, std::span<const int> position) {
  const Host host;
  const auto offsets = allocate<int>(host, "sheaf::CsrMatrix::row_offsets", a.rows() + 1);
  Kokkos::parallel_for("sheaf::permute::count", Range<Host>(0, a.rows()), [&](std::int64_t i) {
    offsets(position[i]) = a.row_offsets(i + 1) - a.row_offsets(i);
  });
  const int entries = counts_to_offsets(host, offsets);
  const auto columns = allocate<int>(host, "sheaf::CsrMatrix::columns", entries);
  const auto values = allocate<double>(host, "sheaf::CsrMatrix::values", entries);
  Kokkos::parallel_for("sheaf::permute::fill", Range<Host>(0, a.rows()), [&](std::int64_t i) {
    // The row first holds the places of its entries in `a`.
    int* first = columns.data() + offsets(position[i]);
    int* last = columns.data() + offsets(position[i] + 1);
    std::iota(first, last, a.row_offsets(i));
    std::sort(first, last,
              [&](int p, int q) { return position[a.columns(p)] < position[a.columns(q)]; });
    for (int* entry = first; entry != last; ++entry) {
      values(entry - columns.data()) = a.values(*entry);
      *entry = position[a.columns(*entry)];
    }
  });
  return {offsets, columns, values};
}

std::vector<int> given_rows(const Layout& layout) {
  std::vector<int> given(layout.position.empty() ? 0 : layout.share.size());
  for (int i = 0; i < std::ssize(layout.position); ++i) {
    if (const int to = layout.position[i]; to >= layout.share.begin && to < layout.share.end)
      given[to - layout.share.begin] = i;
  }
  return given;
}

namespace {

/// Tries reverse Cuthill-McKee, and updates `layout` and `structure` if it is kept.
void reorder(Space space, const LinearOptions& options, Layout& layout, Structure& structure) {
  auto* a = std::get_if<CsrMatrix<Host>>(&layout.rows);
  if (a == nullptr || options.reorder == Reorder::none) return;
  const bool direct =
      options.solver.method == Method::cholesky || options.solver.method == Method::factor;
  const bool forced = options.reorder == Reorder::rcm;
  if (!layout.plan.symmetric || options.modes.given()) {
    require(!forced, "reverse Cuthill-McKee is for a symmetric matrix without blocks or modes");
    return;
  }
  if (options.solver.method == Method::direct && !forced) return;  // the factor has its own order
  if (options.communicator.size() > 1) {
    layout.position = regroup(options.communicator, *a, forced);
    if (!layout.position.empty()) structure = structure_of(*a);
    return;
  }
  // No order can do much for diagonals that are nearly full, and the search is serial.
  const double slots = (2.0 * (direct ? structure.half_bandwidth + 1 : structure.diagonals) - 1) *
                       static_cast<double>(a->rows());
  if (!forced && structure.nonzeros > 0.9 * slots) return;

  std::vector<int> position = reverse_cuthill_mckee({a->row_offsets.data(), a->row_offsets.size()},
                                                    {a->columns.data(), a->columns.size()});
  Structure candidate = structure_of(*a, position);
  const auto rank = [&](const Structure& s) {
    const Storage storage = choose_storage(space, options.storage, a->rows(), s);
    return std::tuple(direct ? 0 : product_cost(space, storage, a->rows(), s), s.half_bandwidth);
  };
  if (forced || rank(candidate) < rank(structure)) {
    layout.rows = permuted(*a, position);
    layout.position = std::move(position);
    structure = std::move(candidate);
  }
}

void check_modes(const SmoothModes& modes, std::int64_t rows) {
  const int block = modes.block_size;
  require(block >= 1 && block <= 3, "the block size must be 1, 2 or 3", block);
  if (rows % block != 0) {
    throw std::invalid_argument("the matrix has " + std::to_string(rows) +
                                " rows, which is no multiple of the block size " +
                                std::to_string(block));
  }
  const Array<const double>& vectors = modes.near_null_vectors;
  if (!vectors.empty() && (vectors.rows() != rows || vectors.columns() > block * (block + 1) / 2)) {
    throw std::invalid_argument("the near-null vectors are " + shape_of(vectors) + ", but need " +
                                std::to_string(rows) +
                                " rows and at most 1, 3 or 6 columns for a block size of 1, 2 or "
                                "3; the block size is " +
                                std::to_string(block));
  }
}

/// Refuses an unsymmetric matrix if the options need symmetry.
bool is_symmetric(const HostRows& rows, const LinearOptions& options) {
  const std::optional<UnsymmetricMatrix> asymmetry = find_asymmetry(rows);
  if (asymmetry && !takes_unsymmetric(options)) throw UnsymmetricMatrix(*asymmetry);
  return reduced<std::int64_t>(options.communicator, Reduce::max, asymmetry ? 1 : 0) == 0;
}

/// Narrows a structure to the block of `rows` rows that hold this share of its nonzeros.
void keep_block(Structure& structure, std::int64_t rows, double share) {
  std::erase_if(structure.offsets, [&](std::int64_t offset) { return offset >= rows; });
  const bool full = structure.offsets.empty();
  structure.half_bandwidth =
      full ? std::min(structure.half_bandwidth, rows - 1) : structure.offsets.back();
  structure.diagonals = full ? structure.half_bandwidth + 1 : std::ssize(structure.offsets);
  structure.nonzeros *= share;
}

int count_right_hand_sides(const LinearProblem& problem, std::int64_t rows) {
  std::int64_t columns = 0;
  if (const auto* given = std::get_if<std::span<const double>>(&problem.rhs)) {
    const auto size = static_cast<std::int64_t>(given->size());
    columns = size % rows == 0 ? size / rows : 0;
  } else {
    columns = std::get<KnownSolution>(problem.rhs).columns;
  }
  if (columns < 1 || columns > INT_MAX) {
    throw std::invalid_argument("the right-hand side must be one or more columns of " +
                                std::to_string(rows) + " rows");
  }
  const auto guess = static_cast<std::int64_t>(problem.initial_guess.size());
  if (guess != 0 && (guess % rows != 0 || guess / rows != columns)) {
    throw std::invalid_argument("the initial guess has " + std::to_string(guess) +
                                " entries, but the right-hand side is " + std::to_string(rows) +
                                " x " + std::to_string(columns));
  }
  return static_cast<int>(columns);
}

/// The caller's arrays, which the host holds beside the solver's own.
double given_bytes(const LinearProblem& problem, const LinearPlan& plan, const Structure& own) {
  auto bytes = static_cast<double>(problem.initial_guess.size_bytes());
  if (const auto* b = std::get_if<std::span<const double>>(&problem.rhs))
    bytes += static_cast<double>(b->size_bytes());
  const bool used_in_place = plan.storage == Storage::csr && !plan.reordered;
  if (std::holds_alternative<CsrSpans>(problem.matrix) && !used_in_place)
    bytes += 12 * own.nonzeros * (plan.reordered && plan.storage != Storage::csr ? 2 : 1);
  return bytes;
}

/// Chooses the storage of this rank's block, and refuses what cannot fit.
void settle_storage(Space space, const LinearProblem& problem, const LinearOptions& options,
                    Structure structure, Layout& layout) {
  LinearPlan& plan = layout.plan;
  const Communicator& comm = options.communicator;
  const std::int64_t rows = layout.share.size();
  plan.storage = !plan.symmetric && options.storage == Storage::automatic
                     ? Storage::csr
                     : choose_storage(space, options.storage, rows, structure);
  double bytes =
      solve_bytes(space, plan.storage, options.solver, rows, structure, plan.right_hand_sides);
  if (space == Space::openmp) bytes += given_bytes(problem, plan, structure);
  plan.bytes = reduced(comm, Reduce::max, bytes);
  require_memory(
      space, plan.bytes,
      "a solve of " + std::to_string(plan.rows) + " rows " +
          (plan.storage == Storage::csr ? "in CSR storage"
                                        : "and " + std::to_string(plan.diagonals) + " diagonals"),
      comm);
  if (options.solver.method == Method::cholesky && structure.half_bandwidth > widest_own_band)
    check_band_size(rows, structure.half_bandwidth);
  if (plan.storage == Storage::csr && structure.nonzeros > INT_MAX) {
    throw std::length_error("CSR storage holds at most 2147483647 entries, not " +
                            std::to_string(static_cast<std::int64_t>(structure.nonzeros)) +
                            "; use a band storage");
  }
  // These copy the matrix, or each of its triangles, into CSR storage.
  const Preconditioning kind = options.solver.preconditioner;
  const double copied = kind == Preconditioning::amg ? structure.nonzeros
                        : kind == Preconditioning::ic0
                            ? (structure.nonzeros - static_cast<double>(rows)) / 2
                            : 0;
  if (options.solver.method == Method::cg && copied > INT_MAX) {
    throw std::length_error("the preconditioner holds at most 2147483647 entries, not " +
                            std::to_string(static_cast<std::int64_t>(copied)) +
                            "; use jacobi, or more ranks");
  }

  layout.offsets = std::move(structure.offsets);
  if (layout.offsets.empty() && plan.storage != Storage::csr) {
    layout.offsets.resize(structure.diagonals);
    std::iota(layout.offsets.begin(), layout.offsets.end(), 0);
  }
}

}  // namespace

std::vector<int> reverse_cuthill_mckee(std::span<const int> offsets, std::span<const int> columns) {
  using Device = Kokkos::Device<Host, Kokkos::HostSpace>;
  using Indices = Vector<Host, const int>;
  return download(
      Host{},
      KokkosGraph::Experimental::graph_rcm<Device, Indices, Indices, Vector<Host, int>>(
          Indices(offsets.data(), offsets.size()), Indices(columns.data(), columns.size())));
}

Layout choose_layout(Space space, const LinearProblem& problem, const LinearOptions& options) {
  const Kokkos::Profiling::ScopedRegion region("sheaf::linear::plan");
  Layout layout;
  layout.rows = checked_rows(problem.matrix);
  LinearPlan& plan = layout.plan;
  plan.rows = std::visit([](const auto& a) { return a.rows(); }, layout.rows);
  plan.right_hand_sides = count_right_hand_sides(problem, plan.rows);
  const Communicator& comm = options.communicator;
  check_modes(options.modes, plan.rows);
  plan.symmetric = is_symmetric(layout.rows, options);
  const int block = options.modes.block_size;
  if (plan.rows / block < comm.size()) {
    throw std::invalid_argument("the matrix has " + std::to_string(plan.rows) +
                                " rows, fewer than the " + std::to_string(comm.size()) + " ranks");
  }
  const Share nodes = share_of(plan.rows / block, comm);
  layout.share = {nodes.begin * block, nodes.end * block};
  const std::int64_t rows = layout.share.size();
  // The structure of a stored matrix is that of the rank's rows; of a generated one, of them all.
  auto* stored = std::get_if<CsrMatrix<Host>>(&layout.rows);
  if (stored != nullptr && comm.size() > 1) *stored = only_rows(*stored, layout.share);
  Structure structure = std::visit([](const auto& a) { return structure_of(a); }, layout.rows);
  plan.given_half_bandwidth = reduced(comm, Reduce::max, structure.half_bandwidth);

  reorder(space, options, layout, structure);
  plan.reordered = !layout.position.empty();
  plan.half_bandwidth = reduced(comm, Reduce::max, structure.half_bandwidth);
  plan.diagonals = reduced(comm, Reduce::max, structure.diagonals);
  const double nonzeros =
      reduced(comm, stored != nullptr ? Reduce::sum : Reduce::max, structure.nonzeros);
  keep_block(structure, rows, stored != nullptr ? 1 : 1.0 / comm.size());

  plan.nonzeros = static_cast<std::int64_t>(nonzeros);
  settle_storage(space, problem, options, std::move(structure), layout);
  return layout;
}

bool takes_unsymmetric(const LinearOptions& options) {
  const Method method = options.solver.method;
  return (method == Method::gmres || may_factor_sparse(method)) &&
         options.storage != Storage::half_band;
}

Layout layout_as_given(Space space, std::int64_t rows, bool symmetric, Structure structure,
                       const LinearOptions& options) {
  Layout layout;
  LinearPlan& plan = layout.plan;
  check_modes(options.modes, rows);
  plan.rows = rows;
  plan.symmetric = symmetric;
  plan.nonzeros = static_cast<std::int64_t>(structure.nonzeros);
  plan.right_hand_sides = 1;
  plan.given_half_bandwidth = plan.half_bandwidth = structure.half_bandwidth;
  plan.diagonals = structure.diagonals;
  layout.share = share_of(rows, options.communicator);
  settle_storage(space, {}, options, std::move(structure), layout);
  return layout;
}

}  // namespace sheaf::detail
