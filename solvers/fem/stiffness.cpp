// Each thread owns a run of nodes, and gathers their rows from the cells around them, so there are
// no atomics and no colouring. On a device the run is one node. On the host it is long, and most
// cells are visited once for all their nodes.

#include "sheaf/solvers/fem/detail/assembly.hpp"
#include "sheaf/solvers/fem/detail/cell_geometry.hpp"
#include "sheaf/solvers/fem/detail/laws.hpp"

namespace sheaf::detail {

/// Rows is how many of a cell's nodes one thread may own.
template <class Shape, int Components, int Rows>
struct GatherStiffness {
  static constexpr int dim = Shape::dimension;
  static constexpr int size = Shape::nodes;
  using Block = Small<Components, Components>;

  Cells cells;
  const double* points;
  const std::uint8_t* flags;
  const int* around_offsets;
  const int* around;
  const int* offsets;
  const int* columns;
  MaterialTable materials;
  Rule straight;
  Rule curved;
  double scale;
  double* values;
  int nodes;
  int run;

  KOKKOS_FUNCTION void operator()(std::int64_t thread) const {
    const auto begin = static_cast<int>(thread * run);
    const int end = Rows == 1 ? begin + 1 : begin + Kokkos::min(run, nodes - begin);
    for (int node = begin; node < end; ++node) {
      for (int k = around_offsets[node]; k < around_offsets[node + 1]; ++k) {
        const int cell = around[k];
        if (!cells.holds(cell)) continue;
        bool visited = false;  // from an earlier node of the run
        for (int a = 0; Rows > 1 && a < size; ++a) {
          visited |=
              static_cast<unsigned>(cells[cell][a] - begin) < static_cast<unsigned>(node - begin);
        }
        if (!visited) add_cell(cell, node, end);
      }
    }
  }

