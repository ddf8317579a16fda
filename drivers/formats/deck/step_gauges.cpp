// What is not linear in the displacements: the nodes of rigid bodies that turn far, and *MPC.

#include <set>

#include "sheaf/formats/deck/detail/step_problem.hpp"
#include "sheaf/solvers/fem/detail/joint_balance.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"

namespace sheaf::formats::detail::deck {

using namespace sheaf::detail;

namespace {

using Places = std::span<const Point>;
using Triad = std::array<Point, 3>;

/// Of three points, or of two in a plane.
Triad triad_of(Places x) {
  const Point first = unit(minus(x[1], x[0]));
  const Point third = x.size() == 2 ? Point{0, 0, 1} : unit(cross(first, minus(x[2], x[0])));
  return {first, cross(third, first), third};
}

Point turned(const Triad& from, const Triad& to, const Point& arm) {
  Point sum{};
  for (int k = 0; k < 3; ++k) sum = plus(sum, to[k], dot(from[k], arm));
  return sum;
}

/// The axis times the angle, of up to half a turn.
Point rotation_between(const Triad& from, const Triad& to) {
  Point sines{};
  double cosine = -0.5;
  for (int k = 0; k < 3; ++k) {
    sines = plus(sines, cross(from[k], to[k]), 0.5);
    cosine += dot(from[k], to[k]) / 2;
  }
  const double sine = length(sines);
  return plus({}, sines, sine > 0 ? std::atan2(sine, cosine) / sine : 0);
}

/// Three of a rigid body's nodes that are far apart, or two in a plane; none if they are in line.
std::vector<int> spanning_nodes(const Model& model, const Coupling& coupling, int components) {
  std::vector<int> members;
  for (const auto& [node, weight] : coupling.weights) {
    if (model.body->in_mesh[node] >= 0) members.push_back(node);
  }
  if (members.empty()) return {};
  const auto arm = [&](int node) {
    return minus(model.geometry->points[node], model.geometry->points[members[0]]);
  };
  const int second = std::ranges::max(members, {}, [&](int node) { return length(arm(node)); });
  const auto area = [&](int node) { return length(cross(arm(node), arm(second))); };
  const int third = std::ranges::max(members, {}, area);
  const double square = dot(arm(second), arm(second));
  if (!(components == 2 ? square > 0 : area(third) > 1e-4 * square)) return {};
  std::vector<int> nodes{members[0], second, third};
  nodes.resize(components);
  for (int& node : nodes) node = model.body->in_mesh[node];
  return nodes;
}

/// Of the arms from the centroid, across the axis.
double mean_rotation(const std::vector<Point>& before, Places now, const Point& axis) {
  const auto centroid = [](Places x) {
    Point sum{};
    for (const Point& each : x)
      sum = plus(sum, minus(each, x[0]), 1.0 / static_cast<double>(x.size()));
    return plus(sum, x[0]);
  };
  const auto across = [&](const Point& arm) { return plus(arm, axis, -dot(arm, axis)); };
  const Point from = centroid(before);
  const Point to = centroid(now);
  double size = 0;
  for (const Point& each : before) size = std::max(size, length(minus(each, from)));
  double sum = 0;
  int count = 0;
  for (std::size_t k = 0; k < now.size(); ++k) {
    const Point a = across(minus(before[k], from));
    const Point b = across(minus(now[k], to));
    if (!(length(a) > 1e-3 * size)) continue;
    sum += std::atan2(dot(cross(a, b), axis), dot(a, b));
    ++count;
  }
  return sum / count;
}

}  // namespace

std::vector<Point> StepProblem::places_of(const std::vector<int>& nodes,
                                          const std::vector<double>& displacement) const {
  std::vector<Point> places;
  for (const int node : nodes) {
    Point& place = places.emplace_back(model.geometry->points[model.body->in_deck[node]]);
    for (int c = 0; c < components && !displacement.empty(); ++c)
      place[c] += displacement[std::int64_t{node} * components + c];
  }
  return places;
}

std::optional<double> StepProblem::gauged(const Freedom& freedom,
                                          const std::vector<double>& displacement) const {
  const auto found = gauges_.find(freedom);
  if (found == gauges_.end()) return {};
  return found->second.at(places_of(found->second.nodes, displacement));
}

/// Only supports and loads, along x, y and z, can act on a gauge.
bool StepProblem::bodies_can_turn() const {
  const Properties& properties = *model.properties;
  std::set<int> nodes;
  for (const Coupling& coupling : properties.couplings) {
    if (!coupling.rigid || (coupling.node < 0 && coupling.rotation_node < 0)) continue;
    if (spanning_nodes(model, coupling, components).empty()) return false;
    nodes.insert({coupling.node, coupling.rotation_node});
  }
  const auto is_gauged = [&](const auto& term) {
    const auto [node, direction] = term.first;
    return nodes.contains(node) && (direction >= 3 || model.body->in_mesh[node] < 0);
  };
  for (const Sum& equation : properties.equations) {
    if (std::ranges::any_of(equation.terms, is_gauged)) return false;
  }
  for (const auto& [cell, spring] : properties.springs) {
    if (std::ranges::any_of(spring.terms, is_gauged)) return false;
  }
  return std::ranges::none_of(nodes,
                              [&](int node) { return properties.transform_of.contains(node); });
}

void StepProblem::add_gauges(const Coupling& coupling) {
  if (coupling.node < 0 && coupling.rotation_node < 0) return;
  const std::vector<int> nodes = spanning_nodes(model, coupling, components);
  const std::vector<Point> origins = places_of(nodes, {});
  const Triad from = triad_of(origins);
  for (const Freedom& first : {Freedom{coupling.node, 3}, Freedom{coupling.rotation_node, 0}}) {
    if (first.first < 0) continue;
    turning_[first] = nodes;
    for (int c = components == 2 ? 2 : 0; c < 3; ++c)
      gauges_[{first.first, first.second + c}] = {
          nodes, [=](Places x) { return rotation_between(from, triad_of(x))[c]; }};
  }
  if (coupling.node < 0 || model.body->in_mesh[coupling.node] >= 0) return;
  const Point arm = minus(model.geometry->points[coupling.node], origins[0]);
  for (int c = 0; c < components; ++c) {
    gauges_[{coupling.node, c}] = {nodes, [=, origin = origins[0]](Places x) {
                                     return x[0][c] - origin[c] +
                                            turned(from, triad_of(x), arm)[c] - arm[c];
                                   }};
  }
}

/// In small deflection it becomes an equation.
void StepProblem::add_joint(NonlinearJoint joint, const Place& place) {
  model.geometry->spend(100.0 * static_cast<double>(joint.nodes.size()), place);
  std::vector<NodeTerm> terms =
      joint.constraint ? gradient_of(joint, model.body->mesh, components) : std::vector<NodeTerm>();
  if (joint.constraint && terms.empty()) return;  // it acts out of the plane
  if (!problem.large_deflection) {
    problem.equations.push_back({std::move(terms), 0});
    places_[FemError::Part::equation].push_back(place);
    return;
  }
  problem.nonlinear_joints.push_back(std::move(joint));
  places_[FemError::Part::nonlinear_joint].push_back(place);
}

void StepProblem::add_mpc(const Mpc& mpc) {
  if (problem.large_deflection && !in_increments)
    mpc.place.fail("in large deflection, sheaf takes an *MPC only in a static step");
  if (mpc.nodes.size() < (mpc.kind == "PLANE" ? 4U : 3U))
    mpc.place.fail("this *MPC has too few nodes");
  const bool rotation = mpc.kind == "MEANROT";
  std::vector<int> nodes;
  for (const int node : std::span(mpc.nodes).first(mpc.nodes.size() - (rotation ? 1 : 0))) {
    if (nodes.emplace_back(model.body->in_mesh[node]) < 0)
      mpc.place.fail("the nodes of an *MPC must be in the body");
  }
  if (rotation) {
    const int last = mpc.nodes.back();
    const Gauge gauge{nodes,
                      [before = places_of(nodes, {}), axis = unit(model.geometry->points[last])](
                          Places x) { return mean_rotation(before, x, axis); }};
    if (model.body->in_mesh[last] >= 0 || nodes.size() > 200 ||
        !std::isfinite(gauge.at(places_of(nodes, {}))))
      mpc.place.fail(
          "MEANROT needs up to 200 nodes about an axis, and then one outside the body whose "
          "coordinates give its direction");
    if (problem.large_deflection) return void(gauges_[{last, 0}] = gauge);
    loose_[{last, 0}] = {gradient_of({nodes, [&](Places x, double) { return gauge.at(x); }},
                                     model.body->mesh, components),
                         {}};
    return;
  }
  // Any of the nodes can define it, so those are taken that are far apart.
  const std::size_t defining = mpc.kind == "PLANE" ? 3 : 2;
  const auto arm = [&](int node) {
    return minus(point_of(model.body->mesh.points, node),
                 point_of(model.body->mesh.points, nodes[0]));
  };
  std::iter_swap(nodes.begin() + 1,
                 std::ranges::max_element(nodes.begin() + 1, nodes.end(), {},
                                          [&](int node) { return length(arm(node)); }));
  std::iter_swap(nodes.begin() + 2,
                 std::ranges::max_element(nodes.begin() + 2, nodes.end(), {}, [&](int node) {
                   return length(cross(arm(node), arm(nodes[1])));
                 }));
  std::vector<int> own(nodes.begin(), nodes.begin() + static_cast<int>(defining) + 1);
  std::vector<Point> x = places_of(own, {});
  const Point along = minus(x[1], x[0]);
  if (defining == 2)
    x[2] = plus(x[0], std::abs(along[2]) < 0.7 * length(along) ? Point{0, 0, 1} : Point{1, 0, 0},
                length(along));
  if (!(length(cross(along, minus(x[2], x[0]))) > 1e-6 * dot(along, along)))
    mpc.place.fail("the nodes of this *MPC do not define a plane or line");
  const Triad axes = triad_of(std::span(x).first(3));
  for (const int node : std::span(nodes).subspan(defining)) {
    own.back() = node;
    for (int k = defining == 3 ? 2 : 1; k < 3; ++k) {
      const auto distance = [across = axes[k]](Places at) {
        const Point away = minus(at.back(), at[0]);
        return at.size() == 4 ? dot(triad_of(at.first(3))[2], away)
                              : dot(cross(unit(minus(at[1], at[0])), away), across);
      };
      const double offset = distance(places_of(own, {}));
      if (std::abs(offset) > 1e-3 * length(along))
        mpc.place.fail("node " +
                       model.geometry->label(model.geometry->nodes, model.body->in_deck[node]) +
                       " is off the plane or line of this *MPC");
      add_joint({own, [=](Places at, double) { return distance(at) - offset; }}, mpc.place);
    }
  }
}

/// A support that is new takes its gauge evenly from where it finds it.
void StepProblem::hold_gauges(const Carried& carried) {
  const std::map<Freedom, Given>& fixed = step.conditions.fixed;
  const auto course_of = [&](const Freedom& freedom) {
    Given given = fixed.at(freedom);
    if (!given.held_before) given.before = *gauged(freedom, carried.displacement);
    if (given.as_before) given.value = given.before = *gauged(freedom, carried.displacement);
    return ramp(given);
  };
  std::set<Freedom> held;
  for (const auto& [first, nodes] : turning_) {
    std::array<Field, 3> angles;
    std::vector<Freedom> all;
    for (int c = components == 2 ? 2 : 0; c < 3; ++c)
      all.emplace_back(first.first, first.second + c);
    if (!std::ranges::all_of(all, [&](const Freedom& each) { return fixed.contains(each); }))
      continue;
    // The whole rotation is known, so it may be of any size: what is held is the turn from there.
    for (const Freedom& each : all) angles[each.second % 3] = course_of(each);
    for (const Freedom& each : all) {
      held.insert(each);
      add_joint({nodes,
                 [angles, c = each.second % 3, from = triad_of(places_of(nodes, {}))](Places x,
                                                                                      double time) {
                   const Point turn{value_at(angles[0], time), value_at(angles[1], time),
                                    value_at(angles[2], time)};
                   const Instance spin{
                       "", {}, {{}, length(turn) > 0 ? unit(turn) : turn}, length(turn)};
                   return rotation_between(
                       {spin.turned(from[0]), spin.turned(from[1]), spin.turned(from[2])},
                       triad_of(x))[c];
                 }},
                fixed.at(each).place);
    }
  }
  for (const auto& [freedom, gauge] : gauges_) {
    if (!fixed.contains(freedom) || held.contains(freedom)) continue;
    add_joint({gauge.nodes, [at = gauge.at, course = course_of(freedom)](
                                Places x, double time) { return at(x) - value_at(course, time); }},
              fixed.at(freedom).place);
  }
}

void StepProblem::load_gauge(const Gauge& gauge, const Given& given) {
  add_joint({gauge.nodes,
             [at = gauge.at, force = ramp(given)](Places x, double time) {
               return -value_at(force, time) * at(x);
             },
             false},
            given.place);
}

}  // namespace sheaf::formats::detail::deck
