#include "sheaf/solvers/fem/detail/node_order.hpp"

#include <algorithm>
#include <numeric>

#include "sheaf/solvers/linear/detail/ordering.hpp"
#include "sheaf/solvers/linear/detail/sparse_factor.hpp"

namespace sheaf::detail {
namespace {

std::int64_t half_bandwidth(const NodeGraph& graph, const std::vector<int>& position) {
  int width = 0;
  for (int i = 0; i < graph.nodes(); ++i) {
    for (int k = graph.offsets[i]; k < graph.offsets[i + 1]; ++k)
      width = std::max(width, position[graph.columns[k]] - position[i]);
  }
  return width;
}

/// On a brick this halves the band of Cuthill-McKee, whose fronts bend round a corner.
std::vector<int> sweep(std::span<const double> points, int nodes, int axis) {
  std::vector<int> order(nodes);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int64_t node) { return points[3 * node + axis]; });
  std::vector<int> position(nodes);
  for (int k = 0; k < nodes; ++k) position[order[k]] = k;
  return position;
}

}  // namespace

void NodeGraph::keep(int count) {
  int kept = 0;
  for (int i = 0, k = 0; i < count; ++i) {
    for (; k < offsets[i + 1]; ++k) {
      if (columns[k] < count) columns[kept++] = columns[k];
    }
    offsets[i + 1] = kept;
  }
  offsets.resize(count + 1);
  columns.resize(kept);
}

FactorOrder narrowest_order(const NodeGraph& graph, std::span<const double> points,
                            int components) {
  std::vector<int> best(graph.nodes());
  std::iota(best.begin(), best.end(), 0);
  const std::int64_t given = half_bandwidth(graph, best);
  std::int64_t least = given;
  const auto consider = [&](std::vector<int> position) {
    const std::int64_t width = half_bandwidth(graph, position);
    if (width >= least) return;
    least = width;
    best = std::move(position);
  };
  consider(reverse_cuthill_mckee(graph.offsets, graph.columns));
  for (int axis = 0; axis < 3; ++axis) consider(sweep(points, graph.nodes(), axis));

  FactorOrder order{{}, (least + 1) * components - 1};
  if (least == given) return order;
  order.position.reserve(best.size() * components);
  for (const int place : best) {
    for (int c = 0; c < components; ++c) order.position.push_back(place * components + c);
  }
  return order;
}

std::int64_t occupied_diagonals(const NodeGraph& graph, int components) {
  std::vector<bool> occupied(static_cast<std::size_t>(graph.nodes()) * components);
  for (int i = 0; i < graph.nodes(); ++i) {
    for (int k = graph.offsets[i]; k < graph.offsets[i + 1]; ++k) {
      const int middle = (graph.columns[k] - i) * components;
      for (int d = std::max(middle - components + 1, 0); d < middle + components; ++d)
        occupied[d] = true;
    }
  }
  return std::count(occupied.begin(), occupied.end(), true);
}

double planned_factor_bytes(const NodeGraph& graph, const Ghosts& nodes, const SystemTraits& system,
                            const SolverOptions& options) {
  const int block = system.block;
  const auto front_width = [&] {
    NodeGraph own = graph;
    own.keep(static_cast<int>(nodes.own()));
    const std::int64_t front = block * typical_front(own.offsets, own.columns, 1);
    return static_cast<double>(reduced(system.comm, Reduce::max, front));
  };
  SparseFactor factor(system, [&] {
    Triplets pattern;
    for (int row = 0; row < nodes.own() * block; ++row) {
      const auto i = static_cast<int>(nodes.first() * block + row);
      for (int k = graph.offsets[row / block]; k < graph.offsets[row / block + 1]; ++k) {
        const auto first = static_cast<int>(nodes.id_at(graph.columns[k]) * block);
        for (int j = first; j < std::min(first + block, i + 1); ++j) {
          pattern.rows.push_back(i + 1);
          pattern.columns.push_back(j + 1);
        }
      }
    }
    return pattern;
  });
  return planned_factor_bytes(system, options, front_width, [&] { return factor.predict(); });
}

}  // namespace sheaf::detail