  /// Adds the rows of the cell's nodes in [begin, end).
  KOKKOS_FORCEINLINE_FUNCTION void add_cell(int cell, int begin, int end) const {
    typename Shape::Geometry g(points, cells[cell]);
    const bool varies = !g.linear_simplex && (flags[cell] & curved_cell) != 0;
    // The further points of the curved rule would come near to where a Jacobian is zero.
    const Rule& rule = varies && (flags[cell] & tangled_cell) == 0 ? curved : straight;
    const int only = Rows == 1 ? g.position_of(begin) : 0;

    // The integral of grad(a) . grad(b), or for elasticity of their outer product.
    Block sums[Rows][size];
    for (int q = 0; q < (g.linear_simplex ? 1 : rule.points); ++q) {
      if (q == 0 || varies) g.visit(rule, q);
      const double weight = rule.weights[q] * Kokkos::abs(g.determinant) * scale;
      Small<1, dim> own[Rows];
      for (int r = 0; r < Rows; ++r) own[r] = g.gradient(rule, q, only + r);
      for (int b = 0; b < size; ++b) {
        Small<1, dim> other = Rows == 1 ? g.gradient(rule, q, b) : own[b % Rows];
        for (double& entry : other.data) entry *= weight;
        for (int r = 0; r < Rows; ++r) {
          if constexpr (Components == 1) {
            sums[r][b].add_product(own[r], other.transposed());
          } else {
            sums[r][b].add_product(own[r].transposed(), other);
          }
        }
      }
    }
    for (int r = 0; r < Rows; ++r) {
      const int node = Rows == 1 ? begin : g.nodes[r];
      if (node >= begin && node < end) add_row(node, g.nodes, sums[r], materials[cell]);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_row(int node, const int* others, const Block* sums,
                                           const Moduli m) const {
    const int length = offsets[node + 1] - offsets[node];
    const int* row = columns + offsets[node];
    double* rows = values + std::int64_t{offsets[node]} * Components * Components;
    // The binary searches go in step, so that their loads overlap.
    int places[size] = {};
    for (int count = length; count > 1; count -= count / 2) {
      for (int b = 0; b < size; ++b)
        places[b] += count / 2 & -static_cast<int>(row[places[b] + count / 2] <= others[b]);
    }
    for (int b = 0; b < size; ++b) {
      double* block = rows + places[b] * Components;
      double trace = 0;
      for (int r = 0; r < Components; ++r) trace += sums[b](r, r);
      for (int r = 0; r < Components; ++r) {
        for (int c = 0; c < Components; ++c) {
          const double shear = Components == 1 ? 0 : m.mu * (sums[b](c, r) + (r == c ? trace : 0));
          block[r * length * Components + c] += m.lambda * sums[b](r, c) + shear;
        }
      }
    }
  }
};

template <class Exec>
CsrMatrix<Exec> expand_pattern(const Exec& exec, const Graph<Exec>& graph, int components) {
  if (components == 1) return {graph.offsets, graph.columns, {}};
  const int n = components;
  const std::int64_t entries = std::int64_t{graph.entries()} * n * n;
  const std::int64_t rows = std::int64_t{graph.rows()} * n;
  const auto offsets = allocate<int>(exec, "sheaf::CsrMatrix::row_offsets", rows + 1);
  const auto columns = allocate<int>(exec, "sheaf::CsrMatrix::columns", entries);
  Kokkos::parallel_for(
      "sheaf::Fem::expand_pattern", Range<Exec>(exec, 0, rows), KOKKOS_LAMBDA(std::int64_t row) {
        const int begin = graph.offsets(row / n);
        const int end = graph.offsets(row / n + 1);
        int next = offsets(row) = n * (n * begin + static_cast<int>(row % n) * (end - begin));
        for (int k = begin; k < end; ++k) {
          for (int c = 0; c < n; ++c) columns(next++) = n * graph.columns(k) + c;
        }
        if (row + 1 == rows) offsets(rows) = next;
      });
  return {offsets, columns, {}};
}

template <class Exec>
void add_stiffness(DeviceMesh<Exec>& mesh, const Graph<Exec>& around, const Graph<Exec>& graph,
                   const FemProblem& problem, const StiffnessOptions& options,
                   const Vector<Exec>& values) {
  const auto moduli = upload(mesh.exec, "sheaf::Fem::moduli", moduli_of(problem));
  const bool elastic = components_of(problem.physics) > 1;
  const int run =
      is_host<Exec> ? static_cast<int>(ceil_div(mesh.node_count, mesh.exec.concurrency())) : 1;
  for (const Cells& cells : mesh.parts) {
    const Reference& element = reference(cells.element);
    if (!element.has_tuned_kernels()) continue;
    const auto rule = [&](bool curved) {
      if (formulation_of(problem, 0, cells.element) == Formulation::reduced)
        return mesh.rule(cells.element, 2);
      const bool chosen = options.quadrature > 0 && cells.size > cells.dimension + 1;
      return mesh.rule(cells.element,
                       chosen ? options.quadrature : stiffness_points(element, curved, elastic));
    };
    const auto launch = [&](auto kernel) {
      kernel = {cells,
                mesh.points.data(),
                mesh.flags.data(),
                around.offsets.data(),
                around.columns.data(),
                graph.offsets.data(),
                graph.columns.data(),
                {moduli.data(), mesh.materials.data(), mesh.sole_material},
                rule(false),
                rule(true),
                options.scale,
                values.data(),
                mesh.node_count,
                run};
      Kokkos::parallel_for("sheaf::Fem::stiffness",
                           Range<Exec>(mesh.exec, 0, ceil_div(mesh.node_count, run)), kernel);
    };
    with_shape(cells, [&](auto shape) {
      using Shape = decltype(shape);
      constexpr int rows = is_host<Exec> ? Shape::nodes : 1;
      elastic ? launch(GatherStiffness<Shape, Shape::dimension, rows>{})
              : launch(GatherStiffness<Shape, 1, rows>{});
    });
  }
  mesh.exec.fence();
}

template CsrMatrix<Instance> expand_pattern(const Instance&, const Graph<Instance>&, int);
template void add_stiffness(DeviceMesh<Instance>&, const Graph<Instance>&, const Graph<Instance>&,
                            const FemProblem&, const StiffnessOptions&, const Vector<Instance>&);

}  // namespace sheaf::detail
