// The kernel that an input asks for, and its width.

#include "problems/kde/kde.hpp"

namespace sheaf::drivers::kde {
namespace {

using input::Value;
using Type = KdeKernel::Type;

void record_search(run::Job& job, run::Outputs& outputs, const KdeCrossValidation& search) {
  job.results["cross_validation"] = {
      {"score", search.score},
      {"finite_optimum", search.optimum == KdeCrossValidation::Optimum::finite},
      {"largest_gap", search.largest_gap}};
  if (!job.failure.empty() || !job.leads()) return;
  if (job.draws) draw_scores(job, search);
  outputs.table("cross_validation")(
      {{search.kernel.type == Type::epanechnikov ? "bandwidth" : "kappa", search.tried},
       {"score", search.scores}});
}

void record_kernel(run::Job& job, const KdeKernel& kernel) {
  job.results["kernel"] = kernel_names().name(kernel.type);
  if (kernel.type == Type::von_mises_fisher) job.results["kappa"] = kernel.kappa;
  job.results["bandwidth"] = bandwidth_of(kernel);
  if (kernel.adaptive > 0) job.results["adaptive"] = kernel.adaptive;
}

KernelChoice read_width(const Value& kernel) {
  if (kernel.type() != input::Key::Type::section) return {{}, kernel.text()};
  KernelChoice choice{{kernel.has("kappa") ? Type::von_mises_fisher : Type::epanechnikov}};
  if (kernel.has("type")) choice.kernel.type = kernel_names().value(kernel["type"].text());
  if (kernel.has("kappa")) {
    if (kernel.has("bandwidth")) kernel.fail("give bandwidth or kappa, but not both");
    if (choice.kernel.type == Type::epanechnikov)
      kernel["kappa"].fail("epanechnikov takes a bandwidth, not kappa");
  } else if (!kernel.has("bandwidth")) {
    return {choice.kernel, "default"};
  }
  const Value& width = kernel[kernel.has("kappa") ? "kappa" : "bandwidth"];
  if (!width.is_number()) return {choice.kernel, width.text()};
  choice.kernel = kernel_of_bandwidth(choice.kernel.type, width.real());
  if (kernel.has("kappa")) choice.kernel.kappa = width.real();
  return choice;
}

}  // namespace

KernelChoice read_kernel(const Value& kernel) {
  KernelChoice choice = read_width(kernel);
  if (kernel.has("adaptive")) choice.kernel.adaptive = kernel["adaptive"].real();
  if (choice.kernel.adaptive > 0 && kernel.has("score") && kernel["score"].boolean())
    kernel["score"].fail("only a kernel of one width has a score, not an adaptive one");
  return choice;
}

KdeKernel choose_kernel(run::Job& job, run::Outputs& outputs, const SphericalKde& kde) {
  const Value& section = job.input["kernel"];
  return blaming(section, [&] {
    const auto [given, rule] = read_kernel(section);
    KdeChoice choice = rule.empty()
                           ? KdeChoice{given}
                           : kde.choose(given.type,
                                        rule == "default"            ? KdeRule::automatic
                                        : rule == "cross_validation" ? KdeRule::cross_validation
                                                                     : KdeRule::rule_of_thumb,
                                        job.monitor());
    choice.kernel.adaptive = given.adaptive;
    job.note_all(choice.notes);
    job.failure = choice.failure;
    if (choice.search) {
      record_search(job, outputs, *choice.search);
    } else if (section.has("score") && section["score"].boolean()) {
      job.results["cross_validation"]["score"] = kde.score(choice.kernel, job.monitor());
    }
    if (job.failure.empty()) record_kernel(job, choice.kernel);
    return choice.kernel;
  });
}

}  // namespace sheaf::drivers::kde
