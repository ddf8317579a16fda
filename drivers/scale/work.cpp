#include "scale/work.hpp"

#include <numbers>

namespace sheaf::scale {
namespace {

/// NaN where it is missing, which leaves out any rate that depends on it.
double number(const Json& json, const char* pointer, double otherwise = NAN) {
  const Json::json_pointer path(pointer);
  return json.contains(path) && json.at(path).is_number() ? json.at(path).get<double>() : otherwise;
}

Work conjugate_gradients(const Json& input, const Json& results) {
  const std::string preconditioner = results.value("preconditioner", "");
  if (preconditioner.empty() || preconditioner == "ic0") return {};
  const double n = number(results, "/rows");
  const double entries = number(results, "/nonzeros");
  const double diagonals = number(results, "/diagonals");
  const std::string storage = results.value("storage", "");
  const double matrix = storage == "csr"         ? 12 * entries + 4 * n
                        : storage == "half_band" ? 8 * n * diagonals
                                                 : 8 * n * (2 * diagonals - 1);
  // Right-hand sides share a pass over the matrix.
  const double passes = number(results, "/total_iterations", number(results, "/iterations"));
  double steps = results.contains("columns") ? 0 : passes;
  for (const Json& column : results.value("columns", Json::array()))
    steps += number(column, "/iterations");

  Work step{80 * n, 2 * entries + 10 * n};
  if (preconditioner == "jacobi") step.bytes += 16 * n, step.flops += 4 * n;
  if (preconditioner == "amg") {
    const std::string physics = input.value("physics", "poisson");
    const bool scalar = physics == "poisson" || physics == "heat";
    const double products = scalar ? 4 : 6;
    const double all_levels = entries * number(results, "/multigrid/operator_complexity");
    step.bytes += products * ((scalar ? 8 : 4) * all_levels + 16 * n);
    step.flops += products * 2 * all_levels;
  }
  return {passes * matrix + steps * step.bytes, steps * step.flops};
}

Work gaussian_process(const Json& results) {
  const double n = number(results, "/rows");
  const double cubes =
      number(results, "/training/evaluations", results.contains("leave_one_out") ? 1 : 1.0 / 3);
  const double places =
      number(results, "/predictions/points", 0) + number(results, "/test/rows", 0);
  return {NAN, n * n * (cubes * n + places)};
}

/// Only for uniform replicates is the number of pairs within the kernel's reach known.
Work density(const Json& input, const Json& results) {
  if (input.contains("evaluate")) return {};
  const bool fisher = results.value("kernel", "") == "von_mises_fisher";
  const double degrees = number(results, "/bandwidth");
  const double share = fisher ? std::min(1.0, 26 / number(results, "/kappa"))
                              : (1 - std::cos(degrees * std::numbers::pi / 180)) / 2;
  const double each = fisher ? 45 : degrees <= 3 ? 18 : degrees <= 31 ? 20 : 60;
  const double sides = input.at("data").value("axial", false) ? 2 : 1;
  return {NAN, number(results, "/significance/replicates") *
                   number(results, "/significance/effective_size") *
                   number(input, "/grid/latitudes") * number(input, "/grid/longitudes") * share *
                   sides * each};
}

Work tracks(const Json& results) {
  double points = 0;
  for (const Json& query : results.value("queries", Json::array()))
    points += number(query, "/points_in_period");
  return {points > 0 ? 16 * points : NAN, NAN};
}

}  // namespace

Work model_work(const std::string& problem, const Point& point) {
  if (problem == "linear" || problem == "fem")
    return conjugate_gradients(point.input, point.results);
  if (problem == "gp") return gaussian_process(point.results);
  if (problem == "spherical_kde") return density(point.input, point.results);
  if (problem == "tracks") return tracks(point.results);
  return {};  // a scan adds small integers in cache, and how many depends on its bounds
}

std::string size_result(const std::string& problem) {
  if (problem == "scan") return "locations";
  return problem == "spherical_kde" || problem == "tracks" ? "points" : "rows";
}

}  // namespace sheaf::scale
