#pragma once

// The band and the factor of the matrix, known from the mesh before it is assembled.

#include <cstdint>
#include <span>
#include <vector>

#include "sheaf/kernels/ranks/detail/ghosts.hpp"
#include "sheaf/solvers/linear/detail/method_choice.hpp"

namespace sheaf::detail {

/// For each node, the nodes that share a cell with it.
struct NodeGraph {
  std::vector<int> offsets;
  std::vector<int> columns;

  [[nodiscard]] int nodes() const { return static_cast<int>(offsets.size()) - 1; }

  /// Drops all nodes from `count` on.
  void keep(int count);
};

struct FactorOrder {
  std::vector<int> position;  ///< Of each unknown; empty if the given order is the narrowest.
  std::int64_t half_bandwidth = 0;
};

/// The narrowest of the given order, reverse Cuthill-McKee and a sweep along each axis.
FactorOrder narrowest_order(const NodeGraph& graph, std::span<const double> points, int components);

/// On and above the main one, in the given order.
std::int64_t occupied_diagonals(const NodeGraph& graph, int components);

/// As that of a linear system. The graph's columns are places among `nodes`.
double planned_factor_bytes(const NodeGraph& graph, const Ghosts& nodes, const SystemTraits& system,
                            const SolverOptions& options);

}  // namespace sheaf::detail
