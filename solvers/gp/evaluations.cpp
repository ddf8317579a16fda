#include "sheaf/solvers/gp/detail/evaluations.hpp"

#include <algorithm>
#include <cmath>

#include "sheaf/kernels/ranks/detail/collectives.hpp"

namespace sheaf::detail {
namespace {

void share(const Communicator& ranks, GpEvaluation& evaluation) {
  broadcast(ranks, evaluation.parameters);
  broadcast_items(ranks, &evaluation.log_likelihood, 1, sizeof(double), 0);
  broadcast(ranks, evaluation.log_gradient);
  broadcast(ranks, evaluation.information);
}

/// On another processor, the search may round its steps differently.
bool answers(const GpEvaluation& known, const std::vector<double>& parameters, bool with_gradient,
             bool informed) {
  const bool sloped = with_gradient && std::isfinite(known.log_likelihood);
  return known.log_gradient.size() == (sloped ? parameters.size() : 0) &&
         known.information.size() ==
             (sloped && informed ? parameters.size() * parameters.size() : 0) &&
         std::ranges::equal(known.parameters, parameters,
                            [](double a, double b) { return std::abs(a - b) <= 1e-9 * b; });
}

}  // namespace

Evaluations::Evaluations(GpState& state, const GpTrainingOptions& options, const Monitor& monitor)
    : state_(state), options_(options), monitor_(monitor), known_(options.resume) {
  std::size_t count = known_.size();
  broadcast_items(state.ranks(), &count, 1, sizeof count, 0);
  known_.resize(count);
  for (GpEvaluation& evaluation : known_) share(state.ranks(), evaluation);
}

const GpEvaluation& Evaluations::next(std::vector<double> parameters, bool with_gradient) {
  broadcast(state_.ranks(), parameters);
  if (count_ < std::ssize(known_) &&
      answers(known_[count_], parameters, with_gradient, state_.approximate())) {
    ++recalled_;
    known_[count_].parameters = std::move(parameters);
  } else {
    known_.resize(count_);
    known_.push_back(compute(std::move(parameters), with_gradient));
    if (options_.on_evaluation) options_.on_evaluation(known_);
  }
  return known_[count_++];
}

GpEvaluation Evaluations::compute(std::vector<double> parameters, bool with_gradient) {
  state_.set_parameters(parameters);
  GpEvaluation made{std::move(parameters), -HUGE_VAL, {}};
  try {
    made.log_likelihood = state_.posterior().fit(monitor_, with_gradient).likelihood;
  } catch (const GpNumericsError&) {
    return made;
  }
  if (with_gradient) {
    const GpPosterior::Slopes& slopes = state_.posterior().slopes(monitor_);
    made.log_gradient = slopes.log_gradient;
    made.information = slopes.information;
  }
  share(state_.ranks(), made);
  return made;
}

}  // namespace sheaf::detail
