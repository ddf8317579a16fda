#include "sheaf/solvers/fem/detail/joint_turning.hpp"

#include <algorithm>
#include <map>

#include "sheaf/solvers/fem/detail/point_inertia.hpp"

namespace sheaf::detail {
namespace {

using Nodes = std::vector<int>;

Nodes nodes_of_boundary(const Mesh& mesh, const FemProblem& problem, int b) {
  const Boundary& boundary = problem.boundaries[b];
  return boundary.exterior ? Nodes() : nodes_in(patches_of(mesh, boundary, b));
}

struct RigidGroup {
  Nodes nodes;
  std::vector<int> remote;  ///< The boundaries whose remote forces act on it.
};

std::vector<RigidGroup> rigid_groups(const Mesh& mesh, const FemProblem& problem) {
  std::vector<RigidGroup> groups;
  std::map<int, std::size_t> group_of;
  for (int b = 0; b < std::ssize(problem.boundaries); ++b) {
    if (!problem.boundaries[b].rigid) continue;
    Nodes nodes = nodes_of_boundary(mesh, problem, b);
    if (std::ranges::count(groups, nodes, &RigidGroup::nodes) > 0) continue;
    for (const int node : nodes) {
      if (!group_of.try_emplace(node, groups.size()).second)
        throw FemError(FemError::Part::boundary, b,
                       "in buckling, rigid groups may share no node; make them one group");
    }
    groups.push_back({std::move(nodes), {}});
  }
  for (int b = 0; b < std::ssize(problem.boundaries); ++b) {
    if (problem.boundaries[b].point.empty()) continue;
    const Nodes nodes = nodes_of_boundary(mesh, problem, b);
    const auto found = nodes.empty() ? group_of.end() : group_of.find(nodes[0]);
    if (found == group_of.end() || !std::ranges::includes(groups[found->second].nodes, nodes))
      throw FemError(FemError::Part::boundary, b,
                     "in buckling, the arm of a remote force must turn with its group; add "
                     "'rigid: true'");
    groups[found->second].remote.push_back(b);
  }
  return groups;
}

Point centroid_of(const Mesh& mesh, const Nodes& nodes) {
  Point sum{};
  for (const int node : nodes)
    sum = plus(sum, point_of(mesh.points, node), 1.0 / static_cast<double>(nodes.size()));
  return sum;
}

/// The three rotations of a rigid group, as sums of the unknowns of three nodes that are far apart.
std::array<std::vector<NodeTerm>, 3> rotations_of(const Mesh& mesh, const Nodes& nodes, int n) {
  const auto from_first = [&](int node) {
    return minus(point_of(mesh.points, node), point_of(mesh.points, nodes[0]));
  };
  const int second = std::ranges::max(nodes, {}, [&](int i) { return length(from_first(i)); });
  const int third = std::ranges::max(
      nodes, {}, [&](int i) { return length(cross(from_first(i), from_first(second))); });
  const Nodes few{nodes[0], second, third};
  const Point centre = centroid_of(mesh, few);
  PointInertia inertia;
  for (const int node : few) inertia.add(minus(point_of(mesh.points, node), centre), 1);
  const std::vector<double> inverse = inertia.inverse();
  std::array<std::vector<NodeTerm>, 3> rotations;
  for (const int node : few) {
    for (int c = 0; c < n; ++c) {
      const RigidParts shares = rigid_shares(minus(point_of(mesh.points, node), centre), c);
      for (int k = 0; k < 3; ++k)
        rotations[k].push_back(
            {node, c, dot(point_of(inverse, k), Point{shares[3], shares[4], shares[5]})});
    }
  }
  return rotations;
}

class Turning {
 public:
  Turning(const Subdomain& part, const FemProblem& problem, const Constraints& constraints,
          const LoadedState& state)
      : part_(part), mesh_(part.whole()), state_(state), n_(components_of(problem.physics)) {
    for (std::size_t k = 0; k < constraints.unknowns.size(); ++k) {
      if (constraints.owners[k] >= 0) held_.push_back(constraints.unknowns[k]);
    }
    std::ranges::sort(held_);
  }

