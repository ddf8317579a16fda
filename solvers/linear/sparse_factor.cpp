#include "sheaf/solvers/linear/detail/sparse_factor.hpp"

#include <climits>
#include <numeric>
#include <utility>

#include "sheaf/kernels/ranks/detail/collectives.hpp"
#include "sheaf/kernels/ranks/detail/metis.hpp"
#include "sheaf/solvers/detail/memory.hpp"
#include "sheaf/solvers/linear/detail/costs.hpp"

namespace sheaf::detail {
namespace {

/// On fewer nodes, minimum fill is about as good, and much quicker.
constexpr double fewest_to_dissect = 5000;

/// The nodes that an entry joins, either way round, on the first rank.
CostedGraph node_graph(const SystemTraits& traits, const Triplets& entries) {
  const int block = traits.block;
  const auto nodes = static_cast<int>(traits.rows / block);
  struct Edge {
    int from;
    int to;
  };
  std::vector<Edge> edges;
  std::vector<int> seen_from(nodes, -1);
  for (std::size_t k = 0; k < entries.rows.size(); ++k) {
    const Edge edge{(entries.rows[k] - 1) / block, (entries.columns[k] - 1) / block};
    if (edge.from != edge.to && std::exchange(seen_from[edge.to], edge.from) != edge.from)
      edges.push_back(edge);
  }
  edges = gathered(traits.comm, std::move(edges), 0);
  if (edges.size() > INT_MAX / 2)
    throw std::length_error("a matrix to be factored joins at most 1073741823 pairs of nodes");

  CostedGraph graph;
  std::vector<int>& offsets = graph.offsets;
  offsets.assign(nodes + 1, 0);
  for (const auto [from, to] : edges) ++offsets[from], ++offsets[to];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  graph.neighbours.resize(2 * edges.size());
  for (const auto [from, to] : edges) {
    graph.neighbours[--offsets[from]] = to;
    graph.neighbours[--offsets[to]] = from;
  }
  std::ranges::fill(seen_from, -1);
  int kept = 0;
  for (int i = 0; i < nodes; ++i) {
    for (int k = std::exchange(offsets[i], kept); k < offsets[i + 1]; ++k) {
      if (const int j = graph.neighbours[k]; std::exchange(seen_from[j], i) != i)
        graph.neighbours[kept++] = j;
    }
  }
  offsets[nodes] = kept;
  graph.neighbours.resize(kept);
  return graph;
}

/// As Mumps::analyse takes it. The other ranks get only whether there is one.
std::vector<int> fill_order(const SystemTraits& traits, const Triplets& entries) {
  // With zeros on its diagonal, an unsymmetric matrix first needs its columns matched to rows.
  if (traits.rows < fewest_to_dissect * traits.block || !(traits.symmetric || traits.full_diagonal))
    return {};
  const CostedGraph graph = node_graph(traits, entries);
  if (reduced(traits.comm, Reduce::max, std::int64_t{graph.offsets.back()}) == 0) return {};
  if (traits.comm.rank() > 0) return {0};
  std::vector<int> position;
  for (const int place : nested_dissection(graph)) {
    for (int c = 1; c <= traits.block; ++c) position.push_back(place * traits.block + c);
  }
  return position;
}

}  // namespace

SparseFactor::SparseFactor(SystemTraits traits, std::function<Triplets()> entries,
                           std::shared_ptr<FillOrder> order)
    : traits_(std::move(traits)),
      source_(std::move(entries)),
      order_(order ? std::move(order) : std::make_shared<FillOrder>()),
      pivoting_(traits_.maybe_definite ? Pivoting::none
                : traits_.symmetric    ? Pivoting::symmetric
                                       : Pivoting::general) {}

void SparseFactor::analyse(bool keeps) {
  if (traits_.rows > INT_MAX)
    throw std::length_error("a sparse factor has at most 2147483647 rows");
  mumps_.emplace(traits_.comm, static_cast<std::int64_t>(traits_.rows), pivoting_);
  if (entries_.rows.empty()) {
    require_more_on_each(Space::openmp, 16 * traits_.nonzeros / traits_.comm.size(),
                         "ordering the matrix for a factor", traits_.comm);
    entries_ = source_();
  }
  const auto analyse_in = [&](std::span<const int> position) {
    const int block = traits_.full_diagonal ? traits_.block : 1;
    if (mumps_->analyse(entries_, position, block, keeps)) return;
    release();
    throw SingularMatrix("whatever its values, some rows have entries in too few columns");
  };
  // METIS takes longer than the whole factor of most plane or banded systems. Nodes of several
  // unknowns make it cheap.
  const bool tries_minimum_fill = !*order_ && traits_.block == 1;
  if (tries_minimum_fill) {
    analyse_in({});
    if (factor_cost(traits_, mumps_->size()) < 1.5 * analysis_cost(traits_)) order_->emplace();
  }
  if (!*order_) *order_ = fill_order(traits_, entries_);
  if (!tries_minimum_fill || !(*order_)->empty()) analyse_in(**order_);
  size_ = mumps_->size();
  size_->bytes +=
      16 * reduced(traits_.comm, Reduce::max, static_cast<double>(entries_.rows.size()));
}

FactorSize SparseFactor::predict() {
  if (!size_) analyse(true);
  return *size_;
}

void SparseFactor::release() {
  mumps_.reset();
  entries_ = {};
}

void SparseFactor::factor(bool keeps) {
  if (!mumps_) analyse(keeps);
  require_more_on_each(Space::openmp, size_->bytes, "the sparse factor", traits_.comm);
  const bool factored = mumps_->factor(entries_);
  if (pivoting_ == Pivoting::none && (!factored || negative_pivots() > 0)) {
    mumps_.reset();
    if (traits_.definite) throw NotPositiveDefinite("a Cholesky pivot", -1);
    pivoting_ = Pivoting::symmetric;
    return factor(keeps);
  }
  entries_ = {};
  if (factored) return;
  release();
  throw SingularMatrix("a pivot is zero, so some rows are combinations of others");
}

Factorization SparseFactor::kind() const {
  if (pivoting_ == Pivoting::general) return Factorization::lu;
  return pivoting_ == Pivoting::none ? Factorization::llt : Factorization::ldlt;
}

void SparseFactor::solve(std::span<double> own, int columns, bool transposed) {
  const Communicator& comm = traits_.comm;
  if (comm.size() == 1) return mumps_->solve(own.data(), columns, transposed);
  const std::int64_t rows = std::ssize(own) / columns;
  const std::vector<std::int64_t> starts = starts_of(comm, rows);
  std::vector<double> whole(comm.rank() == 0 ? starts.back() * columns : 0);
  const auto column = [&](int c) { return whole.empty() ? nullptr : &whole[c * starts.back()]; };
  for (int c = 0; c < columns; ++c)
    gather_items(comm, own.data() + c * rows, column(c), starts, sizeof(double), 0);
  mumps_->solve(whole.data(), columns, transposed);
  Transfers transfers(comm);
  for (int c = 0; c < columns; ++c) {
    transfers.receive(0, own.data() + c * rows, rows * sizeof(double));
    for (int r = 0; comm.rank() == 0 && r < comm.size(); ++r)
      transfers.send(r, column(c) + starts[r], (starts[r + 1] - starts[r]) * sizeof(double));
  }
  transfers.wait();
}

}  // namespace sheaf::detail
