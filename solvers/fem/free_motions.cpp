// Each piece of the body has a few motions that strain nothing. Every support, constraint and
// spring forbids one combination of them, and the null space of those rows is what stays free.

#include <algorithm>
#include <map>

#include "sheaf/solvers/eigen/detail/small_dense.hpp"
#include "sheaf/solvers/fem/detail/constraints.hpp"
#include "sheaf/solvers/fem/detail/disjoint_sets.hpp"
#include "sheaf/solvers/fem/detail/joint_balance.hpp"
#include "sheaf/solvers/fem/detail/node_tree.hpp"

namespace sheaf::detail {
namespace {

/// More pieces than this in one assembly are taken to be held; a solve still finds out.
constexpr std::size_t most_pieces = 200;

using Terms = std::vector<NodeTerm>;

template <class Visit>
void for_each_restraint(const Mesh& mesh, const FemProblem& problem,
                        const std::vector<std::vector<Patch>>& boundaries,
                        const Constraints& constraints, const Visit& visit) {
  const int n = components_of(problem.physics);
  for (const int unknown : std::span(constraints.unknowns).first(constraints.plain()))
    visit(Terms{{unknown / n, unknown % n}});
  for (const LinearConstraint& equation : constraints.links.equations) {
    if (!equation.terms.empty()) visit(equation.terms);
  }
  for (const NonlinearJoint& joint : constraints.links.nonlinear) {
    const Terms terms = joint.constraint ? gradient_of(joint, mesh, n) : Terms();
    if (!terms.empty()) visit(terms);
  }
  for (const Spring& spring : problem.springs) {
    if (spring.stiffness > 0) visit(spring.terms);
  }
  for (std::size_t b = 0; b < boundaries.size(); ++b) {
    std::vector<double> stiffness = problem.boundaries[b].spring;
    if (sets_level(problem.boundaries[b])) stiffness = {1};
    for (int c = 0; c < std::ssize(stiffness); ++c) {
      if (stiffness[c] == 0) continue;
      for (const int node : nodes_in(boundaries[b])) visit(Terms{{node, c}});
    }
  }
}

/// Which of the six rigid motions the physics has.
std::vector<int> motions_of(const FemProblem& problem) {
  const int n = components_of(problem.physics);
  if (n == 1) return {0};
  if (problem.axisymmetric) return {1};
  return n == 2 ? std::vector{0, 1, 5} : std::vector{0, 1, 2, 3, 4, 5};
}

std::string describe_motion(const FemProblem& problem, const RigidParts& motion) {
  if (components_of(problem.physics) == 1)
    return " has no fixed value or convection, so its solution is free to shift by any constant";
  const Point shift{motion[0], motion[1], motion[2]};
  const Point turn{motion[3], motion[4], motion[5]};
  const bool turns = length(turn) > 1e-6 * length(shift);
  Point axis = unit(turns ? turn : shift);
  const double sign =
      std::copysign(1.0, std::ranges::max(axis, {}, [](double x) { return std::abs(x); }));
  for (double& part : axis) part = std::round(1e3 * sign * part) / 1e3 + 0.0;
  const auto along = std::ranges::find(axis, 1.0) - axis.begin();
  return std::string(" is free to move: ") + (turns ? "rotation about " : "translation along ") +
         (along < 3 ? std::string(1, "xyz"[along]) : describe_point(axis, 3)) +
         "; add a support against that";
}

struct Piece {
  int node = 0;
  Bounds bounds;
  int place = 0;  ///< Within its assembly.
};

struct Assembly {
  std::vector<int> pieces;
  SmallDense gram;
};

}  // namespace

FreeMotions free_motions(const Mesh& mesh, const FemProblem& problem, const std::vector<int>& piece,
                         const std::vector<std::vector<Patch>>& boundaries,
                         const Constraints& constraints) {
  std::vector<Piece> pieces;
  std::vector<int> number(piece.size());
  for (int node = 0; node < std::ssize(piece); ++node) {
    number[node] = piece[node] == node ? static_cast<int>(pieces.size()) : number[piece[node]];
    if (piece[node] == node) pieces.push_back({node});
    pieces[number[node]].bounds.add(point_of(mesh.points, node));
  }
  DisjointSets sets(pieces.size());
  for_each_restraint(mesh, problem, boundaries, constraints, [&](const Terms& terms) {
    for (const NodeTerm& term : terms) sets.join(number[terms[0].node], number[term.node]);
  });
  std::map<int, Assembly> assemblies;
  for (int p = 0; p < std::ssize(pieces); ++p) {
    std::vector<int>& members = assemblies[sets.find(p)].pieces;
    pieces[p].place = static_cast<int>(members.size());
    members.push_back(p);
  }
  const std::vector<int> motions = motions_of(problem);
  const auto each = static_cast<int>(motions.size());
  for (auto& [first, assembly] : assemblies) {
    const int size =
        assembly.pieces.size() > most_pieces ? 0 : each * static_cast<int>(assembly.pieces.size());
    assembly.gram = SmallDense(size, size);
  }

  for_each_restraint(mesh, problem, boundaries, constraints, [&](const Terms& terms) {
    SmallDense& gram = assemblies[sets.find(number[terms[0].node])].gram;
    double gross = 0;
    for (const NodeTerm& term : terms) gross += std::abs(term.weight);
    if (gram.rows == 0 || gross == 0) return;
    std::map<int, double> row;
    for (const auto& [node, component, weight] : terms) {
      const auto& [first, bounds, place] = pieces[number[node]];
      const Point arm = minus(point_of(mesh.points, node), bounds.low);
      const RigidParts shares = free_shares(
          problem, plus({}, arm, 1 / length(minus(bounds.high, bounds.low))), component);
      for (int k = 0; k < each; ++k) row[place * each + k] += weight / gross * shares[motions[k]];
    }
    for (const auto& [i, a] : row) {
      for (const auto& [j, b] : row) gram(i, j) += a * b;
    }
  });

  FreeMotions free;
  for (auto& [first, assembly] : assemblies) {
    if (assembly.gram.rows == 0) continue;
    const std::vector<double> values = diagonalize(assembly.gram);
    const auto count = std::ranges::count_if(
        values, [&](double v) { return v <= 1e-14 * std::max(values.back(), 10.0); });
    free.count += static_cast<int>(count);
    if (count == 0 || !free.first.empty()) continue;
    const std::span column(assembly.gram.values.data(), values.size());
    const auto place = (std::ranges::max_element(column, {}, [](double x) { return std::abs(x); }) -
                        column.begin()) /
                       each;
    RigidParts motion{};
    for (int k = 0; k < each; ++k) motion[motions[k]] = column[place * each + k];
    const Point where = point_of(mesh.points, pieces[assembly.pieces[place]].node);
    free.first = (pieces.size() == 1
                      ? "the body"
                      : "the piece of the mesh at " + describe_point(where, mesh.dimension())) +
                 describe_motion(problem, motion);
  }
  return free;
}

}  // namespace sheaf::detail
