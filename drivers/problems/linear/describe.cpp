#include <cmath>

#include <fmt/format.h>

#include "problems/linear/linear.hpp"
#include "problems/solver_report.hpp"

namespace sheaf::drivers::linear {
namespace {

using namespace report;

std::string system_answer(const Results& results) {
  const double sides = results.real("right_hand_sides");
  const double iterations = results.real("iterations");
  const std::string at_most = sides > 1 ? "at most " : "";
  std::string text =
      fmt::format("The system of {} was solved{} by {}{}, to a relative residual of {}{}.",
                  counted(results.real("rows"), "equation"),
                  sides > 1 ? " for " + counted(sides, "right-hand side") : "",
                  method_in_words(results["method"]),
                  iterations > 0 ? " in " + at_most + counted(iterations, "iteration") : "",
                  at_most, number(results.real("relative_residual"), 2));
  if (results.has("max_error")) {
    return text + fmt::format(" Its largest difference from the known solution is {}.",
                              number(results.real("max_error"), 2));
  }
  const double error = results.real("error_estimate");
  if (!(error > 0)) return text;
  return text + (error < 1 ? fmt::format(" The error of x is estimated at {} of its largest entry.",
                                         number(error, 1))
                           : " The estimated error is as large as x itself.");
}

std::string spectrum_answer(const Results& input, const Results& results) {
  const Json& values = results["eigenvalues"];
  const Json& near = input["eigenvalues/which/near"];
  const bool one = values.size() == 1;
  const std::string noun = one ? "eigenvalue" : "eigenvalues";
  const bool confirmed = results["confirmed"] == true;
  // An eigenvalue is known only to within its residual.
  const auto value = [&](std::size_t k) {
    const bool zero = std::abs(values[k].get<double>()) <= results["residuals"][k].get<double>();
    return zero ? std::string("0 (to within its residual)") : with_digits(6)(values[k]);
  };
  return fmt::format(
      "The {}{}{} {}. {}", one ? "" : plain(values.size()) + " ",
      near.is_null() ? plain(input["eigenvalues/which"]) + " " + noun
                     : fmt::format("{} nearest to {}", noun, with_digits(6)(near)),
      confirmed ? "" : " that the search found",
      one ? "is " + value(0) : fmt::format("run from {} to {}", value(0), value(values.size() - 1)),
      confirmed ? "A count confirms that none was missed."
                : "No count confirms that none was missed.");
}

}  // namespace

void describe(const Results& input, Results& results, bool failed) {
  const bool spectrum = input.has("eigenvalues");
  if (!failed && !spectrum) results.page.add_answer(system_answer(results));
  if (!failed && !results["eigenvalues"].empty())
    results.page.add_answer(spectrum_answer(input, results));

  results.list({.heading = failed ? "Eigenvalues when the search stopped" : "Eigenvalues",
                .keys = {{"Number"}},
                .entries = {{.path = "eigenvalues/*", .label = "Eigenvalue", .digits = 8},
                            {"residuals/*", "Residual", with_digits(2)}}});
  list_columns(results, Place::body);
  results.facts("Matrix",
                {{"rows", "Rows"},
                 {"nonzeros", "Nonzeros"},
                 {"symmetric", "Symmetric"},
                 {"given_half_bandwidth", "Half-bandwidth as given"},
                 {"right_hand_sides", "Right-hand sides"}},
                results.has("eigenvalues") ? Place::folded : Place::body);
  std::vector<Entry> solver = solver_entries(results);
  solver.insert(solver.end(),
                {{"diagonals", "Diagonals stored"},
                 {"reordered", "Rows reordered"},
                 {"max_error", "Largest difference from the known solution", with_digits(2)},
                 {"confirmed", "Confirmed by a count"},
                 {"memory_bytes", "Planned memory", in_bytes}});
  results.facts("Solver", solver, Place::folded);
}

}  // namespace sheaf::drivers::linear
