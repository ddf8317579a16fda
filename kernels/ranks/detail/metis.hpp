#pragma once

#include <vector>

namespace sheaf::detail {

/// A symmetric graph without loops, in compressed rows.
struct CostedGraph {
  std::vector<int> vertex_weights;
  std::vector<int> offsets;
  std::vector<int> neighbours;
  std::vector<int> edge_weights;
};

/// The part of each vertex: the parts weigh about the same, and the edges between them little.
/// A part of a tiny graph may be empty. Only in a build with MPI.
std::vector<int> partition_graph(const CostedGraph& graph, int parts);

/// Where each vertex goes in an order that keeps a factor sparse. The weights are not read. Only in
/// a build with MPI or MUMPS.
std::vector<int> nested_dissection(const CostedGraph& graph);

}  // namespace sheaf::detail
