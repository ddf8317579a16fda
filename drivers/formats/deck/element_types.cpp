#include "sheaf/formats/deck/detail/model.hpp"
#include "sheaf/formats/detail/fields.hpp"

namespace sheaf::formats::detail::deck {

using sheaf::detail::reference;

std::optional<ElementType> element_type(const std::string& name) {
  using enum Element;
  static const std::map<std::string, std::pair<Family, int>> others{
      {"SPRINGA", {Family::axial_spring, 2}}, {"SPRING1", {Family::ground_spring, 1}},
      {"SPRING2", {Family::pair_spring, 2}},  {"MASS", {Family::mass, 1}},
      {"T3D2", {Family::marker, 2}},          {"T3D3", {Family::marker, 3}},
      {"DCOUP3D", {Family::coupling, 1}}};
  if (name.starts_with("DASHPOT")) {
    std::optional<ElementType> type = element_type("SPRING" + name.substr(7));
    if (type) type->name = name, type->dashpot = true;
    return type;
  }
  if (const auto found = others.find(name); found != others.end())
    return ElementType{name, found->second.first, found->second.second};

  static const std::map<std::string, Family> families{{"C3D", Family::solid},
                                                      {"CPS", Family::plane_stress},
                                                      {"C2D", Family::plane_stress},
                                                      {"CPE", Family::plane_strain},
                                                      {"CAX", Family::ring}};
  const std::string plain = name.substr(name.starts_with('D') ? 1 : 0);  // for diffusion
  const auto family = families.find(plain.substr(0, 3));
  if (family == families.end()) return {};
  const bool solid = family->second == Family::solid;
  for (const Element element :
       {tet4, tet10, hex8, hex20, wedge6, wedge15, pyramid5, tri3, tri6, quad4, quad8}) {
    const std::string stem = family->first + std::to_string(nodes_of(element));
    if (!plain.starts_with(stem) || (dimension_of(element) == 3) != solid) continue;
    const std::string suffix = plain.substr(stem.size());
    const bool linear = element == hex8 || element == quad4;
    const bool serendipity = element == hex20 || element == quad8;
    ElementType type{name, family->second, nodes_of(element), element};
    if (suffix.empty()) return type;
    if (!(linear        ? among(suffix, {"I", "R", "H", "IH", "RH"})
          : serendipity ? among(suffix, {"R", "H", "RH"})
                        : among(suffix, {"H", "M", "MH", "HS"})))
      return {};
    type.formulation = linear             ? Formulation::enhanced
                       : suffix[0] == 'R' ? Formulation::reduced
                                          : Formulation::full;
    type.substituted = suffix != (linear ? "I" : "R");
    return type;
  }
  return {};
}

std::vector<int> face_corners(Element element, int face) {
  using Faces = std::vector<std::vector<int>>;
  static const std::map<Element, Faces> all{
      {Element::tri3, {{0, 1}, {1, 2}, {2, 0}}},
      {Element::quad4, {{0, 1}, {1, 2}, {2, 3}, {3, 0}}},
      {Element::tet4, {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}}},
      {Element::hex8,
       {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}}},
      {Element::wedge6, {{0, 1, 2}, {3, 5, 4}, {0, 3, 4, 1}, {1, 4, 5, 2}, {2, 5, 3, 0}}},
      {Element::pyramid5, {{0, 1, 2, 3}, {0, 4, 1}, {1, 4, 2}, {2, 4, 3}, {3, 4, 0}}}};
  const auto found = all.find(reference(element).linear);
  return found == all.end() || face < 1 || face > std::ssize(found->second)
             ? std::vector<int>()
             : found->second[face - 1];
}

std::vector<Point> integration_points(const ElementType& type) {
  const auto& element = reference(type.element);
  const bool second = element.order == 2;
  const std::vector<double> two{0.5 - 0.5 / std::sqrt(3.0), 0.5 + 0.5 / std::sqrt(3.0)};
  const std::vector<double> three{0.5 - std::sqrt(0.15), 0.5, 0.5 + std::sqrt(0.15)};
  const std::vector<double>& line = second && type.formulation == Formulation::full ? three : two;
  const auto extruded = [&](const std::vector<Point>& base, int axis) {
    std::vector<Point> points;
    for (const double height : line) {
      for (const Point& point : base) points.emplace_back(point)[axis] = height;
    }
    return points;
  };
  std::vector<Point> triangle{{1.0 / 3, 1.0 / 3, 0}};
  if (second) triangle = {{1.0 / 6, 1.0 / 6, 0}, {2.0 / 3, 1.0 / 6, 0}, {1.0 / 6, 2.0 / 3, 0}};
  std::vector<Point> square = extruded(extruded({Point{}}, 0), 1);
  const double a = (5 - std::sqrt(5.0)) / 20;
  const double b = 1 - 3 * a;
  switch (element.linear) {
    case Element::tri3:
      return triangle;
    case Element::quad4:
      return square;
    case Element::wedge6:
      return extruded(triangle, 2);
    case Element::hex8:
      return extruded(square, 2);
    default:
      return second ? std::vector<Point>{{a, a, a}, {b, a, a}, {a, b, a}, {a, a, b}}
                    : sheaf::detail::gauss_rule(element.cell, 1).points;
  }
}

std::vector<double> integration_weights(const ElementType& type) {
  const auto& element = reference(type.element);
  const std::vector<Point> points = integration_points(type);
  const bool uneven =
      element.order == 2 && type.formulation == Formulation::full && !element.cell.is_simplex();
  std::vector<double> weights;
  for (const Point& point : points) {
    double& weight = weights.emplace_back(sheaf::detail::gauss_rule(element.cell, 1).weights[0] /
                                          static_cast<double>(points.size()));
    // Along a line of three points, the middle one weighs 8 / 18 and the others 5 / 18.
    for (int axis = element.linear == Element::wedge6 ? 2 : 0; uneven && axis < element.dimension;
         ++axis)
      weight *= point[axis] == 0.5 ? 8.0 / 6 : 5.0 / 6;
  }
  return weights;
}

}  // namespace sheaf::formats::detail::deck
