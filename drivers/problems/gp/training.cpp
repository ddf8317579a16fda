// Training as a run does it: its options and its checkpoints.

#include <fmt/format.h>

#include "problems/gp/gp.hpp"

namespace sheaf::drivers::gp {
namespace {

/// The evaluations' parameters, gradients and information stand end to end.
run::CheckpointState pack(const std::vector<GpEvaluation>& evaluations) {
  run::CheckpointState state;
  for (const GpEvaluation& one : evaluations) {
    std::ranges::copy(one.parameters, std::back_inserter(state["parameters"]));
    state["log_likelihood"].push_back(one.log_likelihood);
    state["has_gradient"].push_back(one.log_gradient.empty() ? 0 : 1);
    std::ranges::copy(one.log_gradient, std::back_inserter(state["log_gradient"]));
  }
  if (std::ranges::all_of(evaluations, [](auto& one) { return one.information.empty(); }))
    return state;
  for (const GpEvaluation& one : evaluations) {
    state["has_information"].push_back(one.information.empty() ? 0 : 1);
    std::ranges::copy(one.information, std::back_inserter(state["information"]));
  }
  return state;
}

/// Nothing, if the arrays do not fit this many parameters.
std::vector<GpEvaluation> unpack(run::CheckpointState state, std::int64_t size) {
  const std::int64_t count = std::ssize(state["log_likelihood"]);
  const std::vector<double>& sloped = state["has_gradient"];
  std::vector<double>& informed = state["has_information"];
  informed.resize(count);
  if (std::ssize(state["information"]) != std::ranges::count(informed, 1) * size * size ||
      std::ssize(state["parameters"]) != count * size || std::ssize(sloped) != count ||
      std::ssize(state["log_gradient"]) != std::ranges::count(sloped, 1) * size) {
    return {};
  }
  auto parameters = state["parameters"].begin();
  auto gradient = state["log_gradient"].begin();
  auto information = state["information"].begin();
  std::vector<GpEvaluation> evaluations;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t slopes = sloped[i] == 1 ? size : 0;
    const std::int64_t entries = informed[i] == 1 ? size * size : 0;
    evaluations.push_back({{parameters, parameters + size},
                           state["log_likelihood"][i],
                           {gradient, gradient + slopes},
                           {information, information + entries}});
    parameters += size;
    gradient += slopes;
    information += entries;
  }
  return evaluations;
}

}  // namespace

std::optional<GpTrainingOptions> read_training(const input::Value& input) {
  if (!input.has("train")) {
    return input.has("model") ? std::nullopt : std::optional(GpTrainingOptions{});
  }
  const input::Value& train = input["train"];
  if (train.type() == input::Key::Type::boolean) {
    return train.boolean() ? std::optional(GpTrainingOptions{}) : std::nullopt;
  }
  return GpTrainingOptions{static_cast<int>(train["max_iterations"].integer()),
                           train["tolerance"].real(), static_cast<int>(train["restarts"].integer()),
                           static_cast<std::uint64_t>(train["seed"].integer())};
}

GpTraining train(run::Job& job, GaussianProcess& process, GpTrainingOptions options,
                 run::Checkpoint& checkpoint) {
  const run::Stopwatch watch;
  if (checkpoint.resumed())
    options.resume = unpack(*checkpoint.resumed(), std::ssize(process.parameters()));
  run::Stopwatch since_offer;
  if (checkpoint.wanted()) {
    options.on_evaluation = [&](const std::vector<GpEvaluation>& all) {
      // Packing a long list after each of many quick evaluations would outweigh them.
      if (since_offer.seconds() < 2e-6 * static_cast<double>(all.size())) return;
      checkpoint.offer(pack(all), fmt::format("evaluation {} of the likelihood", all.size()));
      since_offer = {};
    };
  }
  GpTraining training = process.train(options, job.monitor());
  job.results["training"] = {{"converged", training.converged},
                             {"iterations", training.iterations},
                             {"evaluations", training.evaluations},
                             {"extra_starts", training.extra_starts},
                             {"seconds", watch.seconds()}};
  if (checkpoint.resumed())
    job.results["training"]["resumed_evaluations"] = training.resumed_evaluations;
  job.note_all(training.notes);
  return training;
}

}  // namespace sheaf::drivers::gp
