// Loads and mass-like terms, cell by cell. A field that varies is evaluated on the host at the
// Gauss points, a bounded batch of cells at a time.

#include "sheaf/solvers/fem/detail/integrals.hpp"

namespace sheaf::detail {

template <class Exec>
Vector<Exec> sample(const Exec& exec, const Batch& batch, const Field& field, double time) {
  const std::int64_t count = std::int64_t{batch.cells.count} * batch.rule.points;
  const auto places = allocate<double>(exec, "sheaf::Fem::gauss_points", 3 * count);
  Kokkos::parallel_for(
      "sheaf::Fem::gauss_points", Range<Exec>(exec, 0, count), KOKKOS_LAMBDA(std::int64_t at) {
        for (int d = 0; d < 3; ++d)
          places(3 * at + d) =
              batch.interpolate(at / batch.rule.points, static_cast<int>(at % batch.rule.points),
                                batch.points + d, 3);
      });
  if constexpr (is_host<Exec>) {
    return upload(exec, "sheaf::Fem::samples",
                  evaluate(field, {places.data(), places.size()}, time));
  } else {
    return upload(exec, "sheaf::Fem::samples", evaluate(field, download(exec, places), time));
  }
}

/// `degree` is that of the shape functions in the integrand.
template <class Exec, class Work>
void for_each_batch(DeviceMesh<Exec>& mesh, const Cells& cells, const Density& density, int degree,
                    const Work& work) {
  const Reference& element = reference(cells.element);
  const bool varies = static_cast<bool>(density.field.function);
  if (!varies && density.field.constant == 0) return;
  const bool straight = cells.size == cells.dimension + 1;
  const bool revolved = mesh.revolved && cells.dimension > 0;
  int n = element.order + (straight ? 1 : element.order);
  if (straight && !varies && !revolved) n = degree / 2 + 1;
  if (density.points > 0) n = density.points;
  Batch batch = batch_of(mesh, cells, n, density.scale * (varies ? 1 : density.field.constant));
  const int step = varies ? (1 << 20) / batch.rule.points : cells.count;
  for (std::int64_t first = 0; first < cells.count; first += step) {
    batch.cells.nodes = cells.nodes + first * cells.size;
    batch.cells.count = static_cast<int>(std::min<std::int64_t>(step, cells.count - first));
    const Vector<Exec> samples =
        varies ? sample(mesh.exec, batch, density.field, density.time) : Vector<Exec>();
    batch.samples = samples.data();
    work(batch);
    mesh.exec.fence();
  }
}

struct ScatterLoad {
  Batch batch;
  LoadTarget target;
  bool along_normal;
  int own_nodes;

  KOKKOS_FUNCTION void operator()(std::int64_t cell, double& total) const {
    const int size = batch.cells.size;
    double sums[most_nodes];
    for (int a = 0; a < size; ++a) sums[a] = 0;
    Batch::Frame frame{};
    for (int q = 0; q < batch.rule.points; ++q) {
      if (batch.turns(q)) frame = batch.frame(cell, q);
      const double weight =
          batch.weight(cell, q) * (along_normal ? frame.normal[target.component] : frame.measure);
      for (int a = 0; a < size; ++a) sums[a] += weight * batch.rule.values[q * size + a];
    }
    for (int a = 0; a < size; ++a) total += batch.nodes(cell)[a] < own_nodes ? sums[a] : 0;
    for (int a = 0; target.vector != nullptr && a < size; ++a) {
      Kokkos::atomic_add(
          target.vector + std::int64_t{batch.nodes(cell)[a]} * target.components + target.component,
          sums[a]);
    }
  }
};

/// A thread has `Rows` rows of a cell's matrix: one, or all.
template <class Exec, int Rows>
struct ScatterMass {
  Batch batch;
  Graph<Exec> graph;
  double* values;

  KOKKOS_FUNCTION void operator()(std::int64_t at) const {
    const int size = batch.cells.size;
    const std::int64_t cell = Rows == 1 ? at / size : at;
    const int first = Rows == 1 ? static_cast<int>(at % size) : 0;
    const int rows = Rows == 1 ? 1 : size;
    double sums[Rows * most_nodes];
    for (int e = 0; e < rows * size; ++e) sums[e] = 0;
    Batch::Frame frame{};
    for (int q = 0; q < batch.rule.points; ++q) {
      if (batch.turns(q)) frame = batch.frame(cell, q);
      const double* shape = batch.rule.values + q * size;
      const double weight = batch.weight(cell, q) * frame.measure;
      for (int r = 0; r < rows; ++r) {
        for (int b = 0; b < size; ++b) sums[r * size + b] += weight * shape[first + r] * shape[b];
      }
    }
    for (int r = 0; r < rows; ++r) add_row(cell, first + r, sums + r * size);
  }

