// What holds and joins a step's nodes: couplings, supports, equations, dashpots and springs.

#include "sheaf/formats/deck/detail/step_problem.hpp"
#include "sheaf/solvers/fem/detail/joint_balance.hpp"
#include "sheaf/solvers/fem/detail/model.hpp"
#include "sheaf/solvers/fem/detail/point_inertia.hpp"

namespace sheaf::formats::detail::deck {

using namespace sheaf::detail;
using Part = FemError::Part;

/// The node's motion is the least-squares fit of a rigid one to the others'.
void StepProblem::add_coupling(const Coupling& coupling) {
  const std::vector<Point>& points = model.geometry->points;
  const std::vector<int>& in_mesh = model.body->in_mesh;
  std::map<int, double> weights = coupling.weights;
  const bool embedded = coupling.node >= 0 && in_mesh[coupling.node] >= 0;
  if (embedded && !coupling.rigid)
    coupling.place.fail("the node of a distributing coupling must belong to no solid element");
  if (embedded) weights[coupling.node] = 1;
  std::vector<int> members;
  double total = 0;
  Point centre{};
  for (const auto& [node, weight] : weights) {
    if (in_mesh[node] < 0) continue;
    members.push_back(node);
    total += weight;
    centre = plus(centre, points[node], weight);
  }
  if (!(total > 0)) coupling.place.fail("none of these nodes is in the body");
  if (coupling.rigid)
    add_boundary("rigid body", model.body->blocks_of_nodes(members), coupling.place).rigid = true;
  if (coupling.rigid && groups_turn(problem)) return add_gauges(coupling);
  centre = plus({}, centre, 1 / total);
  PointInertia inertia;
  for (const int node : members) inertia.add(minus(points[node], centre), weights[node]);
  const std::vector<double> inverse = inertia.inverse();
  const Point offset =
      coupling.node < 0 || !coupling.turns ? Point{} : minus(points[coupling.node], centre);
  std::array<Form, 6> motion;
  for (const int node : members) {
    for (int c = 0; c < components; ++c) {
      const RigidParts shares = rigid_shares(minus(points[node], centre), c);
      Point turn{};
      for (int e = 0; e < 9 && !problem.axisymmetric; ++e)
        turn[e / 3] += weights[node] * inverse[e] * shares[3 + e % 3];
      const Point shift = cross(turn, offset);
      for (int k = 0; k < 3; ++k) {
        motion[k].terms.push_back({in_mesh[node], c, shift[k] + shares[k] * weights[node] / total});
        motion[3 + k].terms.push_back({in_mesh[node], c, turn[k]});
      }
    }
  }
  for (int k = 0; k < 6; ++k) {
    std::erase_if(motion[k].terms, [](const NodeTerm& term) { return term.weight == 0; });
    if (coupling.node >= 0 && (k >= 3 || !embedded)) loose_[{coupling.node, k}] = motion[k];
    if (coupling.rotation_node >= 0 && k >= 3) loose_[{coupling.rotation_node, k - 3}] = motion[k];
  }
}

void StepProblem::add_supports(const Carried& carried) {
  const Properties& properties = *model.properties;
  using Key = std::tuple<std::string, int, int, double,
                         const Amplitude*>;  // name, axes, direction and value
  std::map<Key, std::pair<const Given*, std::vector<int>>> alike;
  for (const auto& [freedom, given] : step.conditions.fixed) {
    const auto [node, direction] = freedom;
    if (!applies(direction) || (!step.thermal && direction > 5) || gauges_.contains(freedom))
      continue;
    const bool in_body = model.body->in_mesh[node] >= 0;
    if (!in_body || (direction >= 3 && !step.thermal)) {
      const std::optional<Form> known = form(freedom, false);
      if (given.as_before) given.place.fail("sheaf lacks FIXED on a node outside the body");
      if (!known && !in_body) {
        loose_[freedom] = {{}, {{&given, 1}}};
        if (!step.thermal) along_own_axes_.insert({node, direction - direction % 3});
      }
      if (!known || known->terms.empty()) continue;
      problem.equations.push_back({known->terms, ramp(given)});
      places_[Part::equation].push_back(given.place);
      continue;
    }
    if (direction == 2 && components == 2) continue;
    double value = given.value;
    if (given.as_before) {
      const std::vector<double>& before = step.thermal ? carried.temperature : carried.displacement;
      value = 0;
      for (const NodeTerm& term :
           before.empty() ? std::vector<NodeTerm>() : form(freedom, false)->terms)
        value += term.weight * before[std::int64_t{term.node} * components + term.component];
    }
    const auto axes =
        step.thermal ? properties.transform_of.end() : properties.transform_of.find(node);
    auto& [first, nodes] =
        alike[{given.name, axes == properties.transform_of.end() ? -1 : axes->second, direction,
               value, given.amplitude}];
    first = &given;
    nodes.push_back(node);
  }
  for (const auto& [key, held] : alike) {
    const auto& [name, axes, direction, value, amplitude] = key;
    Boundary& made = add_boundary(name.empty() ? "nodes" : name,
                                  model.body->blocks_of_nodes(held.second), held.first->place);
    Given given = *held.first;
    given.value = value;
    made.fixed[step.thermal ? 0 : direction] = field(given);
    if (axes >= 0) made.axes = properties.transforms[axes];
  }
}

/// An equation with one undecided term decides that. The others constrain the body.
void StepProblem::add_equations() {
  std::vector<const Sum*> waiting;
  for (const Sum& equation : model.properties->equations) {
    const Freedom& first = equation.terms[0].first;
    if (applies(first.second) && !step.conditions.released.contains(first))
      waiting.push_back(&equation);
  }
  const auto settle = [&](const Sum* equation) {
    Form known;
    std::vector<std::pair<Freedom, double>> undecided;
    for (const auto& [freedom, weight] : equation->terms) {
      if (!applies(freedom.second))
        equation->place.fail("sheaf lacks an equation between temperatures and displacements");
      const std::optional<Form> found = form(freedom, false);
      found ? known.add(*found, weight) : void(undecided.emplace_back(freedom, weight));
    }
    model.geometry->spend(static_cast<double>(known.terms.size() + equation->terms.size()),
                          equation->place);
    if (undecided.empty()) {
      if (known.terms.empty()) return true;
      for (auto& given : known.givens) given.second = -given.second;
      problem.equations.push_back({known.terms, prescribed(known)});
      places_[Part::equation].push_back(equation->place);
      return true;
    }
    const auto [freedom, weight] = undecided[0];
    if (undecided.size() > 1 || weight == 0 || model.body->in_mesh[freedom.first] >= 0 ||
        model.properties->transform_of.contains(freedom.first))
      return false;
    loose_[freedom].add(known, -1 / weight);
    return true;
  };
  while (!waiting.empty() && std::erase_if(waiting, settle) > 0) {
  }
  for (const Sum* equation : waiting) {
    for (const auto& term : equation->terms) (void)needed_form(term.first, false, equation->place);
  }
}

/// A node outside the body has no unknowns, so it cannot pass a force from one thing to another.
void StepProblem::refuse_loose_joints() const {
  const auto is_loose = [&](int node) { return node >= 0 && model.body->in_mesh[node] < 0; };
  const auto label = [&](int node) { return model.geometry->label(model.geometry->nodes, node); };
  std::set<int> decided;
  for (const auto& entry : loose_) decided.insert(entry.first.first);
  for (const auto& entry : gauges_) decided.insert(entry.first.first);
  std::set<int> references;
  for (const Coupling& coupling : model.properties->couplings) {
    for (const int node : {coupling.node, coupling.rotation_node}) {
      if (is_loose(node) && !references.insert(node).second)
        coupling.place.fail(
            "sheaf lacks a reference node that is shared, other than by kinematic "
            "couplings, such as " +
            label(node));
    }
    for (const auto& [node, weight] : coupling.weights) {
      if (is_loose(node) && node != coupling.node && node != coupling.rotation_node &&
          decided.contains(node))
        coupling.place.fail(
            "sheaf lacks a coupled node that is outside the body, and is held or "
            "joined to more, such as " +
            label(node));
    }
  }
}

void StepProblem::add_dashpots() {
  const AnalysisType type = step.analysis.type;
  if (step.thermal || (type != AnalysisType::harmonic && type != AnalysisType::dynamic)) return;
  for (const auto& [cell, dashpot] : model.properties->dashpots) {
    Form stretch;
    for (const auto& [freedom, weight] : dashpot.terms)
      stretch.add(needed_form(freedom, dashpot.global, dashpot.place), weight);
    if (stretch.terms.empty()) continue;
    const Field moved = prescribed(stretch);
    if (moved.function || (moved.constant != 0 && !step.transient))
      dashpot.place.fail("sheaf lacks a dashpot whose end is moved outside the body");
    problem.dashpots.push_back({stretch.terms, dashpot.stiffness, dashpot.by_frequency});
    places_[Part::dashpot].push_back(dashpot.place);
  }
}

void StepProblem::add_springs_and_masses() {
  for (const auto& [cell, spring] : model.properties->springs) {
    Form stretch;
    for (const auto& [freedom, weight] : spring.terms)
      stretch.add(needed_form(freedom, spring.global, spring.place), weight);
    if (stretch.terms.empty()) continue;
    problem.springs.push_back({stretch.terms, spring.stiffness});
    places_[Part::spring].push_back(spring.place);
    // An end that is moved pulls on the other.
    for (auto& given : stretch.givens) given.second *= -spring.stiffness;
    const Field pull = prescribed(stretch);
    if (pull.function || pull.constant != 0) problem.nodal_loads.push_back({stretch.terms, pull});
  }
  std::map<double, std::vector<int>> alike;
  for (const auto& [cell, mass] : model.properties->masses) {
    const int node = model.geometry->nodes_of(cell)[0];
    if (model.body->in_mesh[node] < 0)
      step.place.fail("sheaf lacks a *MASS on a node outside the body, such as " +
                      model.geometry->label(model.geometry->nodes, node));
    alike[mass].push_back(node);
  }
  for (const auto& [mass, nodes] : alike)
    add_boundary("masses", model.body->blocks_of_nodes(nodes), step.place).mass =
        mass * static_cast<double>(nodes.size());
}

}  // namespace sheaf::formats::detail::deck
