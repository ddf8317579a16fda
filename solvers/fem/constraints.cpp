#include "sheaf/solvers/fem/detail/constraints.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "sheaf/kernels/ranks/detail/ghosts.hpp"
#include "sheaf/solvers/detail/checks.hpp"
#include "sheaf/solvers/fem/detail/joint_balance.hpp"

namespace sheaf::detail {
namespace {

/// A weight that cancels to this share of its parts is zero: meshes keep about seven digits.
constexpr double cancelled = 1e-6;

Point plane_normal(const Mesh& mesh, const std::vector<int>& nodes, int boundary) {
  const auto arm = [&](int node) {
    return minus(point_of(mesh.points, node), point_of(mesh.points, nodes[0]));
  };
  const auto furthest = [&](const auto& measure) {
    return arm(std::ranges::max(nodes, {}, [&](int node) { return measure(arm(node)); }));
  };
  const Point along = furthest(length);
  const Point across = mesh.dimension() == 2
                           ? Point{0, 0, length(along)}
                           : furthest([&](const Point& p) { return length(cross(along, p)); });
  if (!(length(cross(along, across)) > 1e-9 * dot(along, along)))
    throw FemError(FemError::Part::boundary, boundary,
                   "symmetry needs a plane, but these nodes do not span one");
  Point normal = unit(cross(along, across));
  const Point off = furthest([&](const Point& p) { return std::abs(dot(p, normal)); });
  if (std::abs(dot(off, normal)) > 1e-4 * length(along)) {
    throw FemError(
        FemError::Part::boundary, boundary,
        "symmetry needs one plane, but the node at " +
            describe_point(plus(off, point_of(mesh.points, nodes[0])), mesh.dimension()) +
            " is off it; give each plane a boundary of its own");
  }
  for (double& part : normal) part = std::abs(part) < cancelled ? 0 : part;
  return normal;
}

Weights combined(Weights terms) {
  std::ranges::stable_sort(terms, {}, &Weights::value_type::first);
  double largest = 0;
  Weights sums;
  for (const auto& [unknown, weight] : terms) {
    if (sums.empty() || sums.back().first != unknown) sums.emplace_back(unknown, 0);
    sums.back().second += weight;
    largest = std::max(largest, std::abs(weight));
  }
  auto term = terms.begin();
  for (auto& [unknown, sum] : sums) {
    double gross = 0;
    for (; term != terms.end() && term->first == unknown; ++term) gross += std::abs(term->second);
    if (std::abs(sum) <= std::max(cancelled * gross, 1e-12 * largest)) sum = 0;
  }
  std::erase_if(sums, [](const auto& entry) { return entry.second == 0; });
  return sums;
}

std::vector<double> ramped(const Field& field, std::span<const double> points, double time,
                           double factor) {
  std::vector<double> values = evaluate(field, points, time);
  for (double& value : values) value *= field.changes_in_time ? 1 : factor;
  return values;
}

}  // namespace

Constraints::Constraints(const Mesh& mesh, const FemProblem& problem,
                         const std::vector<std::vector<Patch>>& boundaries, Joints joints)
    : mesh_(mesh),
      problem_(problem),
      components_(components_of(problem.physics)),
      slot_(mesh.nodes() * components_, -1) {
  for (int b = 0; b < std::ssize(boundaries); ++b) {
    const Boundary& boundary = problem.boundaries[b];
    if (!boundary.holds()) continue;
    const std::vector<int> nodes = nodes_in(boundaries[b]);
    for (int c = 0; c < components_; ++c) {
      const std::optional<Field>& field = boundary.fixed[c];
      if (field)
        boundary.axes ? slope(b, nodes, *boundary.axes, c, *field) : fix(b, nodes, c, *field);
    }
    if (!boundary.symmetry || components_ == 1) continue;
    const Point normal = plane_normal(mesh, nodes, b);
    const auto most = std::ranges::max_element(normal, {}, [](double x) { return std::abs(x); });
    if (std::ranges::count(normal, 0) == 2) {
      fix(b, nodes, static_cast<int>(most - normal.begin()), 0);
    } else {
      slope(b, nodes,
            {normal, cross(normal, most == normal.begin() ? Point{0, 1, 0} : Point{1, 0, 0})}, 0,
            0);
    }
  }
  const std::size_t own = links.equations.size();
  std::ranges::move(joints.equations, std::back_inserter(links.equations));
  std::ranges::copy(joints.origins, std::back_inserter(links.origins));
  links.nonlinear = std::move(joints.nonlinear);
  links.groups = std::move(joints.groups);
  links.unturned = std::move(joints.unturned);
  eliminate(own);
  slot_ = {};
}

void Constraints::fix(int boundary, const std::vector<int>& nodes, int component,
                      const Field& field) {
  Setting& setting = settings_.emplace_back(Setting{boundary, field});
  for (const int node : nodes) {
    const int unknown = node * components_ + component;
    if (slot_[unknown] < 0) {
      slot_[unknown] = static_cast<int>(unknowns.size());
      unknowns.push_back(unknown);
      owners.push_back(boundary);
    }
    setting.slots.push_back(slot_[unknown]);
    for (const double x : point_of(mesh_.points, node)) setting.points.push_back(x);
  }
}

void Constraints::slope(int boundary, const std::vector<int>& nodes, const Axes& axes, int axis,
                        const Field& field) {
  Setting& setting = slopes_.emplace_back(Setting{boundary, field});
  for (const int node : nodes) {
    const Point point = point_of(mesh_.points, node);
    const Point along = axes.at(point)[axis];
    setting.slots.push_back(static_cast<int>(links.equations.size()));
    for (const double x : point) setting.points.push_back(x);
    links.origins.emplace_back(FemError::Part::boundary, boundary);
    std::vector<NodeTerm>& terms = links.equations.emplace_back().terms;
    for (int c = 0; c < components_; ++c) {
      if (std::abs(along[c]) > 1e-12) terms.push_back({node, c, along[c]});
    }
  }
}

/// Gaussian elimination, which keeps every follower's row in terms of v.
void Constraints::eliminate(std::size_t own_equations) {
  const auto first = static_cast<int>(unknowns.size());
  std::vector<bool> matters;  // whether a follower's own v has a value, or a reaction to report
  std::unordered_map<int, std::vector<int>> users;
  const auto add_follower = [&](Weights& terms, int k, double weight) {
    if (matters[k]) terms.emplace_back(unknowns[first + k], weight);
    for (const auto& [other, share] : followers[k]) terms.emplace_back(other, weight * share);
  };
  const auto in_terms_of_v = [&](const LinearConstraint& equation) {
    Weights terms;
    for (const auto& [node, component, weight] : equation.terms) {
      const int unknown = node * components_ + component;
      if (slot_[unknown] >= first) {
        add_follower(terms, slot_[unknown] - first, weight);
      } else {
        terms.emplace_back(unknown, weight);
      }
    }
    return combined(std::move(terms));
  };
  const auto largest_free = [&](const Weights& terms) {
    double largest = 0;
    for (const auto& [unknown, weight] : terms)
      largest = std::max(largest, slot_[unknown] < 0 ? std::abs(weight) : 0);
    return largest;
  };
  std::vector<int> left_out;
  for (int e = 0; e < std::ssize(links.equations); ++e) {
    const LinearConstraint& equation = links.equations[e];
    const int lead = equation.terms.empty()
                         ? -1
                         : equation.terms[0].node * components_ + equation.terms[0].component;
    // A tied node that is held already would lock the face that it lies on.
    if (links.origins[e].first == FemError::Part::tie && slot_[lead] >= 0) {
      left_out.push_back(e);
      continue;
    }
    Weights terms = in_terms_of_v(equation);

    // Of the weights that are large enough, take the unknown that fewest others follow.
    const double largest = largest_free(terms);
    if (largest == 0) {
      for (auto& term : terms) term.first = slot_[term.first];
      checks_.push_back({e, std::move(terms)});
      continue;
    }
    const auto [pivot, scale] = std::ranges::min(terms, {}, [&](const auto& term) {
      const auto found = users.find(term.first);
      return std::tuple(slot_[term.first] >= 0 || std::abs(term.second) < 0.3 * largest,
                        found == users.end() ? 0 : found->second.size(), term.first != lead);
    });
    std::erase(terms, std::pair(pivot, scale));
    for (auto& term : terms) term.second /= -scale;

    const auto k = static_cast<int>(followers.size());
    const bool own = e < static_cast<int>(own_equations);
    slot_[pivot] = first + k;
    unknowns.push_back(pivot);
    owners.push_back(own ? links.origins[e].second : -1);
    pivots_.emplace_back(e, scale);
    matters.push_back(own || equation.value.function || equation.value.constant != 0);
    followers.push_back(terms);
    std::vector<int> changed{k};
    for (const int user : std::exchange(users[pivot], {})) {
      Weights& row = followers[user];
      const auto found = std::ranges::find(row, pivot, &Weights::value_type::first);
      if (found == row.end()) continue;
      const double weight = found->second;
      row.erase(found);
      add_follower(row, k, weight);
      row = combined(std::move(row));
      changed.push_back(user);
    }
    for (const auto& term : terms) {
      if (slot_[term.first] >= 0) continue;
      std::vector<int>& list = users[term.first];
      list.insert(list.end(), changed.begin(), changed.end());
      if (changed.size() > 1) sort_and_drop_repeats(list);
    }
  }
  std::erase_if(left_out,
                [&](int e) { return largest_free(in_terms_of_v(links.equations[e])) < 0.01; });
  note_lost_ties(left_out);
  for (const int e : left_out) links.equations[e].terms.clear();  // they restrain nothing
}

/// A tie often loses its rim to a support or another tie, so it takes most of a component.
void Constraints::note_lost_ties(const std::vector<int>& lost) {
  std::map<int, std::array<std::int64_t, 3>> counts;
  for (const int e : lost) ++counts[links.origins[e].second][links.equations[e].terms[0].component];
  for (const auto& [tie, by_component] : counts) {
    const std::int64_t most = std::ranges::max(by_component);
    const std::int64_t nodes =
        std::ranges::count(links.origins, std::pair(FemError::Part::tie, tie)) / components_;
    if (2 * most <= nodes) continue;
    const Tie& given = problem_.ties[tie];
    notes.push_back({"held_tie", std::to_string(most) + " of the " + std::to_string(nodes) +
                                     " tied nodes of '" + given.group +
                                     "' are already fixed or joined, so they pass nothing to '" +
                                     given.to + "'; swap the two sides of the tie"});
  }
}

Point Constraints::direction(std::size_t slot) const {
  Point along{};
  if (slot < plain()) {
    along[unknowns[slot] % components_] = 1;
    return along;
  }
  const auto [equation, scale] = pivots_[slot - plain()];
  for (const NodeTerm& term : links.equations[equation].terms)
    along[term.component] = term.weight / scale;
  return along;
}

std::vector<double> Constraints::values(double time, double factor) const {
  std::vector<std::vector<double>> given;
  double largest = 0;
  for (const Setting& setting : settings_) {
    for (const double value :
         given.emplace_back(ramped(setting.field, setting.points, time, factor)))
      largest = std::max(largest, std::abs(value));
  }
  std::vector<double> result(unknowns.size());
  std::vector<bool> set(unknowns.size());
  for (std::size_t s = 0; s < settings_.size(); ++s) {
    const Setting& setting = settings_[s];
    for (std::size_t k = 0; k < setting.slots.size(); ++k) {
      const int slot = setting.slots[k];
      if (!set[slot]) result[slot] = given[s][k];
      set[slot] = true;
      // The floor lets sin(pi) meet 0.
      if (std::abs(result[slot] - given[s][k]) <= 1e-9 * largest + 1e-15) continue;
      const std::string& other = problem_.boundaries[owners[slot]].group;
      throw FemError(FemError::Part::boundary, setting.boundary,
                     "constraints conflict at " +
                         describe_point(point_of(setting.points, k), mesh_.dimension()) +
                         ": this fixes " + shortest(given[s][k]) + " where " +
                         (other.empty() ? "an earlier boundary" : "'" + other + "'") + " fixes " +
                         shortest(result[slot]));
    }
  }
  if (!links.equations.empty()) add_followers(time, factor, result);
  return result;
}

void Constraints::add_followers(double time, double factor, std::vector<double>& values) const {
  const auto place = [&](int e) {
    const std::vector<NodeTerm>& terms = links.equations[e].terms;
    return terms.empty() ? Point{} : point_of(mesh_.points, terms[0].node);
  };
  std::vector<double> sums;
  for (int e = 0; e < std::ssize(links.equations); ++e) {
    const Field& value = links.equations[e].value;
    sums.push_back(value.function ? ramped(value, place(e), time, factor)[0]
                                  : value.constant * factor);
  }
  for (const Setting& setting : slopes_)
    std::ranges::copy(ramped(setting.field, setting.points, time, factor), &sums[setting.slots[0]]);
  for (std::size_t k = 0; k < pivots_.size(); ++k)
    values[plain() + k] = sums[pivots_[k].first] / pivots_[k].second;

  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  for (const auto& [e, slots] : checks_) {
    double sum = 0;
    double gross = 0;
    for (const auto& [slot, weight] : slots)
      sum += weight * values[slot], gross += std::abs(weight);
    if (std::abs(sum - sums[e]) <= cancelled * gross * largest + 1e-15) continue;
    throw FemError(links.origins[e].first, links.origins[e].second,
                   "constraints conflict at " + describe_point(place(e), mesh_.dimension()) +
                       ": others hold the unknowns of this one, and miss it by " +
                       describe_number(sum - sums[e]));
  }
}

std::set<int> overheld_groups(const Mesh& mesh, const Constraints& constraints, int components) {
  const Joints& links = constraints.links;
  if (links.groups.empty()) return {};
  std::unordered_map<int, std::size_t> slots;
  for (std::size_t k = 0; k < constraints.unknowns.size(); ++k) slots[constraints.unknowns[k]] = k;
  using Row = std::map<int, double>;
  const auto inner = [](const Row& a, const Row& b) {
    double sum = 0;
    for (const auto& [unknown, weight] : a) sum += b.contains(unknown) ? weight * b.at(unknown) : 0;
    return sum;
  };
  std::set<int> overheld;
  std::map<int, std::vector<Row>> independent;  // of each group's joints, over the free unknowns
  for (std::size_t j = 0; j < links.groups.size(); ++j) {
    Row row;
    double square = 0;
    for (const auto& [node, component, weight] :
         gradient_of(links.nonlinear[j], mesh, components)) {
      square += weight * weight;
      const auto slot = slots.find(node * components + component);
      if (slot == slots.end()) row[node * components + component] += weight;
      if (slot == slots.end() || slot->second < constraints.plain()) continue;
      for (const auto& [leader, share] :
           constraints.followers[slot->second - constraints.plain()]) {
        if (!slots.contains(leader)) row[leader] += weight * share;
      }
    }
    std::vector<Row>& earlier = independent[links.groups[j]];
    for (const Row& other : earlier) {
      const double along = inner(row, other) / inner(other, other);
      for (const auto& [unknown, weight] : other) row[unknown] -= along * weight;
    }
    if (inner(row, row) > cancelled * cancelled * square) {
      earlier.push_back(std::move(row));
    } else {
      overheld.insert(links.groups[j]);
    }
  }
  return overheld;
}

}  // namespace sheaf::detail
