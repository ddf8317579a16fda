#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "sheaf/kernels/host/detail/first_touch.hpp"
#include "sheaf/solvers/fem/detail/element.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"
#include "sheaf/solvers/fem/mesh_parts.hpp"

namespace sheaf {
namespace {

using detail::Point;
using detail::Reference;
using Index = std::array<std::int64_t, 3>;

/// The nodes of each cell that fills the unit cube, in steps of the lattice of nodes. Simplices
/// follow the paths along the edges from one corner to the opposite one (Kuhn's split).
std::vector<std::vector<Index>> cells_of_unit_cube(const Reference& element) {
  const Reference& linear = detail::reference(element.linear);
  std::vector<std::vector<Index>> cells;
  std::array axes{0, 1, 2};
  do {
    std::vector<Point> corners = linear.nodes;
    for (int k = 0; element.cell.is_simplex() && k < element.dimension; ++k) {
      corners[k + 1] = corners[k];
      corners[k + 1][axes[k]] = 1;
    }
    // An odd path is mirrored. This swap rights it, and keeps the shapes stable under refinement.
    if (axes[1] != (axes[0] + 1) % 3) std::swap(corners[0], corners[2]);
    cells.emplace_back();
    for (const Point& xi : element.nodes) {
      const Point x = linear.map(corners, xi);
      cells.back().push_back({std::lround(x[0] * element.order), std::lround(x[1] * element.order),
                              std::lround(x[2] * element.order)});
    }
  } while (element.cell.is_simplex() &&
           std::next_permutation(axes.begin(), axes.begin() + element.dimension));
  if (element.cell != detail::cell_shapes::wedge) return cells;
  cells.push_back(cells[0]);  // turned half round about z
  for (Index& node : cells[1]) node = {element.order - node[0], element.order - node[1], node[2]};
  return cells;
}

struct Lattice {
  int order;
  Index cubes{1, 1, 1};
  Index nodes{1, 1, 1};

  [[nodiscard]] std::int64_t number(const Index& at) const {
    return at[0] + nodes[0] * (at[1] + nodes[1] * at[2]);
  }