  /// A turn t moves a point at r by t x (t x r) / 2 more than a linear one, against its force.
  void add(const RigidGroup& group) {
    if (group.nodes.size() < 2 || !owns(group.nodes[0])) return;
    FirstMoments moments{};
    for (int c = 0; c < n_; ++c) {
      const Point origin = pivot(group.nodes, c);
      for (const int node : group.nodes) {
        const Point arm = minus(point_of(mesh_.points, node), origin);
        for (int d = 0; d < 3; ++d)
          moments[3 * c + d] += state_.joint_forces[unknown(node, c)] * arm[d];
      }
    }
    for (const int boundary : group.remote) {
      for (int e = 0; e < 9; ++e) moments[e] -= state_.remote[boundary][e];
    }
    const auto rotations = rotations_of(mesh_, group.nodes, n_);
    const double trace = moments[0] + moments[4] + moments[8];
    for (int e = 0; e < 9; ++e)
      add_product(rotations[e / 3], rotations[e % 3],
                  (moments[e] + moments[e % 3 * 3 + e / 3]) / 2 - (e % 4 == 0 ? trace : 0));
  }

  /// A spring along the line between two nodes resists a motion across it by its force over its
  /// length. Any other keeps its direction.
  void add(const Spring& spring) {
    std::map<int, Point> ends;
    for (const NodeTerm& term : spring.terms) ends[term.node][term.component] += term.weight;
    if (ends.size() != 2 || !owns(ends.begin()->first)) return;
    const auto [from, back] = *ends.begin();
    const auto [to, forth] = *ends.rbegin();
    const Point between = minus(point_of(mesh_.points, to), point_of(mesh_.points, from));
    if (!(length(between) > 0) || length(plus(back, forth)) > 1e-9 * length(forth) ||
        length(cross(forth, unit(between))) > 1e-9 * length(forth))
      return;
    double stretch = 0;
    for (const NodeTerm& term : spring.terms)
      stretch += term.weight * state_.displacements[unknown(term.node, term.component)];
    const Point along = unit(between);
    const double pull = spring.stiffness * stretch * dot(forth, along) / length(between);
    for (int c = 0; c < n_; ++c) {
      for (int d = 0; d < n_; ++d)
        add_product({{to, c, 1}, {from, c, -1}}, {{to, d, 1}, {from, d, -1}},
                    pull * ((c == d ? 1 : 0) - along[c] * along[d]));
    }
  }

  std::vector<TurningEntry> entries;

 private:
  [[nodiscard]] bool owns(int node) const {
    return part_.local(node) >= 0 && part_.local(node) < part_.nodes.own();
  }
  [[nodiscard]] std::int64_t unknown(int node, int component) const {
    return std::int64_t{part_.local(node)} * n_ + component;
  }

  /// Where the supports hold a component, so that their reaction has no arm.
  [[nodiscard]] Point pivot(const Nodes& nodes, int component) const {
    Nodes along;
    Nodes anyhow;
    for (const int node : nodes) {
      for (int c = 0; c < n_; ++c) {
        if (std::ranges::binary_search(held_, node * n_ + c))
          (c == component ? along : anyhow).push_back(node);
      }
    }
    return centroid_of(mesh_, !along.empty() ? along : !anyhow.empty() ? anyhow : nodes);
  }

  void add_product(const std::vector<NodeTerm>& rows, const std::vector<NodeTerm>& columns,
                   double scale) {
    for (const NodeTerm& a : rows) {
      for (const NodeTerm& b : columns)
        entries.push_back({{part_.local(a.node), a.component, scale * a.weight * b.weight},
                           {part_.local(b.node), b.component}});
    }
  }

  const Subdomain& part_;
  const Mesh& mesh_;
  const LoadedState& state_;
  int n_;
  std::vector<int> held_;
};

}  // namespace

void check_turning(const Mesh& mesh, const FemProblem& problem) {
  if (!problem.axisymmetric) (void)rigid_groups(mesh, problem);
}

std::vector<TurningEntry> turning_stiffness(const Subdomain& part, const FemProblem& problem,
                                            const Constraints& constraints,
                                            const LoadedState& state) {
  Turning turning(part, problem, constraints, state);
  if (!problem.axisymmetric) {
    for (const RigidGroup& group : rigid_groups(part.whole(), problem)) turning.add(group);
  }
  for (const Spring& spring : problem.springs) turning.add(spring);
  return std::move(turning.entries);
}

}  // namespace sheaf::detail
