#include "scale/answers.hpp"

#include <cmath>
#include <sstream>

#include <fmt/format.h>

namespace sheaf::scale {
namespace {

struct Rules {
  std::string answers;  ///< The results that tell what was found, rather than how.
  double tolerance;
};

Rules rules_for(const std::string& problem, const Point& point) {
  if (problem == "linear" || problem == "fem") {
    // A residual allows an error that is larger by up to the condition number.
    const double tolerance = std::max(1e-9, 1e3 * point.input.at("solver").value("tolerance", 0.0));
    if (problem == "linear")
      return {"converged rows nonzeros right_hand_sides max_error", tolerance};
    return {
        "converged nodes cells rows free_unknowns time steps measure min max integral "
        "max_displacement max_von_mises reactions loads total_reaction total_load probes",
        tolerance};
  }
  if (problem == "gp") {
    const std::string fit = "rows dropped_rows log_marginal_likelihood test leave_one_out ";
    // Rounding sends training along another path, and an optimum may be flat.
    if (point.results.contains("training")) return {fit, 1e-3};
    return {fit + "parameters mean_coefficients", 1e-6};
  }
  if (problem == "spherical_kde") {
    return {
        "points dropped_rows kernel bandwidth kappa significance peak grid_integral mode_count "
        "modes explained_variance",
        point.results.contains("cross_validation") ? 1e-6 : 1e-9};
  }
  if (problem == "scan") return {"locations centers cases replicates stopped_early clusters", 1e-9};
  if (problem == "tracks")
    return {"points dropped_rows points_without_time tracks first_time last_time queries", 1e-9};
  throw std::invalid_argument("no rule tells whether answers to " + problem + " agree");
}

struct Leaf {
  Json value;
  std::string kind;  ///< Numbers of a kind share a scale, so that a zero is compared sensibly.
};

using Leaves = std::map<std::string, Leaf>;

std::string kind_of(const std::string& key, const std::string& parent, const std::string& problem) {
  if (problem != "fem") return key;
  if (parent == "force" || parent == "stress") return parent;
  if (key.starts_with("total_") || key == "reactions" || key == "loads") return "force";
  if (key.ends_with("von_mises")) return "stress";
  if (key == "value" || key == "min" || key == "max" || key.ends_with("displacement"))
    return "field";
  return key;
}

void add_leaves(const Json& json, const std::string& path, const std::string& kind,
                const std::string& problem, Leaves& leaves) {
  if (!json.is_structured()) {
    leaves[path] = {json, kind};
    return;
  }
  for (const auto& item : json.items()) {
    std::string inner = json.is_array() ? kind : kind_of(item.key(), kind, problem);
    if (inner == "p_value" && json.value("p_method", "") == "gumbel") inner = "fitted";
    add_leaves(item.value(), path + "." + item.key(), inner, problem, leaves);
  }
}

Leaves answers_in(const Json& results, const Rules& rules, const std::string& problem) {
  Leaves leaves;
  std::istringstream keys(rules.answers);
  for (std::string key; keys >> key;) {
    if (results.contains(key))
      add_leaves(results[key], key, kind_of(key, "", problem), problem, leaves);
  }
  return leaves;
}

std::map<std::string, double> scales_of(const Leaves& leaves, const Json& results) {
  std::map<std::string, double> scales{
      {"log_marginal_likelihood", 1}, {"log_predictive_density", 1}, {"log_gradient", 1}};
  const auto raise = [&](const std::string& kind, double size) {
    scales[kind] = std::max(scales[kind], std::abs(size));
  };
  for (const auto& [path, leaf] : leaves) {
    if (leaf.value.is_number()) raise(leaf.kind, leaf.value);
  }
  if (results.contains("measure")) {
    // Symmetry can make all of a kind vanish. The body's size and its other kinds give a scale.
    const double measure = results["measure"];
    const bool solid = std::ranges::any_of(leaves, [](const auto& leaf) {
      return leaf.first == "total_load.2" || leaf.first.ends_with(".flux.2");
    });
    const double area = std::pow(measure, solid ? 2.0 / 3 : 0.5);
    raise("integral", scales["field"] * measure);
    raise("force", scales["stress"] * area);
    raise("flux", scales["force"] / area);
  }
  return scales;
}

}  // namespace

Difference compare_answers(const Record& record, const Point& point, const Json& results) {
  const Rules rules = rules_for(record.problem, point);
  const double tolerance = record.tolerance.value_or(rules.tolerance);
  const Leaves own = answers_in(point.results, rules, record.problem);
  const Leaves other = answers_in(results, rules, record.problem);
  for (const auto& [one, two] : {std::pair(&own, &other), std::pair(&other, &own)}) {
    for (const auto& [path, leaf] : *one) {
      if (!two->contains(path)) return {0, "only one has " + path};
    }
  }
  const std::map<std::string, double> scales = scales_of(own, point.results);
  Difference difference;
  for (const auto& [path, leaf] : own) {
    const Json& theirs = other.at(path).value;
    if (leaf.value == theirs) continue;
    if (leaf.value.is_number_float() && theirs.is_number() && !leaf.kind.starts_with("p_")) {
      const double a = leaf.value;
      const double b = theirs;
      if (leaf.kind == "max_error") {  // what the tolerance leaves, so only its order counts
        if (std::max(a, b) <= std::max(100 * std::min(a, b), tolerance)) continue;
      } else {
        // A p-value far out in a fitted tail magnifies the rounding of the fit.
        const double scale = leaf.kind == "fitted" ? 1e3 * a : scales.at(leaf.kind);
        const double relative = std::abs(a - b) / std::max(scale, std::abs(b));
        difference.largest = std::max(difference.largest, relative);
        if (relative <= tolerance) continue;
      }
    }
    if (difference.fault.empty())
      difference.fault = fmt::format("{} is {} and {}", path, leaf.value.dump(), theirs.dump());
  }
  return difference;
}

std::string Agreement::verdict() const {
  if (!faults.empty()) return fmt::format("The answers DISAGREE. {}.", fmt::join(faults, ". "));
  if (compared == 0) return "No two points ran the same input, so no answers were compared.";
  return fmt::format(
      "The answers agree, in {} comparison{} between points of one input{}.", compared,
      compared == 1 ? "" : "s",
      largest == 0 ? "" : fmt::format("; the largest relative difference is {:.1e}", largest));
}

Agreement check_agreement(const Record& record) {
  Agreement agreement;
  std::map<std::string, const Point*> firsts;
  for (const Point& point : record.points) {
    if (!point.done()) continue;
    if (!point.unsteady.empty()) {
      agreement.faults.push_back(
          fmt::format("Between repeats on {}: {}", record.label(point), point.unsteady));
    }
    const auto [first, added] = firsts.emplace(point.problem, &point);
    if (added) continue;
    const Difference difference = compare_answers(record, *first->second, point.results);
    ++agreement.compared;
    agreement.largest = std::max(agreement.largest, difference.largest);
    if (difference.fault.empty()) continue;
    agreement.faults.push_back(fmt::format("Between {} and {}: {}", record.label(*first->second),
                                           record.label(point), difference.fault));
  }
  return agreement;
}

}  // namespace sheaf::scale
