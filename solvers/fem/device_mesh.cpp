#include "sheaf/solvers/fem/detail/device_mesh.hpp"

#include <algorithm>

#include "sheaf/kernels/detail/staging.hpp"
#include "sheaf/solvers/fem/detail/cell_geometry.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"

namespace sheaf::detail {

constexpr std::int64_t any_tangled = std::int64_t{1} << 32;

/// Sets each cell's flags, and finds the first flat cell, or failing that `any_tangled`.
template <class Shape>
struct CheckCell {
  Cells cells;
  const double* points;
  Rule inside;
  Rule at_nodes;
  std::uint8_t* flags;

  KOKKOS_FUNCTION void operator()(std::int64_t cell, std::int64_t& fault) const {
    typename Shape::Geometry g(points, cells[cell]);
    g.visit(inside, 0);
    const auto first = g.jacobian;
    const bool mirrored = g.determinant < 0;
    bool flat = g.degenerate();
    bool tangled = false;
    bool curved = false;
    double volume = inside.weights[0] * g.determinant;
    for (int q = 1; !g.linear_simplex && q < inside.points + at_nodes.points; ++q) {
      q < inside.points ? g.visit(inside, q) : g.visit(at_nodes, q - inside.points);
      if (q < inside.points) volume += inside.weights[q] * g.determinant;
      // At a node it may vanish, as at the tip of a quarter-point crack element.
      flat = flat || (q < inside.points && g.degenerate());
      tangled = tangled || (!g.degenerate() && (g.determinant < 0) != mirrored);
      auto change = g.jacobian;
      for (int e = 0; e < change.size; ++e) change.data[e] -= first.data[e];
      curved = curved || change.squared_norm() > 1e-20 * first.squared_norm();
    }
    for (int a = 1; !g.linear_simplex && a < Shape::nodes; ++a) {
      for (int b = 0; b < a; ++b) flat = flat || g.nodes[a] == g.nodes[b];
    }
    flags[cell] = (curved ? curved_cell : 0) | (volume < 0 ? mirrored_cell : 0) |
                  (tangled ? tangled_cell : 0);
    if (flat || tangled) fault = Kokkos::min(fault, flat ? cell : std::int64_t{any_tangled});
  }
};

template <class Exec>
DeviceMesh<Exec>::DeviceMesh(const Exec& space, const Mesh& mesh,
                             const std::vector<int>& block_materials)
    : exec(space),
      host(mesh),
      dimension(mesh.dimension()),
      node_count(static_cast<int>(mesh.nodes())),
      points(borrow_staged(exec, "sheaf::Mesh::points", std::span(mesh.points))),
      blocks(mesh.blocks.size()) {
  std::map<Element, std::vector<std::size_t>> by_element;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    if (block_materials[b] < 0) continue;
    by_element[mesh.blocks[b].element].push_back(b);
    sole_material = block_materials[b];
  }
  if (std::ranges::any_of(block_materials, [&](int m) { return m >= 0 && m != sole_material; })) {
    materials = allocate<int>(exec, "sheaf::Mesh::materials", mesh.cells());
  }

  for (const auto& [element, members] : by_element) {
    Cells part{element, dimension, nodes_of(element), cell_count, 0, nullptr};
    for (const std::size_t b : members) part.count += static_cast<int>(mesh.blocks[b].cells());
    Vector<Exec, int> joined;
    if (members.size() == 1) {
      storage_.push_back(
          borrow_staged(exec, "sheaf::Mesh::cells", std::span(mesh.blocks[members[0]].nodes)));
    } else {
      storage_.push_back(
          joined = allocate<int>(exec, "sheaf::Mesh::cells", std::int64_t{part.count} * part.size));
    }
    part.nodes = storage_.back().data();
    for (const std::size_t b : members) {
      const std::span nodes(mesh.blocks[b].nodes);
      blocks[b] = {element,
                   dimension,
                   part.size,
                   cell_count,
                   static_cast<int>(mesh.blocks[b].cells()),
                   part[cell_count]};
      if (members.size() > 1) {
        Kokkos::deep_copy(
            exec, Vector<Exec, int>(joined.data() + (blocks[b].nodes - part.nodes), nodes.size()),
            as_view(nodes));
      }
      if (materials.size() > 0)
        fill(exec, Vector<Exec, int>(materials.data() + cell_count, blocks[b].count),
             block_materials[b]);
      cell_count += blocks[b].count;
    }
    parts.push_back(part);
  }
  flags = allocate<std::uint8_t>(exec, "sheaf::Mesh::flags", cell_count);
  for (const Cells& part : parts) check_cells(part);
}

