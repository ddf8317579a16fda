#include "sheaf/solvers/fem/detail/element.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

namespace sheaf {
namespace detail {
namespace {

using Lists = std::vector<std::vector<int>>;

struct Shape {
  CellShape cell;
  Element linear;
  std::vector<Point> corners;
  Lists faces;    ///< Anticlockwise from outside.
  Lists further;  ///< The corners around each further node, as far as the element has nodes.
};

// clang-format off
const std::array<Shape, 8>& shapes() {
  static const std::array<Shape, 8> all{{
      {cell_shapes::point, Element::point, {{0, 0, 0}}, {}, {}},
      {cell_shapes::line, Element::line2, {{0, 0, 0}, {1, 0, 0}}, {}, {{0, 1}}},
      {cell_shapes::triangle, Element::tri3, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}},
       {{0, 1}, {1, 2}, {2, 0}}, {{0, 1}, {1, 2}, {2, 0}}},
      {cell_shapes::quadrangle, Element::quad4, {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}},
       {{0, 1}, {1, 2}, {2, 3}, {3, 0}}, {{0, 1}, {1, 2}, {2, 3}, {3, 0}, {0, 1, 2, 3}}},
      {cell_shapes::tetrahedron, Element::tet4, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
       {{0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {1, 2, 3}},
       {{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1}}},
      {cell_shapes::hexahedron, Element::hex8,
       {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}},
       {{0, 3, 2, 1}, {0, 1, 5, 4}, {0, 4, 7, 3}, {1, 2, 6, 5}, {2, 3, 7, 6}, {4, 5, 6, 7}},
       {{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 5}, {2, 3}, {2, 6}, {3, 7}, {4, 5}, {4, 7}, {5, 6}, {6, 7},
        {0, 2}, {0, 5}, {0, 7}, {1, 6}, {2, 7}, {4, 6}, {0, 6}}},
      {cell_shapes::wedge, Element::wedge6,
       {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
       {{0, 2, 1}, {3, 4, 5}, {0, 1, 4, 3}, {1, 2, 5, 4}, {2, 0, 3, 5}},
       {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 4}, {2, 5}, {3, 4}, {3, 5}, {4, 5}, {0, 4}, {0, 5}, {1, 5}}},
      {cell_shapes::pyramid, Element::pyramid5, {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}},
       {{0, 3, 2, 1}, {0, 1, 4}, {1, 2, 4}, {2, 3, 4}, {3, 0, 4}},
       {{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 4}, {2, 3}, {2, 4}, {3, 4}, {0, 2}}}}};
  return all;
}

struct Description {
  Element element;
  const char* name;
  int shape;
  int nodes;
  Element face;
  Element triangle = face;  ///< If some faces have three corners and others four.
};

constexpr std::array<Description, 19> descriptions{{
    {Element::point, "point", 0,  1, Element::point},
    {Element::line2, "line2", 1,  2, Element::point},
    {Element::line3, "line3", 1,  3, Element::point},
    {Element::tri3,  "tri3",  2,  3, Element::line2},
    {Element::tri6,  "tri6",  2,  6, Element::line3},
    {Element::quad4, "quad4", 3,  4, Element::line2},
    {Element::quad8, "quad8", 3,  8, Element::line3},
    {Element::quad9, "quad9", 3,  9, Element::line3},
    {Element::tet4,  "tet4",  4,  4, Element::tri3},
    {Element::tet10, "tet10", 4, 10, Element::tri6},
    {Element::hex8,  "hex8",  5,  8, Element::quad4},
    {Element::hex20, "hex20", 5, 20, Element::quad8},
    {Element::hex27, "hex27", 5, 27, Element::quad9},
    {Element::wedge6,    "wedge6",    6,  6, Element::quad4, Element::tri3},
    {Element::wedge15,   "wedge15",   6, 15, Element::quad8, Element::tri6},
    {Element::wedge18,   "wedge18",   6, 18, Element::quad9, Element::tri6},
    {Element::pyramid5,  "pyramid5",  7,  5, Element::quad4, Element::tri3},
    {Element::pyramid13, "pyramid13", 7, 13, Element::quad8, Element::tri6},
    {Element::pyramid14, "pyramid14", 7, 14, Element::quad9, Element::tri6}}};
// clang-format on

double monomial(const std::array<int, 3>& powers, const Point& xi, int derivative) {
  double value = 1;
  for (int d = 0; d < 3; ++d) {
    if (d == derivative) value *= powers[d];
    for (int p = d == derivative ? 1 : 0; p < powers[d]; ++p) value *= xi[d];
  }
  return value;
}

/// On a pyramid a monomial is divided by 1 - z for each power of x y in it, so that it fits the
/// triangles beside it (Bergot, Cohen and Durufle, 2010). The apex is approached along the axis.
double basis(const CellShape& cell, const std::array<int, 3>& powers, Point xi, int derivative) {
  const int poles = cell == cell_shapes::pyramid ? std::min(powers[0], powers[1]) : 0;
  if (poles == 0) return monomial(powers, xi, derivative);
  double rest = 1 - xi[2];
  if (std::abs(rest) < 1e-14) xi[0] = xi[1] = (rest = 1e-30) / 2;
  const double more = derivative == 2 ? poles * monomial(powers, xi, -1) / rest : 0;
  return (monomial(powers, xi, derivative) + more) / std::pow(rest, poles);
}