  /// Appends a copy of `pattern` for each cube in [first, last).
  void repeat(const std::vector<Index>& pattern, const Index& first, const Index& last,
              std::vector<int>& out) const {
    const Index count{last[0] - first[0], last[1] - first[1], last[2] - first[2]};
    detail::resize_on_threads(out, count[0] * count[1] * count[2] * pattern.size());
    std::vector<int> steps;
    steps.reserve(pattern.size());
    for (const Index& step : pattern) steps.push_back(static_cast<int>(number(step)));
#pragma omp parallel for if (out.size() > 100000)
    for (std::int64_t line = 0; line < count[1] * count[2]; ++line) {
      const std::int64_t y = order * (first[1] + line % count[1]);
      const std::int64_t z = order * (first[2] + line / count[1]);
      int* next = &out[line * count[0] * pattern.size()];
      for (std::int64_t x = order * first[0]; x < order * last[0]; x += order) {
        const auto corner = static_cast<int>(number({x, y, z}));
        for (const int step : steps) *next++ = corner + step;
      }
    }
  }
};

void add_side(Mesh& mesh, const Lattice& lattice, const Reference& element,
              const std::vector<std::vector<Index>>& cells, int axis, bool upper, bool reached) {
  std::vector<Index> pattern;
  Element kind = Element::point;
  for (const std::vector<Index>& cell : cells) {
    for (const detail::ReferenceFace& face : element.faces) {
      const auto on_side = [&](int node) {
        return cell[node][axis] == (upper ? element.order : 0);
      };
      if (!std::ranges::all_of(face.nodes, on_side)) continue;
      kind = face.element;
      for (const int node : face.nodes) pattern.push_back(cell[node]);
    }
  }
  Index first{};
  Index last = lattice.cubes;
  first[axis] = upper ? last[axis] - 1 : 0;
  last[axis] = first[axis] + 1;
  mesh.blocks.push_back({kind, {}, {static_cast<int>(mesh.groups.size())}, {}});
  if (reached) lattice.repeat(pattern, first, last, mesh.blocks.back().nodes);
  mesh.groups.push_back({element.dimension - 1, 2 * axis + (upper ? 2 : 1),
                         "xyz"[axis] + std::string(upper ? "max" : "min")});
}

/// The cubes along each axis.
Index checked_cubes(const Box& box) {
  const Reference& element = detail::reference(box.element);
  const auto dimension = static_cast<std::size_t>(element.dimension);
  if (dimension < 2 || box.size.size() != dimension || box.cells.size() != dimension ||
      (!box.origin.empty() && box.origin.size() != dimension)) {
    throw std::invalid_argument("a box of " + to_string(box.element) + " cells has " +
                                std::to_string(dimension) +
                                " axes, and its size, cells and origin need one number for each");
  }
  if (element.cell == detail::cell_shapes::pyramid)
    throw std::invalid_argument("a box cannot be made of " + to_string(box.element) + " cells");
  Index cubes{1, 1, 1};
  for (std::size_t d = 0; d < dimension; ++d) {
    if (box.cells[d] < 1 || !(box.size[d] > 0))
      throw std::invalid_argument("a box's size and cells must be positive");
    cubes[d] = box.cells[d];
  }
  return cubes;
}

/// The cubes from `first` up to `last`, with all the nodes of their lattice.
Mesh make_brick(const Box& box, const Index& first, const Index& last) {
  const Reference& element = detail::reference(box.element);
  const auto dimension = static_cast<std::size_t>(element.dimension);
  const std::vector<std::vector<Index>> cells = cells_of_unit_cube(element);
  double nodes = 1;
  double references = static_cast<double>(cells.size()) * element.size();
  for (std::size_t d = 0; d < dimension; ++d) {
    nodes *= static_cast<double>(last[d] - first[d]) * element.order + 1;
    references *= static_cast<double>(last[d] - first[d]);
  }
  detail::require_mesh_fits(nodes, references);

  Lattice lattice{element.order};
  for (std::size_t d = 0; d < dimension; ++d) {
    lattice.cubes[d] = last[d] - first[d];
    lattice.nodes[d] = lattice.cubes[d] * element.order + 1;
  }
  Mesh mesh;
  detail::resize_on_threads(mesh.points, 3 * static_cast<std::size_t>(nodes));
  std::array<std::vector<double>, 3> levels{{{}, {}, {0.0}}};
  for (std::size_t d = 0; d < dimension; ++d) {
    levels[d].resize(lattice.nodes[d]);
    for (std::int64_t k = 0; k < lattice.nodes[d]; ++k) {
      const double share = static_cast<double>(k + element.order * first[d]) /
                           static_cast<double>(element.order * box.cells[d]);
      levels[d][k] = (box.origin.empty() ? 0 : box.origin[d]) + box.size[d] * share;
    }
  }
#pragma omp parallel for if (nodes > 100000)
  for (std::int64_t line = 0; line < lattice.nodes[1] * lattice.nodes[2]; ++line) {
    const double y = levels[1][line % lattice.nodes[1]];
    const double z = levels[2][line / lattice.nodes[1]];
    for (double* next = &mesh.points[3 * line * lattice.nodes[0]]; const double x : levels[0])
      next = std::ranges::copy(Point{x, y, z}, next).out;
  }

  for (int side = 0; side < 2 * element.dimension; ++side)
    add_side(mesh, lattice, element, cells, side / 2, side % 2 == 1,
             side % 2 == 1 ? last[side / 2] == box.cells[side / 2] : first[side / 2] == 0);
  std::vector<Index> pattern;
  for (const std::vector<Index>& cell : cells)
    pattern.insert(pattern.end(), cell.begin(), cell.end());
  mesh.blocks.push_back({box.element, {}, {static_cast<int>(mesh.groups.size())}, {}});
  lattice.repeat(pattern, {}, lattice.cubes, mesh.blocks.back().nodes);
  mesh.groups.push_back({element.dimension, 7, "domain"});
  return mesh;
}

/// Narrows a brick to the share of one rank, by halving the ranks and its longest side. Returns
/// whether that has some cubes.
bool narrow(int rank, int ranks, Index& first, Index& last) {
  while (ranks > 1) {
    int axis = 2;
    for (int d = 1; d >= 0; --d) axis = last[d] - first[d] > last[axis] - first[axis] ? d : axis;
    const int lower = ranks / 2;
    const std::int64_t cut = first[axis] + ((last[axis] - first[axis]) * lower + ranks / 2) / ranks;
    if (cut == first[axis] || cut == last[axis]) return false;
    (rank < lower ? last : first)[axis] = cut;
    ranks = rank < lower ? lower : ranks - lower;
    rank -= rank < lower ? 0 : lower;
  }
  return true;
}

}  // namespace

Mesh make_box(const Box& box) {
  Mesh mesh = make_brick(box, {}, checked_cubes(box));
  if (detail::reference(box.element).order > 1)
    remove_unused_nodes(mesh);  // serendipity cells skip some of the lattice
  return mesh;
}

std::optional<MeshPart> make_box_part(const Box& box, const Communicator& ranks) {
  const Index cubes = checked_cubes(box);
  if (static_cast<double>(cubes[0]) * static_cast<double>(cubes[1]) *
          static_cast<double>(cubes[2]) >
      0x1p40)
    throw std::length_error("a mesh has at most 2147483646 nodes");
  Index first{};
  Index last = cubes;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    Index from{};
    Index to = cubes;
    if (!narrow(rank, ranks.size(), from, to)) return {};
    if (rank == ranks.rank()) first = from, last = to;
  }
  MeshPart part{make_brick(box, first, last), {}};
  const Reference& element = detail::reference(box.element);
  const int order = element.order;
  const Lattice whole{
      order, cubes, {order * cubes[0] + 1, order * cubes[1] + 1, order * cubes[2] + 1}};
  for (std::int64_t z = order * first[2]; z <= (element.dimension == 3 ? order * last[2] : 0);
       ++z) {
    for (std::int64_t y = order * first[1]; y <= order * last[1]; ++y) {
      for (std::int64_t x = order * first[0]; x <= order * last[0]; ++x)
        part.node_tags.push_back(whole.number({x, y, z}));
    }
  }
  return part;
}

}  // namespace sheaf
