#include <algorithm>
#include <numbers>

#include "sheaf/solvers/fem/detail/constraints.hpp"

namespace sheaf::detail {
namespace {

constexpr std::size_t most_marks = 300;

/// Some of `count` items, at places that no regular mesh repeats.
std::vector<std::size_t> some_of(std::size_t count, std::size_t most) {
  std::vector<std::size_t> chosen(std::min(count, most));
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const double place = std::fmod(static_cast<double>(k) * std::numbers::phi, 1.0);
    chosen[k] = count <= most ? k : static_cast<std::size_t>(place * static_cast<double>(count));
  }
  return chosen;
}

Point unit_or_zero(const Point& direction) {
  return length(direction) > 0 ? unit(direction) : Point{};
}

BoundaryMark load_on(const Mesh& mesh, const FemProblem& problem, const Boundary& boundary,
                     const Patch& patch, std::size_t cell) {
  const Reference& element = reference(patch.element);
  std::vector<Point> points(element.size());
  for (std::size_t a = 0; a < points.size(); ++a)
    points[a] = point_of(mesh.points, patch.nodes[cell * points.size() + a]);
  const Point centre = element.dimension == 0 ? Point{} : gauss_rule(element.cell, 1).points[0];
  const Point at = element.map(points, centre);
  Point push{};
  if (components_of(problem.physics) == 1) return {at, push, true};
  const double time = problem.time ? problem.time->end / 3 : 0;
  for (const auto* fields : {&boundary.traction, &boundary.force}) {
    for (std::size_t c = 0; c < fields->size(); ++c) push[c] += evaluate((*fields)[c], at, time)[0];
  }
  if (boundary.pressure) {
    const Point normal =
        cross(element.map(points, centre, 0),
              element.dimension == 2 ? element.map(points, centre, 1) : Point{0, 0, 1});
    push = plus(push, unit_or_zero(normal),
                -patch.outward * evaluate(*boundary.pressure, at, time)[0]);
  }
  return {at, unit_or_zero(push), true};
}

}  // namespace

std::vector<BoundaryMark> marks_of(const Mesh& mesh, const FemProblem& problem,
                                   const std::vector<std::vector<Patch>>& boundaries,
                                   const Constraints& constraints) {
  const int n = components_of(problem.physics);
  std::vector<BoundaryMark> marks;
  std::vector<std::vector<std::size_t>> slots(boundaries.size());
  for (std::size_t k = 0; k < constraints.unknowns.size(); ++k) {
    if (constraints.owners[k] >= 0) slots[constraints.owners[k]].push_back(k);
  }
  const std::size_t each =
      std::max<std::size_t>(1, most_marks / std::max<std::size_t>(3, boundaries.size()));
  for (const std::size_t b : some_of(boundaries.size(), most_marks)) {
    for (const std::size_t k : some_of(slots[b].size(), each))
      marks.push_back({point_of(mesh.points, constraints.unknowns[slots[b][k]] / n),
                       n == 1 ? Point{} : unit(constraints.direction(slots[b][k]))});
    const Boundary& boundary = problem.boundaries[b];
    for (const Patch& patch : boundaries[b]) {
      if (!boundary.loaded() || !boundary.source.empty()) break;
      for (const std::size_t cell : some_of(patch.nodes.size() / nodes_of(patch.element), each))
        marks.push_back(load_on(mesh, problem, boundary, patch, cell));
    }
  }
  for (const std::size_t l : some_of(problem.nodal_loads.size(), 10)) {
    const std::vector<NodeTerm>& terms = problem.nodal_loads[l].terms;
    for (const std::size_t k : some_of(terms.size(), most_marks / 3)) {
      Point push{};
      push[terms[k].component] = n == 1 ? 0 : terms[k].weight;
      marks.push_back({point_of(mesh.points, terms[k].node), unit_or_zero(push), true});
    }
  }
  return marks;
}

}  // namespace sheaf::detail