/// Complete polynomials on a simplex and products of them otherwise, less those with several
/// squares if the element has too few nodes for them (the serendipity elements).
std::vector<std::array<int, 3>> monomials(const Reference& r) {
  std::vector<std::array<int, 3>> powers;
  for (int code = 0; code < std::pow(3, r.dimension); ++code) {
    const std::array p{code % 3, code / 3 % 3, code / 9};
    if (r.cell.reach(p) <= r.order) powers.push_back(p);
  }
  if (std::ssize(powers) == r.size()) return powers;
  std::erase_if(powers, [&](const std::array<int, 3>& p) {
    return r.cell.tapers(1) ? p[0] + p[1] == 2 && p[2] == 2 : std::ranges::count(p, 2) > 1;
  });
  return powers;
}

Reference derive(const Description& description, const std::map<Element, Reference>& earlier) {
  const Shape& shape = shapes()[description.shape];
  const auto corners = static_cast<int>(shape.corners.size());
  Reference r{description.element,
              description.name,
              shape.cell.dimension,
              shape.cell,
              description.nodes > corners ? 2 : 1,
              corners,
              shape.linear,
              shape.corners};
  for (int n = corners; n < description.nodes; ++n) {
    const std::vector<int>& around = shape.further[n - corners];
    Point& node = r.nodes.emplace_back();
    for (const int corner : around) {
      for (int d = 0; d < 3; ++d)
        node[d] += shape.corners[corner][d] / static_cast<double>(around.size());
    }
  }
  r.powers = monomials(r);
  for (const Point& node : r.nodes) {
    for (const auto& powers : r.powers) r.coefficients.push_back(basis(r.cell, powers, node, -1));
  }
  invert(r.coefficients, r.size());
  for (double& coefficient : r.coefficients)
    coefficient = std::round(coefficient);  // all are whole

  for (const std::vector<int>& face_corners : shape.faces) {
    const Reference& face =
        earlier.at(face_corners.size() == 3 ? description.triangle : description.face);
    std::vector<Point> places;
    places.reserve(face_corners.size());
    for (const int corner : face_corners) places.push_back(shape.corners[corner]);
    r.faces.push_back({face.element, {}});
    for (const Point& xi : face.nodes) {
      r.faces.back().nodes.push_back(r.node_at(earlier.at(face.linear).map(places, xi)));
    }
  }
  return r;
}

}  // namespace

const Reference& reference(Element element) {
  static const std::map<Element, Reference> all = [] {
    std::map<Element, Reference> made;
    for (const Description& description : descriptions)
      made.emplace(description.element, derive(description, made));
    return made;
  }();
  const auto found = all.find(element);
  if (found == all.end())
    throw std::invalid_argument("unknown element " + std::to_string(static_cast<int>(element)));
  return found->second;
}

std::vector<double> Reference::shape(const Point& xi, int derivative) const {
  std::vector<double> values(size(), 0.0);
  for (int m = 0; m < size(); ++m) {
    const double term = basis(cell, powers[m], xi, derivative);
    for (int a = 0; a < size(); ++a) values[a] += term * coefficients[m * size() + a];
  }
  return values;
}

Point Reference::map(std::span<const Point> points, const Point& xi, int derivative) const {
  const std::vector<double> weights = shape(xi, derivative);
  Point x{};
  for (int a = 0; a < size(); ++a) {
    for (int d = 0; d < 3; ++d) x[d] += weights[a] * points[a][d];
  }
  return x;
}

int Reference::node_at(const Point& xi) const {
  const auto found = std::ranges::find(nodes, xi);  // exact, since all are binary fractions
  return found == nodes.end() ? -1 : static_cast<int>(found - nodes.begin());
}

void invert(std::vector<double>& matrix, int size) {
  std::vector<double> inverse(matrix.size(), 0.0);
  for (int i = 0; i < size; ++i) inverse[i * size + i] = 1;
  for (int j = 0; j < size; ++j) {
    int pivot = j;
    for (int i = j + 1; i < size; ++i) {
      if (std::abs(matrix[i * size + j]) > std::abs(matrix[pivot * size + j])) pivot = i;
    }
    const double scale = 1 / matrix[pivot * size + j];
    for (std::vector<double>* m : {&matrix, &inverse}) {
      for (int k = 0; k < size; ++k) {
        std::swap((*m)[j * size + k], (*m)[pivot * size + k]);
        (*m)[j * size + k] *= scale;
      }
    }
    for (int i = 0; i < size; ++i) {
      const double factor = i == j ? 0 : matrix[i * size + j];
      for (int k = 0; k < size; ++k) {
        matrix[i * size + k] -= factor * matrix[j * size + k];
        inverse[i * size + k] -= factor * inverse[j * size + k];
      }
    }
  }
  matrix = inverse;
}

std::vector<Point> cell_points(const Mesh& mesh, const CellBlock& block, std::int64_t cell) {
  std::vector<Point> points(nodes_of(block.element));
  for (std::size_t a = 0; a < points.size(); ++a) {
    std::copy_n(&mesh.points[3 * std::int64_t{block.nodes[cell * points.size() + a]}], 3,
                points[a].begin());
  }
  return points;
}

}  // namespace detail

std::string to_string(Element element) { return detail::reference(element).name; }
int dimension_of(Element element) { return detail::reference(element).dimension; }
int nodes_of(Element element) { return detail::reference(element).size(); }

}  // namespace sheaf
