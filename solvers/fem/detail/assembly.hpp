#pragma once

#include <array>

#include "sheaf/kernels/csr_matrix.hpp"
#include "sheaf/kernels/detail/search.hpp"
#include "sheaf/solvers/fem/detail/device_mesh.hpp"

namespace sheaf::detail {

// stiffness.cpp

/// The pattern of the scalar matrix with `components` unknowns at each node, without values.
template <class Exec>
CsrMatrix<Exec> expand_pattern(const Exec& exec, const Graph<Exec>& graph, int components);

/// A matrix in expand_pattern's layout.
template <class Exec>
struct BlockRows {
  Graph<Exec> graph;
  int n;
  double* values;

  /// The first entry of a block; its rows are `stride` apart.
  [[nodiscard]] KOKKOS_FUNCTION double* block(int row, int column) const {
    const int begin = graph.offsets(row);
    return values + std::int64_t{begin} * n * n +
           (find_entry(graph.offsets, graph.columns, row, column) - begin) * n;
  }
  [[nodiscard]] KOKKOS_FUNCTION int stride(int row) const {
    return (graph.offsets(row + 1) - graph.offsets(row)) * n;
  }
};

struct StiffnessOptions {
  int quadrature;  ///< As in FemOptions.
  double scale;
  bool on_teams = false;  ///< Takes the device's kernel on the host too, to test it.
};

/// Adds the stiffness to `values`, which follow expand_pattern. It is for plain materials, and
/// leaves out the cells that have no tuned kernels.
template <class Exec>
void add_stiffness(DeviceMesh<Exec>& mesh, const Graph<Exec>& around, const Graph<Exec>& graph,
                   const FemProblem& problem, const StiffnessOptions& options,
                   const Vector<Exec>& values);

// recovery.cpp

/// FemState::derived for the nodal values u.
template <class Exec>
std::vector<double> recover(DeviceMesh<Exec>& mesh, const Graph<Exec>& around,
                            const FemProblem& problem, const Vector<Exec>& u);

// integrals.cpp: cells of any dimension, and fields that may vary.

/// scale * field at some time.
struct Density {
  const Field& field;
  double time;
  double scale;
  int points = 0;  ///< Per axis; 0 takes enough.
};

/// Where a load goes in a vector with `components` entries per node.
struct LoadTarget {
  double* vector;  ///< Null to get only the total.
  int components;
  int component;  ///< Or -1: along the normal of faces.
};

/// Adds the integral of the density times each shape function, and returns the total by component
/// over the rank's own nodes.
template <class Exec>
std::array<double, 3> add_load(DeviceMesh<Exec>& mesh, const Cells& cells, const Density& density,
                               const LoadTarget& target);

/// Adds the integral of the density times each pair of shape functions, for one unknown per node.
template <class Exec>
void add_mass(DeviceMesh<Exec>& mesh, const Cells& cells, const Density& density,
              const Graph<Exec>& graph, const Vector<Exec>& values, bool lumped = false);

/// Adds each entry of a scalar matrix, times n x n weights, to its block in expand_pattern's
/// layout.
template <class Exec>
void add_to_blocks(const Exec& exec, const Graph<Exec>& graph, const Vector<Exec>& scalar,
                   const std::array<Point, 3>& weights, int n, const Vector<Exec>& values);

struct MaterialTable {
  const Moduli* moduli;
  const int* of_cell;  ///< May be null.
  int sole;

  KOKKOS_FUNCTION const Moduli& operator[](int cell) const {
    return moduli[of_cell == nullptr ? sole : of_cell[cell]];
  }
};

}  // namespace sheaf::detail
