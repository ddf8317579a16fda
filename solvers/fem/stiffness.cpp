// A thread gathers rows from the cells around their nodes, so there are no atomics and no
// colouring. On the host it has a long run of nodes, and visits most cells once for all of theirs.
// On a device it has one row, which it adds up in its team's scratch memory.

#include "sheaf/kernels/detail/device.hpp"
#include "sheaf/solvers/fem/detail/assembly.hpp"
#include "sheaf/solvers/fem/detail/cell_geometry.hpp"
#include "sheaf/solvers/fem/detail/laws.hpp"

namespace sheaf::detail {

struct StiffnessArguments {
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

  /// Calls visit(rule, q, weight) with the geometry at each Gauss point.
  template <class Geometry, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void integrate(int cell, Geometry& g, const Visit& visit) const {
    const bool varies = !g.linear_simplex && (flags[cell] & curved_cell) != 0;
    // The further points of the curved rule would come near to where a Jacobian is zero.
    const Rule& rule = varies && (flags[cell] & tangled_cell) == 0 ? curved : straight;
    for (int q = 0; q < (g.linear_simplex ? 1 : rule.points); ++q) {
      if (q == 0 || varies) g.visit(rule, q);
      visit(rule, q, rule.weights[q] * Kokkos::abs(g.determinant) * scale);
    }
  }
};

/// Where some nodes stand in a row. The binary searches go in step, so that their loads overlap.
template <int Size>
KOKKOS_FORCEINLINE_FUNCTION void find_places(const int* row, int length, const int* nodes,
                                             int (&places)[Size]) {
  for (int count = length; count > 1; count -= count / 2) {
    for (int b = 0; b < Size; ++b)
      places[b] += count / 2 & -static_cast<int>(row[places[b] + count / 2] <= nodes[b]);
  }
}

template <class Shape, int Components>
struct ThreadStiffness : StiffnessArguments {
  static constexpr int dim = Shape::dimension;
  static constexpr int size = Shape::nodes;
  using Block = Small<Components, Components>;

  int run;

  KOKKOS_FUNCTION void operator()(std::int64_t thread) const {
    const auto begin = static_cast<int>(thread * run);
    const int end = begin + Kokkos::min(run, nodes - begin);
    for (int node = begin; node < end; ++node) {
      for (int k = around_offsets[node]; k < around_offsets[node + 1]; ++k) {
        const int cell = around[k];
        if (!cells.holds(cell)) continue;
        bool visited = false;  // from an earlier node of the run
        for (int a = 0; a < size; ++a)
          visited |=
              static_cast<unsigned>(cells[cell][a] - begin) < static_cast<unsigned>(node - begin);
        if (!visited) add_cell(cell, node, end);
      }
    }
  }

