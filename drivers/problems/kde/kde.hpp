#pragma once

#include "run/job.hpp"
#include "sheaf/formats/kde_files.hpp"

namespace sheaf::drivers {

run::Problem kde_problem();

namespace kde {

std::vector<input::Key> keys();
const input::Names<KdeKernel::Type>& kernel_names();

struct KernelChoice {
  KdeKernel kernel;
  std::string rule;  ///< As written, or "default"; empty if the width is given.
};

KernelChoice read_kernel(const input::Value& kernel);
/// Sets the job's failure if no width is best, and otherwise records the kernel.
KdeKernel choose_kernel(run::Job& job, run::Outputs& outputs, const SphericalKde& kde);

formats::KdeInput read_data(run::Job& job);
/// Without columns, if there is a grid.
formats::KdeInput read_points(run::Job& job);

/// What was asked for, and what came of it.
struct Estimate {
  const KdeData& data;
  const KdeOptions& options;
  const KdeResult& result;

  [[nodiscard]] bool on_grid() const { return options.points.empty(); }
};

void record_results(run::Job& job, const Estimate& estimate);
void write_files(run::Job& job, run::Outputs& outputs, const Estimate& estimate);
/// `estimate` is on a grid.
void draw_map(run::Job& job, const Estimate& estimate);
void draw_null(run::Job& job, const KdeResult& result);
void draw_scores(run::Job& job, const KdeCrossValidation& search);

}  // namespace kde
}  // namespace sheaf::drivers
