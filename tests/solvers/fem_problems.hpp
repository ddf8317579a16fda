#pragma once

#include <cmath>

#include "sheaf/solvers/fem/fem.hpp"

namespace sheaf::test {

inline constexpr std::array all_elements{
    Element::tri3, Element::tri6,  Element::quad4, Element::quad8, Element::quad9,
    Element::tet4, Element::tet10, Element::hex8,  Element::hex20, Element::hex27};

inline int order_of(Element e) {
  return e == Element::tri3 || e == Element::quad4 || e == Element::tet4 || e == Element::hex8 ? 1
                                                                                               : 2;
}

inline Mesh unit_box(Element element, int cells) {
  const int d = dimension_of(element);
  return make_box({std::vector<double>(d, 1.0), std::vector<std::int64_t>(d, cells), element});
}

/// From f(point, time).
template <class F>
Field field(F f, bool changes_in_time = false) {
  return {[f](std::span<const double> points, double time, std::span<double> values) {
            for (std::size_t i = 0; i < values.size(); ++i) values[i] = f(&points[3 * i], time);
          },
          changes_in_time};
}

inline FemOptions tight(Preconditioning preconditioner = Preconditioning::amg) {
  return {.solver = {.preconditioner = preconditioner, .tolerance = 1e-12}};
}

/// -div grad u = 1, with u = 0 outside.
inline FemProblem unit_poisson() {
  return {.materials = {{.source = {1.0}}}, .boundaries = {{.exterior = true, .fixed = {0.0}}}};
}

inline Boundary held(const std::string& group, std::initializer_list<int> components) {
  Boundary boundary{.group = group};
  for (const int c : components) boundary.fixed[c] = 0.0;
  return boundary;
}

inline FemProblem elastic(Physics physics, std::vector<Boundary> boundaries, double modulus = 200,
                          double ratio = 0.3) {
  return {.physics = physics,
          .materials = {{.youngs_modulus = modulus, .poisson_ratio = ratio}},
          .boundaries = std::move(boundaries)};
}

}  // namespace sheaf::test