  /// Adds the rows of the cell's nodes in [begin, end).
  KOKKOS_FORCEINLINE_FUNCTION void add_cell(int cell, int begin, int end) const {
    typename Shape::Geometry g(points, cells[cell]);
    // The integral of grad(a) . grad(b), or for elasticity of their outer product.
    Block sums[size][size];
    integrate(cell, g, [&](const Rule& rule, int q, double weight) {
      Small<1, dim> own[size];
      for (int a = 0; a < size; ++a) own[a] = g.gradient(rule, q, a);
      for (int b = 0; b < size; ++b) {
        Small<1, dim> other = own[b];
        for (double& entry : other.data) entry *= weight;
        for (int a = 0; a < size; ++a) {
          if constexpr (Components == 1) {
            sums[a][b].add_product(own[a], other.transposed());
          } else {
            sums[a][b].add_product(own[a].transposed(), other);
          }
        }
      }
    });
    for (int a = 0; a < size; ++a) {
      if (g.nodes[a] >= begin && g.nodes[a] < end)
        add_row(g.nodes[a], g.nodes, sums[a], materials[cell]);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_row(int node, const int* others, const Block* sums,
                                           const Moduli m) const {
    const int length = offsets[node + 1] - offsets[node];
    double* rows = values + std::int64_t{offsets[node]} * Components * Components;
    int places[size] = {};
    find_places(columns + offsets[node], length, others, places);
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

/// A team's rows lie side by side, so it reads their columns and writes their values in one sweep.
/// Rows that are too long for its scratch memory are added up where they are.
template <class Exec, class Shape, int Components>
struct TeamStiffness : StiffnessArguments {
  static constexpr int dim = Shape::dimension;
  static constexpr int size = Shape::nodes;
  static constexpr int block = Components * Components;

  int run;       ///< Nodes for each team.
  int capacity;  ///< Of its scratch memory, in entries of the graph.

  KOKKOS_FUNCTION void operator()(const Team<Exec>& team) const {
    const int first = team.league_rank() * run;
    const int count = Kokkos::min(run, nodes - first);
    const int begin = offsets[first];
    const int entries = offsets[first + count] - begin;
    double* target = values + std::int64_t{begin} * block;
    auto* sums = static_cast<double*>(
        team.team_shmem().get_shmem(capacity * (block * sizeof(double) + sizeof(int))));
    int* kept = reinterpret_cast<int*>(sums + capacity * block);
    const bool staged = entries <= capacity;
    const int staged_entries = staged ? entries : 0;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, staged_entries),
                         [&](int k) { kept[k] = columns[begin + k]; });
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, staged_entries * block),
                         [&](int k) { sums[k] = 0; });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count * Components), [&](int row) {
      const int node = first + row / Components;
      const int start = offsets[node] - begin;
      const int length = offsets[node + 1] - begin - start;
      add_row(node, row % Components, (staged ? kept : columns + begin) + start, length,
              (staged ? sums : target) + start * block + row % Components * length * Components);
    });
    team.team_barrier();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, staged_entries * block),
                         [&](int k) { target[k] += sums[k]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_row(int node, int component, const int* row, int length,
                                           double* entries) const {
    const int end = around_offsets[node + 1];
    for (int k = around_offsets[node]; k < end; ++k) {
      const int cell = load_constant(around + k);
      if (!cells.holds(cell)) continue;
      int own[size];
      load_run(cells[cell], own);
      typename Shape::Geometry g(points, own);
      const Moduli m = materials[cell];
      const int position = g.position_of(node);
      double sums[size][Components] = {};
      integrate(cell, g, [&](const Rule& rule, int q, double weight) {
        const Small<1, dim> mine = g.gradient(rule, q, position);
        double along = 0;
        for (int d = 0; d < dim; ++d) along = d == component ? mine.data[d] : along;
        for (int b = 0; b < size; ++b) {
          const Small<1, dim> other = g.gradient(rule, q, b);
          const double product = weight * (mine * other.transposed()).data[0];
          double across = 0;
          for (int d = 0; d < dim; ++d) across = d == component ? other.data[d] : across;
          for (int c = 0; c < Components; ++c) {
            sums[b][c] +=
                Components == 1
                    ? m.lambda * product
                    : weight * (m.lambda * along * other.data[c] + m.mu * across * mine.data[c]) +
                          (c == component ? m.mu * product : 0);
          }
        }
      });
      int places[size] = {};
      find_places(row, length, own, places);
      for (int b = 0; b < size; ++b) {
        for (int c = 0; c < Components; ++c) entries[places[b] * Components + c] += sums[b][c];
      }
    }
  }

  /// Four at a time where they are aligned, since each thread of a warp reads another line.
  KOKKOS_FORCEINLINE_FUNCTION static void load_run(const int* from, int (&to)[size]) {
    struct alignas(16) Four {
      int nodes[4];
    };
    for (int a = 0; a < size; a += 4) {
      Four four{};
      if constexpr (size % 4 == 0 && !is_host<Exec>) {
        four = reinterpret_cast<const Four*>(from)[a / 4];
      } else {
        for (int k = 0; k < 4 && a + k < size; ++k) four.nodes[k] = from[a + k];
      }
      for (int k = 0; k < 4 && a + k < size; ++k) to[a + k] = four.nodes[k];
    }
  }
};

template <class Shape, int Components, class Exec>
void launch_stiffness(const Exec& exec, const StiffnessArguments& given, int entries,
                      bool on_teams) {
  static const std::string label = "sheaf::Fem::stiffness";
  if constexpr (is_host<Exec>) {
    const auto run = static_cast<int>(ceil_div(given.nodes, exec.concurrency()));
    if (!on_teams)
      return Kokkos::parallel_for(label, Range<Exec>(exec, 0, ceil_div(given.nodes, run)),
                                  ThreadStiffness<Shape, Components>{given, run});
  }
  constexpr int entry_bytes = Components * Components * sizeof(double) + sizeof(int);
  constexpr int most_bytes = is_host<Exec> ? 32000 : 44000;  // what a team gets without asking
  const double length = 1.15 * entries / given.nodes + 1;
  int threads = 128;
  while (threads > 32 && threads * length * entry_bytes > most_bytes * Components) threads -= 32;
  const int run = threads / Components;
  const int capacity = std::min(static_cast<int>(run * length), most_bytes / entry_bytes);
  Kokkos::TeamPolicy<Exec, LightWeight, Kokkos::LaunchBounds<128>> teams(
      exec, ceil_div(given.nodes, run), is_host<Exec> ? 1 : threads);
  Kokkos::parallel_for(label,
                       teams.set_scratch_size(0, Kokkos::PerTeam(capacity * entry_bytes + 16)),
                       TeamStiffness<Exec, Shape, Components>{given, run, capacity});
}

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
    const StiffnessArguments given{cells,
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
                                   mesh.node_count};
    with_shape(cells, [&](auto shape) {
      using Shape = decltype(shape);
      elastic ? launch_stiffness<Shape, Shape::dimension>(mesh.exec, given, graph.entries(),
                                                          options.on_teams)
              : launch_stiffness<Shape, 1>(mesh.exec, given, graph.entries(), options.on_teams);
    });
  }
  mesh.exec.fence();
}

template CsrMatrix<Instance> expand_pattern(const Instance&, const Graph<Instance>&, int);
template void add_stiffness(DeviceMesh<Instance>&, const Graph<Instance>&, const Graph<Instance>&,
                            const FemProblem&, const StiffnessOptions&, const Vector<Instance>&);

}  // namespace sheaf::detail