  KOKKOS_FUNCTION void add_row(std::int64_t cell, int a, const double* sums) const {
    const int size = batch.cells.size;
    const int* nodes = batch.nodes(cell);
    for (int b = 0; b < size; ++b) {
      // A face that is not one of the body's has pairs outside the pattern; the diagonal takes
      // them.
      const int k = find_entry(graph.offsets, graph.columns, nodes[a], nodes[b]);
      Kokkos::atomic_add(
          values + (k >= 0 ? k : find_entry(graph.offsets, graph.columns, nodes[a], nodes[a])),
          sums[b]);
    }
  }
};

/// Hinton, Rock and Zienkiewicz's (1976) diagonal, which is positive for every element.
template <class Exec>
struct ScatterLumpedMass {
  Batch batch;
  Graph<Exec> graph;
  double* values;

  KOKKOS_FUNCTION void operator()(std::int64_t cell) const {
    const int size = batch.cells.size;
    double diagonal[most_nodes] = {};
    double total = 0;
    double trace = 0;
    for (int q = 0; q < batch.rule.points; ++q) {
      const double weight = batch.weight(cell, q) * batch.frame(cell, q).measure;
      total += weight;
      for (int a = 0; a < size; ++a) {
        const double shape = batch.rule.values[q * size + a];
        diagonal[a] += weight * shape * shape;
        trace += weight * shape * shape;
      }
    }
    for (int a = 0; trace > 0 && a < size; ++a) {
      const int node = batch.nodes(cell)[a];
      Kokkos::atomic_add(values + find_entry(graph.offsets, graph.columns, node, node),
                         diagonal[a] * total / trace);
    }
  }
};

template <class Exec>
std::array<double, 3> scatter_load(DeviceMesh<Exec>& mesh, const Batch& batch,
                                   const LoadTarget& target) {
  std::array<double, 3> totals{};
  const bool along_normal = target.component < 0;
  for (int c = 0; c < target.components; ++c) {
    if (!along_normal && c != target.component) continue;
    Kokkos::parallel_reduce(
        "sheaf::Fem::load", Range<Exec>(mesh.exec, 0, batch.cells.count),
        ScatterLoad{batch, {target.vector, target.components, c}, along_normal, mesh.own_nodes},
        totals[c]);
  }
  return totals;
}

template <class Exec>
void scatter_mass(const Exec& exec, const Batch& batch, const Graph<Exec>& graph,
                  const Vector<Exec>& values) {
  constexpr int rows = is_host<Exec> ? most_nodes : 1;
  Kokkos::parallel_for(
      "sheaf::Fem::mass",
      Range<Exec>(exec, 0, std::int64_t{batch.cells.count} * (rows == 1 ? batch.cells.size : 1)),
      ScatterMass<Exec, rows>{batch, graph, values.data()});
}

template <class Exec>
std::array<double, 3> add_load(DeviceMesh<Exec>& mesh, const Cells& cells, const Density& density,
                               const LoadTarget& target) {
  Point totals{};
  for_each_batch(mesh, cells, density, 1, [&](const Batch& batch) {
    totals = plus(totals, scatter_load(mesh, batch, target));
  });
  return totals;
}

template <class Exec>
void add_mass(DeviceMesh<Exec>& mesh, const Cells& cells, const Density& density,
              const Graph<Exec>& graph, const Vector<Exec>& values, bool lumped) {
  for_each_batch(mesh, cells, density, 2, [&](const Batch& batch) {
    if (!lumped) return scatter_mass(mesh.exec, batch, graph, values);
    Kokkos::parallel_for("sheaf::Fem::mass", Range<Exec>(mesh.exec, 0, batch.cells.count),
                         ScatterLumpedMass<Exec>{batch, graph, values.data()});
  });
}

template <class Exec>
void add_to_blocks(const Exec& exec, const Graph<Exec>& graph, const Vector<Exec>& scalar,
                   const std::array<Point, 3>& weights, int n, const Vector<Exec>& values) {
  Kokkos::Array<double, 9> each;
  for (int e = 0; e < 9; ++e) each[e] = weights[e / 3][e % 3];
  Kokkos::parallel_for(
      "sheaf::Fem::add_to_blocks", Range<Exec>(exec, 0, graph.rows()),
      KOKKOS_LAMBDA(std::int64_t node) {
        const int begin = graph.offsets(node);
        const int length = graph.offsets(node + 1) - begin;
        for (int e = 0; e < n * n; ++e) {
          const double weight = each[e / n * 3 + e % n];
          for (int k = 0; weight != 0 && k < length; ++k)
            values(n * (n * begin + e / n * length + k) + e % n) += weight * scalar(begin + k);
        }
      });
  exec.fence();
}

template void add_to_blocks(const Instance&, const Graph<Instance>&, const Vector<Instance>&,
                            const std::array<Point, 3>&, int, const Vector<Instance>&);
template Vector<Instance> sample(const Instance&, const Batch&, const Field&, double);
template std::array<double, 3> scatter_load(DeviceMesh<Instance>&, const Batch&, const LoadTarget&);
template void scatter_mass(const Instance&, const Batch&, const Graph<Instance>&,
                           const Vector<Instance>&);
template std::array<double, 3> add_load(DeviceMesh<Instance>&, const Cells&, const Density&,
                                        const LoadTarget&);
template void add_mass(DeviceMesh<Instance>&, const Cells&, const Density&, const Graph<Instance>&,
                       const Vector<Instance>&, bool);

}  // namespace sheaf::detail
