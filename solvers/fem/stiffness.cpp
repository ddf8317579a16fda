// Each node gathers its own rows from the cells around it. That repeats a cell's geometry for each
// of its nodes, but needs no atomics or colouring, and gives the same sums in every run.

#include "sheaf/kernels/detail/search.hpp"
#include "sheaf/solvers/fem/detail/assembly.hpp"
#include "sheaf/solvers/fem/detail/cell_geometry.hpp"

namespace sheaf::detail {

template <class Shape, int Components>
struct GatherStiffness {
  static constexpr int dim = Shape::dimension;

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

  KOKKOS_FUNCTION void operator()(std::int64_t node) const {
    const int begin = offsets[node];
    const int length = offsets[node + 1] - begin;
    double* rows = values + std::int64_t{begin} * Components * Components;
    for (int k = around_offsets[node]; k < around_offsets[node + 1]; ++k) {
      const int cell = around[k];
      if (!cells.holds(cell)) continue;
      typename Shape::Geometry g(points, cells[cell]);
      const int a = g.position_of(static_cast<int>(node));
      const bool varies = !g.linear_simplex && (flags[cell] & curved_cell) != 0;
      const Rule& rule = varies ? curved : straight;

      // The integral of grad(a) . grad(b), or for elasticity of their outer product.
      Small<Components, Components> sums[Shape::nodes];
      for (int q = 0; q < (g.linear_simplex ? 1 : rule.points); ++q) {
        if (q == 0 || varies) g.visit(rule, q);
        Small<dim, 1> own = g.gradient(rule, q, a).transposed();
        for (double& entry : own.data)
          entry *= rule.weights[q] * Kokkos::abs(g.determinant) * scale;
        if constexpr (Components == 1) {
          const Small<dim, 1> pulled = g.inverse * own;
          for (int b = 0; b < Shape::nodes; ++b) {
            for (int d = 0; d < dim; ++d)
              sums[b].data[0] += g.slope(rule, q, b, d) * pulled.data[d];
          }
        } else {
          for (int b = 0; b < Shape::nodes; ++b) sums[b].add_product(own, g.gradient(rule, q, b));
        }
      }

      const Moduli m = materials[cell];
      for (int b = 0; b < Shape::nodes; ++b) {
        double* block =
            rows + (last_at_most(columns, begin, begin + length, g.nodes[b]) - begin) * Components;
        double trace = 0;
        for (int r = 0; r < Components; ++r) trace += sums[b](r, r);
        for (int r = 0; r < Components; ++r) {
          for (int c = 0; c < Components; ++c) {
            const double shear =
                Components == 1 ? 0 : m.mu * (sums[b](c, r) + (r == c ? trace : 0));
            block[r * length * Components + c] += m.lambda * sums[b](r, c) + shear;
          }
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

/// Gauss points per axis. Straight cells are integrated exactly. On others the integrand is
/// rational, and more points bring it near the limit; but elastic quadrangles and hexahedra keep
/// the usual full rule, with which their results are published.
inline int stiffness_points(const Reference& element, bool curved, bool elastic) {
  const int exact = exact_points(element);
  if (!curved || (elastic && !element.simplex)) return exact;
  return exact + 2;
}

template <class Exec>
void add_stiffness(DeviceMesh<Exec>& mesh, const Graph<Exec>& around, const Graph<Exec>& graph,
                   const FemProblem& problem, const StiffnessOptions& options,
                   const Vector<Exec>& values) {
  const auto moduli = upload(mesh.exec, "sheaf::Fem::moduli", moduli_of(problem));
  const bool elastic = components_of(problem.physics) > 1;
  for (const Cells& cells : mesh.parts) {
    const Reference& element = reference(cells.element);
    const auto rule = [&](bool curved) {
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
                values.data()};
      Kokkos::parallel_for("sheaf::Fem::stiffness", Range<Exec>(mesh.exec, 0, mesh.node_count),
                           kernel);
    };
    with_shape(cells, [&](auto shape) {
      using Shape = decltype(shape);
      elastic ? launch(GatherStiffness<Shape, Shape::dimension>{})
              : launch(GatherStiffness<Shape, 1>{});
    });
  }
  mesh.exec.fence();
}

template CsrMatrix<Instance> expand_pattern(const Instance&, const Graph<Instance>&, int);
template void add_stiffness(DeviceMesh<Instance>&, const Graph<Instance>&, const Graph<Instance>&,
                            const FemProblem&, const StiffnessOptions&, const Vector<Instance>&);

}  // namespace sheaf::detail
