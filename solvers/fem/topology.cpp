// Which cells and nodes touch which.

#include "sheaf/kernels/sparse/detail/convert.hpp"
#include "sheaf/solvers/fem/detail/device_mesh.hpp"

namespace sheaf::detail {

template <class Exec>
Graph<Exec> cells_around_nodes(const DeviceMesh<Exec>& mesh) {
  const Exec& exec = mesh.exec;
  const auto offsets = zeros<int>(exec, "sheaf::Mesh::around", mesh.node_count + 1);
  for (const Cells& cells : mesh.parts) {
    Kokkos::parallel_for(
        "sheaf::Mesh::count_around", Range<Exec>(exec, 0, std::int64_t{cells.count} * cells.size),
        KOKKOS_LAMBDA(std::int64_t k) { Kokkos::atomic_inc(&offsets(cells.nodes[k])); });
  }
  const auto list = allocate<int>(exec, "sheaf::Mesh::around", counts_to_offsets(exec, offsets));
  const auto next = allocate<int>(exec, "sheaf::Mesh::next", offsets.size());
  Kokkos::deep_copy(exec, next, offsets);
  for (const Cells& cells : mesh.parts) {
    Kokkos::parallel_for(
        "sheaf::Mesh::fill_around", Range<Exec>(exec, cells.first, cells.first + cells.count),
        KOKKOS_LAMBDA(std::int64_t cell) {
          for (int a = 0; a < cells.size; ++a)
            list(Kokkos::atomic_fetch_add(&next(cells[cell][a]), 1)) = static_cast<int>(cell);
        });
  }
  // A fixed order makes the sums over cells, and so the matrix, the same in every run.
  std::int64_t unused = 0;
  const int own = mesh.own_nodes;  // a ghost may be here only for a constraint
  Kokkos::parallel_reduce(
      "sheaf::Mesh::sort_around", Range<Exec>(exec, 0, mesh.node_count),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t& count) {
        count += i < own && offsets(i) == offsets(i + 1) ? 1 : 0;
        for (int k = offsets(i) + 1; k < offsets(i + 1); ++k) {
          const int cell = list(k);
          int place = k;
          for (; place > offsets(i) && list(place - 1) > cell; --place)
            list(place) = list(place - 1);
          list(place) = cell;
        }
      },
      unused);
  if (unused > 0) {
    throw FemError(
        FemError::Part::mesh, -1,
        std::to_string(unused) + " nodes are in no cell of the body; call remove_unused_nodes");
  }
  return {offsets, list, mesh.cell_count};
}

/// Counts a node's neighbours, or lists them once `columns` is set. They are gathered in a small
/// sorted window, in several rounds if there are more than it holds.
template <class Exec>
struct ListNeighbours {
  static constexpr int window = 128;
  static constexpr int recent = 64;
  static constexpr int kept = 20;  ///< Lists up to this long are saved while counting.

  Body body;
  Graph<Exec> around;
  int* offsets;
  int* columns;
  int* saved;

  /// The lowest neighbours above `floor`.
  KOKKOS_FUNCTION int gather(int node, int floor, int* found) const {
    int count = 0;
    int seen[recent];  // spares most repeats the search
    for (int& slot : seen) slot = -1;
    for (int k = around.offsets(node); k < around.offsets(node + 1); ++k) {
      const Cells& cells = body.parts[body.part_of(around.columns(k))];
      const int* nodes = cells[around.columns(k)];
      for (int a = 0; a < cells.size; ++a) {
        const int other = nodes[a];
        int& slot = seen[static_cast<unsigned>(other) * 2654435761U >> 26U];
        if (slot == other || other <= floor) continue;
        slot = other;
        int place = count;
        while (place > 0 && found[place - 1] > other) --place;
        if (place == window || (place > 0 && found[place - 1] == other)) continue;
        count = Kokkos::min(count + 1, int{window});
        for (int m = count - 1; m > place; --m) found[m] = found[m - 1];
        found[place] = other;
      }
    }
    return count;
  }

