#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <unordered_map>

#include "sheaf/solvers/fem/detail/element.hpp"
#include "sheaf/solvers/fem/detail/mesh_limits.hpp"

namespace sheaf {
namespace {

using detail::Point;
using detail::Reference;

/// The corners of each child, inside the parent.
std::vector<std::vector<Point>> child_corners(const Reference& linear) {
  std::vector<std::vector<Point>> children;
  const auto between = [&](int a, int b) {
    const Point& p = linear.nodes[a];
    const Point& q = linear.nodes[b];
    return Point{(p[0] + q[0]) / 2, (p[1] + q[1]) / 2, (p[2] + q[2]) / 2};
  };
  for (int corner = 0; corner < linear.corners; ++corner) {
    children.emplace_back();
    for (int a = 0; a < linear.corners; ++a) children.back().push_back(between(corner, a));
  }
  if (linear.element == Element::tri3)
    children.push_back({between(1, 2), between(2, 0), between(0, 1)});
  for (int end = 0; linear.element == Element::wedge6 && end < 2; ++end) {
    children.emplace_back();
    for (int a = 0; a < 6; ++a)
      children.back().push_back(between(3 * end + (a + 1) % 3, a / 3 * 3 + (a + 2) % 3));
  }
  if (linear.element == Element::tet4) {
    // Bey's (1995) four inner children, which keep the shapes stable, all with the parent's hand.
    children.push_back({between(0, 1), between(0, 2), between(0, 3), between(1, 3)});
    children.push_back({between(1, 2), between(0, 2), between(0, 1), between(1, 3)});
    children.push_back({between(0, 2), between(0, 3), between(1, 3), between(2, 3)});
    children.push_back({between(1, 3), between(1, 2), between(0, 2), between(2, 3)});
  }
  return children;
}

/// A node of the children, seen from the parent.
struct Site {
  Point xi;
  int parent_node;              ///< Or -1 if it is new.
  std::vector<double> corners;  ///< Its weights on the corners, which neighbours agree on.
  std::vector<double> shape;
};

struct Split {
  std::vector<Site> sites;
  std::vector<int> children;  ///< The sites of each child.

  explicit Split(const Reference& element) {
    const Reference& linear = detail::reference(element.linear);
    for (const std::vector<Point>& corners : child_corners(linear)) {
      for (const Point& node : element.nodes) {
        const Point xi = linear.map(corners, node);
        children.push_back(
            static_cast<int>(std::ranges::find(sites, xi, &Site::xi) - sites.begin()));
        if (children.back() == std::ssize(sites))
          sites.push_back({xi, element.node_at(xi), linear.shape(xi), element.shape(xi)});
      }
    }
  }
};

/// Up to four (corner, weight) pairs in ascending order: a place on an edge or a face.
using Place = std::array<std::uint64_t, 4>;

struct PlaceHash {
  std::size_t operator()(const Place& p) const noexcept {
    return p[3] * 1000003 + p[2] * 8191 + p[1] * 127 + p[0];
  }
};

/// Numbers the nodes as the cells first meet them, which keeps neighbours near in memory.
class Refiner {
 public:
  explicit Refiner(const Mesh& coarse) : coarse_(coarse), kept_(coarse.nodes(), -1) {
    shared_.reserve(4 * coarse.nodes());
  }

  void split(const CellBlock& block, CellBlock& children) {
    const Reference& element = detail::reference(block.element);
    const Split split(element);
    std::vector<int> numbers(split.sites.size());
    children.nodes.reserve(block.cells() * split.children.size());
    for (std::int64_t cell = 0, cells = block.cells(); cell < cells; ++cell) {
      for (std::size_t s = 0; s < numbers.size(); ++s)
        numbers[s] = node(split.sites[s], &block.nodes[cell * element.size()]);
      for (const int site : split.children) children.nodes.push_back(numbers[site]);
      if (!block.tags.empty())
        children.tags.resize(children.nodes.size() / element.size(), block.tags[cell]);
    }
  }

  std::vector<double> points;

 private:
  int node(const Site& site, const int* parent) {
    int inner = -1;
    int* number = &inner;
    if (site.parent_node >= 0) {
      number = &kept_[parent[site.parent_node]];
    } else if (std::ranges::count_if(site.corners, [](double w) { return w != 0; }) <= 4) {
      Place place{};
      for (std::size_t c = 0, used = 0; c < site.corners.size(); ++c) {
        if (site.corners[c] != 0)
          place[used++] = std::uint64_t{64} * parent[c] + std::lround(32 * site.corners[c]);
      }
      std::ranges::sort(place);
      number = &shared_.try_emplace(place, -1).first->second;
    }
    if (*number < 0) {
      *number = static_cast<int>(points.size() / 3);
      for (int d = 0; d < 3; ++d) {
        double& x = points.emplace_back(0);
        for (std::size_t a = 0; a < site.shape.size(); ++a)
          x += site.shape[a] * coarse_.points[3 * std::int64_t{parent[a]} + d];
      }
    }
    return *number;
  }

  const Mesh& coarse_;
  std::vector<int> kept_;
  std::unordered_map<Place, int, PlaceHash> shared_;
};

}  // namespace

Mesh refine(Mesh mesh, int times) {
  if (times < 0)
    throw std::invalid_argument("a mesh cannot be refined " + std::to_string(times) + " times");
  if (times == 0) return mesh;
  detail::check_indices(mesh);
  const int body = mesh.dimension();
  double references = 0;
  for (const CellBlock& block : mesh.blocks) {
    if (detail::reference(block.element).linear == Element::pyramid5)
      throw std::invalid_argument("pyramids cannot be refined; make a finer mesh");
    references +=
        std::ldexp(static_cast<double>(block.nodes.size()), times * dimension_of(block.element));
  }
  detail::require_mesh_fits(std::ldexp(static_cast<double>(mesh.nodes()), times * body),
                            references);

  for (; times > 0; --times) {
    Mesh fine{{}, {}, mesh.groups, mesh.periodic};
    for (const CellBlock& block : mesh.blocks)
      fine.blocks.push_back({block.element, {}, block.groups, {}});
    Refiner refiner(mesh);
    for (int dimension = body; dimension >= 0; --dimension) {
      for (std::size_t b = 0; b < mesh.blocks.size(); ++b) {
        if (dimension_of(mesh.blocks[b].element) == dimension)
          refiner.split(mesh.blocks[b], fine.blocks[b]);
      }
    }
    fine.points = std::move(refiner.points);
    mesh = std::move(fine);
  }
  remove_unused_nodes(mesh);  // from boundary cells that are no face of the body
  return mesh;
}

}  // namespace sheaf