template <class Exec>
void DeviceMesh<Exec>::check_cells(const Cells& cells) {
  std::int64_t fault = 0;
  with_any_shape(cells, [&](auto shape) {
    Kokkos::parallel_reduce("sheaf::Mesh::check_cells",
                            Range<Exec>(exec, cells.first, cells.first + cells.count),
                            CheckCell<decltype(shape)>{cells, points.data(), rule(cells.element, 2),
                                                       rule(cells.element, 0), flags.data()},
                            Kokkos::Min<std::int64_t>(fault));
  });
  if (fault < cell_count) fail_at(static_cast<int>(fault), "is flat, or repeats a node");
  any_tangled_ = any_tangled_ || fault == any_tangled;
}

template <class Exec>
std::vector<int> DeviceMesh<Exec>::tangled_cells() const {
  if (!any_tangled_) return {};
  const std::vector<std::uint8_t> all = download(exec, flags);
  std::vector<int> found;
  for (int cell = 0; cell < cell_count; ++cell) {
    if ((all[cell] & tangled_cell) == 0) continue;
    const auto [block, position] = origin(cell);
    if (block->nodes[std::int64_t{position} * nodes_of(block->element)] < own_nodes)
      found.push_back(cell);
  }
  return found;
}

template <class Exec>
Rule DeviceMesh<Exec>::rule(Element element, int n) {
  const Reference& r = reference(element);
  Vector<Exec>& table = tables_[{element, n}];
  if (table.size() > 0) return rule(element, {}, table);
  return rule(element,
              n == 0 ? Quadrature{r.nodes, std::vector<double>(r.size())} : gauss_rule(r.cell, n),
              table);
}

template <class Exec>
Rule DeviceMesh<Exec>::rule(Element element, const Quadrature& at, Vector<Exec>& table) const {
  const Reference& r = reference(element);
  if (table.size() == 0) {
    std::vector<double> numbers = at.weights;
    std::vector<double> gradients(at.points.size() * r.size() * r.dimension);
    for (std::size_t q = 0; q < at.points.size(); ++q) {
      for (const double value : r.shape(at.points[q])) numbers.push_back(value);
      for (int axis = 0; axis < r.dimension; ++axis) {
        const std::vector<double> slopes = r.shape(at.points[q], axis);
        for (int a = 0; a < r.size(); ++a)
          gradients[(q * r.size() + a) * r.dimension + axis] = slopes[a];
      }
    }
    numbers.insert(numbers.end(), gradients.begin(), gradients.end());
    table = upload(exec, "sheaf::Mesh::rule", numbers);
  }
  const int count = table.extent_int(0) / (1 + r.size() * (1 + r.dimension));
  return {count, table.data(), table.data() + count, table.data() + count * (1 + r.size())};
}

template <class Exec>
Cells DeviceMesh<Exec>::add_cells(Element element, const std::vector<int>& nodes) {
  storage_.push_back(upload(exec, "sheaf::Mesh::boundary", nodes));
  const int size = nodes_of(element);
  return {element,
          dimension_of(element),
          size,
          0,
          static_cast<int>(nodes.size() / size),
          storage_.back().data()};
}

template <class Exec>
std::pair<const CellBlock*, int> DeviceMesh<Exec>::origin(int cell) const {
  const auto block =
      std::ranges::find_if(blocks, [&](const Cells& cells) { return cells.holds(cell); });
  return {&host.blocks[block - blocks.begin()], cell - block->first};
}

template <class Exec>
void DeviceMesh<Exec>::fail_at(int cell, const std::string& cause) const {
  const auto [block, position] = origin(cell);
  throw FemError(FemError::Part::mesh, -1, describe_cell(host, *block, position) + " " + cause);
}

template class DeviceMesh<Instance>;

}  // namespace sheaf::detail