  KOKKOS_FUNCTION void operator()(std::int64_t node) const {
    int* own = saved + node * kept;
    if (columns != nullptr && offsets[node + 1] - offsets[node] <= kept) {
      for (int k = offsets[node]; k < offsets[node + 1]; ++k) columns[k] = *own++;
      return;
    }
    int found[window];
    int total = 0;
    for (int count = window; count == window; total += count) {
      count = gather(static_cast<int>(node), total == 0 ? -1 : found[window - 1], found);
      for (int k = 0; columns != nullptr && k < count; ++k)
        columns[offsets[node] + total + k] = found[k];
    }
    if (columns != nullptr) return;
    offsets[node] = total;
    for (int k = 0; total <= kept && k < total; ++k) own[k] = found[k];
  }
};

template <class Exec>
Graph<Exec> node_graph(const DeviceMesh<Exec>& mesh, const Graph<Exec>& around) {
  const Range<Exec> nodes(mesh.exec, 0, mesh.node_count);
  const Body body(mesh.parts);
  const auto saved = allocate<int>(mesh.exec, "sheaf::Mesh::saved",
                                   std::int64_t{mesh.node_count} * ListNeighbours<Exec>::kept);
  const auto offsets = allocate<int>(mesh.exec, "sheaf::Mesh::graph", mesh.node_count + 1);
  Kokkos::parallel_for("sheaf::Mesh::count_neighbours", nodes,
                       ListNeighbours<Exec>{body, around, offsets.data(), nullptr, saved.data()});
  const auto columns =
      allocate<int>(mesh.exec, "sheaf::Mesh::graph", counts_to_offsets(mesh.exec, offsets));
  Kokkos::parallel_for(
      "sheaf::Mesh::list_neighbours", nodes,
      ListNeighbours<Exec>{body, around, offsets.data(), columns.data(), saved.data()});
  return {offsets, columns, mesh.node_count};
}

/// Union-find without locks: links only ever lead to lower nodes.
struct Forest {
  int* parent;

  [[nodiscard]] KOKKOS_FUNCTION int root(int node) const {
    for (int up = Kokkos::atomic_load(parent + node); up != node;) {
      const int above = Kokkos::atomic_load(parent + up);
      if (above != up) Kokkos::atomic_store(parent + node, above);
      node = up;
      up = above;
    }
    return node;
  }

  KOKKOS_FUNCTION void join(int a, int b) const {
    for (a = root(a), b = root(b); a != b; a = root(a), b = root(b)) {
      const int high = Kokkos::max(a, b);
      if (Kokkos::atomic_compare_exchange(parent + high, high, Kokkos::min(a, b)) == high) return;
    }
  }
};

template <class Exec>
std::vector<int> connected_pieces(const Exec& exec, const Graph<Exec>& graph) {
  const Range<Exec> nodes(exec, 0, graph.rows());
  const auto parent = allocate<int>(exec, "sheaf::Mesh::parent", graph.rows());
  const auto piece = allocate<int>(exec, "sheaf::Mesh::piece", graph.rows());
  const Forest forest{parent.data()};
  Kokkos::parallel_for(
      "sheaf::Mesh::lowest_neighbour", nodes, KOKKOS_LAMBDA(std::int64_t i) {
        parent(i) = graph.offsets(i) == graph.offsets(i + 1) ? static_cast<int>(i)
                                                             : graph.columns(graph.offsets(i));
      });
  Kokkos::parallel_for(
      "sheaf::Mesh::join", nodes, KOKKOS_LAMBDA(std::int64_t i) {
        for (int k = graph.offsets(i); k < graph.offsets(i + 1) && graph.columns(k) < i; ++k)
          forest.join(static_cast<int>(i), graph.columns(k));
      });
  Kokkos::parallel_for(
      "sheaf::Mesh::pieces", nodes,
      KOKKOS_LAMBDA(std::int64_t i) { piece(i) = forest.root(static_cast<int>(i)); });
  return download(exec, piece);
}

template Graph<Instance> cells_around_nodes(const DeviceMesh<Instance>&);
template Graph<Instance> node_graph(const DeviceMesh<Instance>&, const Graph<Instance>&);
template std::vector<int> connected_pieces(const Instance&, const Graph<Instance>&);

}  // namespace sheaf::detail
