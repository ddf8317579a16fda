#include <fmt/format.h>

#include "problems/gp/gp.hpp"
#include "report/results.hpp"

namespace sheaf::drivers::gp {
namespace {

using namespace report;

std::string fit_answer(const Results& input, const Results& results) {
  const std::string rows = counted(results.real("rows"), "row");
  const bool named = input["data/target"].is_string();
  std::string text = input.has("model") ? "The saved Gaussian process" : "A Gaussian process";
  if (input["data/target_transform"] == "log")
    text += named ? " for the logarithm of" : " for the logarithm of the target";
  else if (named)
    text += " for";
  if (named) text += " " + in_quotes(plain(input["data/target"]));
  text += results.has("training") ? " was trained on " + rows
                                  : " was conditioned on " + rows + ", without training";
  if (results["approximation/type"] == "vecchia") text += ", under Vecchia’s approximation";
  if (results.has("predictions/points") && results.has("log_marginal_likelihood"))
    text += ", and predicts at " + counted(results.real("predictions/points"), "point");
  return text + ".";
}

/// Of the hardest test that was run.
std::string score_answer(const Results& results) {
  for (const auto& [key, where] :
       {std::pair<std::string, std::string>{"test",
                                            "On " + counted(results.real("test/rows"), "test row")},
        {"cross_validation",
         "In " + plain(results["cross_validation/folds"]) + "-fold cross-validation"},
        {"leave_one_out", "In leave-one-out cross-validation"}}) {
    if (!results.has(key + "/rmse")) continue;
    return fmt::format(
        "{}, its root-mean-square error is {}, and its 95% intervals hold {} of the observations.",
        where, number(results.real(key + "/rmse"), 3), percent(results.real(key + "/coverage")));
  }
  return "";
}

/// From a term, its parameter and perhaps an input, with dots between them.
std::string parameter_in_words(const Results& input, const std::string& name) {
  for (const std::string kind : {"length_scale", "variance", "period", "alpha", "nu"}) {
    const std::size_t at = (name + ".").find("." + kind + ".");
    if (at == std::string::npos) continue;
    const std::string along = name.substr(std::min(name.size(), at + kind.size() + 2));
    const bool metres = kind == "length_scale" && input.has("data/latitude") &&
                        (along == "place" || (along.empty() && input["data/inputs"].empty()));
    return fmt::format("{} of {}{}{}", kind == "nu" ? "Smoothness ν" : capitalised(words(kind)),
                       name.substr(0, at), along.empty() ? "" : ", along " + along,
                       metres ? " (m)" : "");
  }
  return capitalised(words(name));
}

void list_scores(Results& results) {
  Table rows{{"Test", "Root-mean-square error", "Mean absolute error", "Within their 95% interval",
              "CRPS", "Interval score", "Mean log predictive density"}};
  for (const auto& [key, label] : {std::pair{"test", "Test rows"},
                                   {"cross_validation", "Cross-validation"},
                                   {"leave_one_out", "Leave-one-out"}}) {
    Results scores = results.within(key);
    if (!scores.has("coverage")) continue;
    std::vector<std::string>& row = rows.emplace_back(1, label);
    for (const std::string score :
         {"rmse", "mae", "coverage", "crps", "interval_score", "log_predictive_density"}) {
      row.push_back(score == "coverage" ? decimals(100 * scores.real(score), 1) + "%"
                                        : plain(scores[score]));
      scores.omit({score});
    }
  }
  if (rows.size() > 1) {
    results.page.add_table("Accuracy", rows,
                           "Errors and scores are in the units of the modelled target, and lower "
                           "is better. For the log predictive density, higher is better. CRPS is "
                           "the continuous ranked probability score.");
  }
}

}  // namespace

void describe(const Results& input, Results& results, bool failed) {
  if (!failed) {
    if (results["training/converged"] == false)
      results.page.add_answer(
          "Training did not converge, so the hyperparameters may not be the best.");
    results.page.add_answer(fit_answer(input, results));
    results.page.add_answer(score_answer(results));
  }
  list_scores(results);
  const Entry name{"parameters/*/name", "Hyperparameter",
                   [&](const Json& given) { return parameter_in_words(input, plain(given)); }};
  results.list(
      {.heading = "Hyperparameters",
       .keys = {{}},
       .entries = {name,
                   {"parameters/*/value", "Value", plain},
                   {"parameters/*/standard_error", "Standard error", with_digits(2)},
                   {"parameters/*/fixed", "Fixed"}},
       .caption = "Where the inputs or the target are scaled, these are in the scaled units.",
       .most = 40});
  results.list(
      {.heading = "Mean function",
       .keys = {{}},
       .entries = {{"mean_terms/*", "Term"}, {"mean_coefficients/*", "Coefficient", plain}}});
  results.facts("Data",
                {{"rows", "Rows used"},
                 {"dropped_rows", "Rows dropped for a missing value"},
                 {"test/rows", "Test rows"},
                 {"test/dropped_rows", "Test rows dropped"},
                 {"cross_validation/folds", "Folds"},
                 {"predictions/points", "Points predicted"},
                 {"predictions/dropped_rows", "Points dropped"},
                 {"predictions/empty_rows", "Points left without a result"},
                 {"variogram_unit", "Distances in variogram.csv", in_words()}},
                Place::folded);
  results.facts("Training and solver",
                {{"log_marginal_likelihood", "Log marginal likelihood", with_decimals(3)},
                 {"training/converged", "Training converged"},
                 {"training/iterations", "Iterations"},
                 {"training/evaluations", "Evaluations of the likelihood"},
                 {"training/resumed_evaluations", "— of which from a checkpoint"},
                 {"training/extra_starts", "Extra starts"},
                 {"training/seconds", "Time to train", as(duration)},
                 {"approximation/type", "Approximation", in_words({{"vecchia", "Vecchia’s"}})},
                 {"approximation/neighbors", "Neighbours in the likelihood"},
                 {"approximation/prediction_neighbors", "Neighbours in a prediction"},
                 {"approximation/ordering", "Ordering", in_words()},
                 {"factorization", "Cholesky factorization",
                  in_words({{"kokkos", "Kokkos"}, {"lapack", "LAPACK"}})},
                 {"jitter", "Jitter"},
                 {"predictions/sample_jitter", "Jitter of the samples", with_digits(2)},
                 {"predictions/sample_jitter_std", "— as a standard deviation", with_digits(2)},
                 {"memory_bytes", "Planned memory", in_bytes}},
                Place::folded);
  if (results.has("parameters/0/log_gradient")) {
    results.list(
        {.heading = "Gradient of the log marginal likelihood",
         .keys = {{}},
         .entries = {name, {"parameters/*/log_gradient", "By its logarithm", with_digits(2)}},
         .place = Place::folded,
         .most = 40});
  }
}

}  // namespace sheaf::drivers::gp
